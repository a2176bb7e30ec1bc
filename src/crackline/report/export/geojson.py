"""cracks.geojson: a feature for each row of cracks.csv, and then for each of areas.csv."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from crackline.geometry import Points
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.kinds import look_of
from crackline.report.export.layout import frames, is_in_mm, left_out_notes
from crackline.report.rows import Row
from crackline.report.summary import Summary
from crackline.report.tables import area_table, crack_table
from crackline.scale.geo import to_wgs84
from crackline.scale.stored import shape_of

_DEGREE_DIGITS, _SHEET_DIGITS = 10, 4


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """One file has one system of coordinates. What has no place in it keeps its figures, with no geometry."""
    head: dict[str, Any] = {"type": "FeatureCollection", "name": summary.title}
    shapes: dict[tuple[str, str, int], dict[str, Any]] = {}
    if placed := {digest.source for digest in summary.inspected if digest.is_georeferenced}:
        for result in summary.opened.results(placed):
            assert result.georeference
            for crack in result.cracks:
                shapes[result.source, "crack_id", crack.crack_id] = _lines(_on_globe(result, crack))
            for area in result.areas:
                region = shapely.transform(shape_of(area.polygons_px), partial(to_wgs84, result.georeference))
                shapes[result.source, "area_id", area.area_id] = _polygons(region, _DEGREE_DIGITS)
        if rest := summary.whole.totals.cracks + summary.whole.totals.kind_areas.total() - len(shapes):
            marks = "cracks" + " and areas" * bool(summary.area_kinds)
            notes.append(
                f"cracks.geojson is in WGS 84, so {marks} that are not georeferenced have no geometry: {rest:,}."
            )
    else:
        for frame in frames(summary):
            for crack in frame.cracks:
                lines = [frame.line(branch).round(_SHEET_DIGITS) for branch in crack.branches]
                shapes[frame.result.source, "crack_id", crack.crack_id] = _lines(lines)
            for area in frame.areas:
                shapes[frame.result.source, "area_id", area.area_id] = _polygons(frame.region(area), _SHEET_DIGITS)
        unit = "millimetre" if is_in_mm(summary) else "pixel"
        # Without this member, which GDAL reads, a GIS would take the coordinates for degrees.
        local = f'LOCAL_CS["Crackline sheet",UNIT["{unit}",{0.001 if is_in_mm(summary) else 1}]]'
        head |= {"units": "mm" if is_in_mm(summary) else "px", "crs": {"type": "name", "properties": {"name": local}}}
        notes += left_out_notes(summary, "cracks.geojson")

    def features(rows: Iterable[Row], key: str) -> Iterator[str]:
        for row in rows:
            geometry = shapes.pop((row["source"], key, row[key]), None)
            yield _json({"type": "Feature", "properties": row, "geometry": geometry})

    # Most viewers that style a feature by its properties know these two.
    filled = (row | dict.fromkeys(("fill", "stroke"), look_of(row["kind"]).colour) for row in area_table(summary)[1])
    listed = ",\n".join([*features(crack_table(summary)[1], "crack_id"), *features(filled, "area_id")])
    yield "cracks.geojson", f'{_json(head)[:-1]}, "features": [\n{listed}\n]}}\n'.encode()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=np.ndarray.tolist)


def _lines(lines: list[Points]) -> dict[str, Any]:
    return {"type": "MultiLineString", "coordinates": lines}


def _polygons(region: shapely.Geometry, digits: int) -> dict[str, Any]:
    """Outlines run counter-clockwise and holes clockwise, as the format asks."""
    rings = (shapely.get_rings(orient(part)) for part in shapely.get_parts(region))
    coordinates = [[shapely.get_coordinates(ring).round(digits) for ring in own] for own in rings]
    return {"type": "MultiPolygon", "coordinates": coordinates}


def _on_globe(result: AssessedInput, crack: AssessedCrack) -> list[Points]:
    assert result.georeference
    points = np.vstack([branch.points_px for branch in crack.branches])
    ends = np.cumsum([len(branch.points_px) for branch in crack.branches])
    return np.split(to_wgs84(result.georeference, points).round(_DEGREE_DIGITS), ends[:-1])

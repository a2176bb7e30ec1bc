"""cracks.geojson: a feature for each row of cracks.csv."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from crackline.geometry import Points
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.report.export.layout import frames, is_in_mm, left_out_notes
from crackline.report.summary import Summary
from crackline.report.tables import crack_table
from crackline.scale.geo import to_wgs84


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """One file has one system of coordinates. A crack that has no place in it keeps its figures, with no geometry."""
    head: dict[str, Any] = {"type": "FeatureCollection", "name": summary.title}
    if placed := {digest.source for digest in summary.inspected if digest.is_georeferenced}:
        lines = {(r.source, c.crack_id): _on_globe(r, c) for r in summary.opened.results(placed) for c in r.cracks}
        if rest := summary.whole.totals.cracks - len(lines):
            notes.append(
                f"cracks.geojson is in WGS 84, so cracks that are not georeferenced have no geometry: {rest:,}."
            )
    else:
        lines = {
            (frame.result.source, crack.crack_id): [frame.line(branch).round(4) for branch in crack.branches]
            for frame in frames(summary)
            for crack in frame.cracks
        }
        unit = "millimetre" if is_in_mm(summary) else "pixel"
        # Without this member, which GDAL reads, a GIS would take the coordinates for degrees.
        local = f'LOCAL_CS["Crackline sheet",UNIT["{unit}",{0.001 if is_in_mm(summary) else 1}]]'
        head |= {"units": "mm" if is_in_mm(summary) else "px", "crs": {"type": "name", "properties": {"name": local}}}
        notes += left_out_notes(summary, "cracks.geojson")
    features = []
    for row in crack_table(summary)[1]:
        line = lines.pop((row["source"], row["crack_id"]), None)
        geometry = line and {"type": "MultiLineString", "coordinates": line}
        features.append(_json({"type": "Feature", "properties": row, "geometry": geometry}))
    listed = ",\n".join(features)
    yield "cracks.geojson", f'{_json(head)[:-1]}, "features": [\n{listed}\n]}}\n'.encode()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=np.ndarray.tolist)


def _on_globe(result: AssessedInput, crack: AssessedCrack) -> list[Points]:
    assert result.georeference
    degrees = to_wgs84(result.georeference, np.vstack([branch.points_px for branch in crack.branches])).round(10)
    ends = np.cumsum([len(branch.points_px) for branch in crack.branches])
    return np.split(degrees, ends[:-1])

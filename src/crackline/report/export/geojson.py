"""cracks.geojson: a feature for each row of cracks.csv."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.report.content import title
from crackline.report.export.layout import frames, is_in_mm, left_out_notes
from crackline.report.rows import with_inches
from crackline.report.summary import Summary
from crackline.scale.geo import to_wgs84


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """One file has one system of coordinates. A crack that has no place in it keeps its figures, with no geometry."""
    mosaics = {digest.source for digest in summary.inspected if digest.row["kind"] == "mosaic"}
    head: dict[str, Any] = {"type": "FeatureCollection", "name": title(summary)}
    if placed := [result for result in summary.opened.results(mosaics) if result.georeference]:
        lines = {(r.source, crack.crack_id): _on_globe(r, crack) for r in placed for crack in r.cracks}
        if others := summary.whole.totals.cracks - len(lines):
            notes.append(
                f"cracks.geojson is in WGS 84, so cracks that are not georeferenced have no geometry: {others:,}."
            )
    else:
        lines = {
            (frame.result.source, crack.crack_id): json.dumps([frame.line(b).round(4).tolist() for b in crack.branches])
            for frame in frames(summary)
            for crack in frame.cracks
        }
        unit = "millimetre" if is_in_mm(summary) else "pixel"
        # Without this member, which GDAL reads, a GIS would take the coordinates for degrees.
        local = f'LOCAL_CS["Crackline sheet",UNIT["{unit}",{0.001 if is_in_mm(summary) else 1}]]'
        head |= {"units": "mm" if is_in_mm(summary) else "px", "crs": {"type": "name", "properties": {"name": local}}}
        notes += left_out_notes(summary, "cracks.geojson")
    features = []
    for row in map(with_inches, summary.crack_rows()) if summary.settings.inches else summary.crack_rows():
        line = lines.pop((row["source"], row["crack_id"]), None)
        geometry = f'{{"type": "MultiLineString", "coordinates": {line}}}' if line else "null"
        features.append(f'{{"type": "Feature", "properties": {_json(row)}, "geometry": {geometry}}}')
    listed = ",\n".join(features)
    yield "cracks.geojson", f'{_json(head)[:-1]}, "features": [\n{listed}\n]}}\n'.encode()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _on_globe(result: AssessedInput, crack: AssessedCrack) -> str:
    assert result.georeference
    degrees = to_wgs84(result.georeference, np.vstack([branch.points_px for branch in crack.branches])).round(10)
    ends = np.cumsum([len(branch.points_px) for branch in crack.branches])
    return json.dumps([line.tolist() for line in np.split(degrees, ends[:-1])])

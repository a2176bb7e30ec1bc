"""Where the changes lie in the later visit's DXF drawing, so that theirs can be laid over it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from crackline.changes.model import AreaChange, Change, Stretch
from crackline.changes.visits import Visit
from crackline.geometry import project
from crackline.report.export.layout import Frame, frames, is_in_mm
from crackline.report.summary import Summary
from crackline.results import Polygons, ScaleRecord
from crackline.scale.flat import laid_flat, region_of
from crackline.scale.stored import polygons_of, record_along, scale_of


def on_sheet(visit: Visit, changes: Sequence[Change]) -> tuple[list[Change], bool]:
    """Also returns whether the sheet is in millimetres."""
    summary, placed, by_picture = Summary(visit.opened, is_read_only=True), list(changes), defaultdict(list)
    for index, each in enumerate(changes):
        by_picture[each.source, each.sha256].append(index)
    for frame in frames(summary):
        own_scales = {crack.crack_id: crack.scale for crack in frame.result.cracks}
        for index in by_picture[frame.result.source, visit.opened.entries[frame.result.source].sha256]:
            record = own_scales.get(changes[index].crack_id or 0) or frame.result.scale
            stretches = tuple(_placed(each, frame, record) for each in changes[index].stretches)
            placed[index] = changes[index].model_copy(update={"stretches": stretches})
    return placed, is_in_mm(summary)


def areas_on_sheet(visit: Visit, areas: Sequence[AreaChange]) -> list[AreaChange]:
    placed = list(areas)
    for frame in frames(Summary(visit.opened, is_read_only=True)) if areas else ():
        for index, each in enumerate(areas):
            if each.source == frame.result.source:
                now, then = (_outline(own, frame) for own in (each.polygons_px, each.before_polygons_px))
                placed[index] = each.model_copy(update={"on_sheet": now, "before_on_sheet": then})
    return placed


def _outline(polygons_px: Polygons, frame: Frame) -> Polygons:
    region = laid_flat(frame.result.scale, region_of(polygons_px)) if frame.in_mm else region_of(polygons_px)
    return polygons_of(shapely.transform(region, lambda points: project(frame.to_sheet, points))) if region else ()


def _placed(stretch: Stretch, frame: Frame, record: ScaleRecord | None) -> Stretch:
    points = np.array(stretch.points_px)
    if frame.in_mm:
        record = record and record_along(record, points)
        if not (scale := record and scale_of(record)):
            return stretch
        points = scale.to_surface(points)
    points = project(frame.to_sheet, points).round(3)
    return (
        stretch.model_copy(update={"on_sheet": tuple(map(tuple, points.tolist()))})
        if np.isfinite(points).all()
        else stretch
    )

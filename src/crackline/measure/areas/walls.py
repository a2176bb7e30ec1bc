"""A wall's patches, from those of its photos."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import shapely

from crackline.measure.areas.glances import Glances
from crackline.measure.areas.outlines import joined, moved
from crackline.measure.walls.tracings import Tracing
from crackline.results import Area
from crackline.scale.flat import region_of
from crackline.scale.placement import to_wall
from crackline.scale.stored import polygons_of

_STEP_PX = 32
_EDGE_PX = 2  # a photo does not vote against a patch at its very edge


def merged_areas(tracings: Sequence[Tracing]) -> tuple[Area, ...]:
    """A place is marked if at least half of the photos that show it mark it, and has the kind that they are surest of.

    Their union would grow with every photo, since each errs in its own places.
    """
    marks = [
        (area, region)
        for tracing in tracings
        for area in tracing.result.areas
        if (region := _on_wall(tracing, area)).area
    ]
    if not marks:
        return ()
    regions = shapely.STRtree([region for _, region in marks])
    surfaces = [tracing.surface.buffer(-_EDGE_PX, join_style="mitre") for tracing in tracings]
    shown = shapely.STRtree([surface for surface in surfaces if len(regions.query(surface))])
    edges = shapely.union_all(shapely.boundary([*regions.geometries, *shown.geometries]))
    cells = shapely.get_parts(shapely.polygonize(shapely.get_parts(edges)))
    pieces = []
    for cell, point in zip(cells, shapely.point_on_surface(cells), strict=True):
        voters = [marks[index][0] for index in regions.query(point, "within")]
        if voters and 2 * len(voters) >= len(shown.query(point, "within")):
            votes = {
                voter.kind: [each.confidence or 0 for each in voters if each.kind == voter.kind] for voter in voters
            }
            kind = max(sorted(votes), key=lambda kind: sum(votes[kind]))
            pieces.append(Area(area_id=0, kind=kind, polygons_px=polygons_of(cell), confidence=np.mean(votes[kind])))
    least_px = min(Glances(each.photo.size_px, np.inf).least_px * each.pitch**2 for each in tracings)
    return joined(pieces, least_px)


def _on_wall(tracing: Tracing, area: Area) -> shapely.Geometry:
    return region_of(moved(area, partial(to_wall, tracing.photo), _STEP_PX).polygons_px) - tracing.elsewhere

"""The sizes of an input's areas, and which of its cracks run through them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely

from crackline.grade.assessed import AssessedArea, AssessedCrack
from crackline.grade.kinds import LEAKAGE
from crackline.grade.remembered import remembered
from crackline.results import Crack, Polygons, ScaleRecord
from crackline.scale.flat import laid_flat, region_of
from crackline.scale.stored import polygons_of

_THROUGH_PX = 10  # a crack that enters for less, and for under half its length, only touches
_EQUAL_RATIO = 1.0001


def sized(
    areas: Sequence[AssessedArea], scale: ScaleRecord | None, cracks: Sequence[AssessedCrack]
) -> tuple[AssessedArea, ...]:
    lines, found = shapely.STRtree([_lines(crack) for crack in cracks] if areas else []), []
    for area in areas:
        region, sizes = _measured(area.polygons_px, scale)
        met = np.sort(lines.query(region, "intersects"))
        own = lines.geometries[met]
        through = met[
            shapely.length(shapely.intersection(own, region)) >= np.minimum(_THROUGH_PX, shapely.length(own) / 2)
        ]
        found.append(area.model_copy(update=sizes | {"crack_ids": tuple(cracks[index].crack_id for index in through)}))
    return tuple(found)


def wetted(cracks: Sequence[AssessedCrack], areas: Sequence[AssessedArea]) -> tuple[AssessedCrack, ...]:
    wet = {number for area in areas if area.kind == LEAKAGE for number in area.crack_ids}
    return tuple(crack.model_copy(update={"wet": True}) if crack.crack_id in wet else crack for crack in cracks)


@lru_cache(1024)  # so that an edit to a large wall redoes only what it changes
def _measured(polygons_px: Polygons, scale: ScaleRecord | None) -> tuple[shapely.Geometry, dict[str, object]]:
    region = region_of(polygons_px)
    middle = region.centroid if region.contains(region.centroid) else region.point_on_surface()
    sizes: dict[str, object] = {"area_px": round(region.area, 1), "place_px": (round(middle.x, 1), round(middle.y, 1))}
    sizes["length_px"], sizes["breadth_px"] = _sides(region)
    if flat := laid_flat(scale, region):
        sizes |= {"area_m2": round(flat.area / 1e6, 8), "polygons_mm": polygons_of(flat, 2)}
        sizes["length_mm"], sizes["breadth_mm"] = _sides(flat)
    return region, sizes


def _sides(region: shapely.Geometry) -> list[float]:
    """Of the smallest rectangle round it, the longer first. Of equals, as round a triangle, the squarest."""
    corners = shapely.get_coordinates(region.convex_hull.simplify(0.01))
    edges = np.diff(corners, axis=0)
    along = edges / np.linalg.norm(edges, axis=1, keepdims=True)
    sides = np.column_stack([np.ptp(corners @ axes.T, axis=0) for axes in (along, along[:, ::-1] * (1, -1))])
    smallest = sides[sides.prod(axis=1) <= _EQUAL_RATIO * sides.prod(axis=1).min()]
    return sorted(smallest[smallest.max(axis=1).argmin()].round(1).tolist(), reverse=True)


@remembered
def _lines(crack: Crack) -> shapely.Geometry:
    return shapely.MultiLineString([np.array(branch.points_px) for branch in crack.branches])

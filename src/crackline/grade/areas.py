"""The sizes of an input's areas, and which of its cracks run through them."""

from collections.abc import Sequence

import numpy as np
import shapely

from crackline.grade.assessed import AssessedArea, AssessedCrack
from crackline.grade.kinds import LEAKAGE
from crackline.grade.remembered import remembered
from crackline.results import Crack, ScaleRecord
from crackline.scale.flat import laid_flat, region_of
from crackline.scale.stored import polygons_of

_THROUGH_PX = 10  # a crack that enters for less, and for under half its length, only touches


def sized(area: AssessedArea, scale: ScaleRecord | None, cracks: Sequence[AssessedCrack]) -> AssessedArea:
    region = region_of(area.polygons_px)
    shapely.prepare(region)
    middle = region.centroid if region.contains(region.centroid) else region.point_on_surface()
    fields: dict[str, object] = {
        "area_px": round(region.area, 1),
        "place_px": (round(middle.x, 1), round(middle.y, 1)),
        "crack_ids": tuple(crack.crack_id for crack in cracks if _runs_through(crack, region)),
    }
    fields["length_px"], fields["breadth_px"] = _sides(region)
    if flat := laid_flat(scale, region):
        fields |= {"area_m2": round(flat.area / 1e6, 8), "polygons_mm": polygons_of(flat)}
        fields["length_mm"], fields["breadth_mm"] = _sides(flat)
    return area.model_copy(update=fields)


def wetted(cracks: Sequence[AssessedCrack], areas: Sequence[AssessedArea]) -> tuple[AssessedCrack, ...]:
    wet = {number for area in areas if area.kind == LEAKAGE for number in area.crack_ids}
    return tuple(crack.model_copy(update={"wet": True}) if crack.crack_id in wet else crack for crack in cracks)


def _sides(region: shapely.Geometry) -> list[float]:
    """Of the smallest rectangle round it, the longer first."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(region))
    return sorted(np.linalg.norm(np.diff(corners[:3], axis=0), axis=1).round(1).tolist(), reverse=True)


@remembered
def _lines(crack: Crack) -> shapely.Geometry:
    return shapely.MultiLineString([np.array(branch.points_px) for branch in crack.branches])


def _runs_through(crack: Crack, region: shapely.Geometry) -> bool:
    lines = _lines(crack)
    return bool(region.intersects(lines) and (lines & region).length >= min(_THROUGH_PX, lines.length / 2))

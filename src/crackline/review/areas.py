"""From what was clicked or selected to an edit of an area."""

from collections.abc import Sequence

import shapely

from crackline.edits.areas import patch_of
from crackline.edits.model import Patch
from crackline.errors import UsageError
from crackline.grade.assessed import AssessedInput
from crackline.results import Point
from crackline.scale.coverage import coverage
from crackline.scale.flat import mended
from crackline.scale.stored import polygons_of

_LEAST_PX = 25


def selected(result: AssessedInput, area_id: int | None) -> Patch:
    for area in (*result.areas, *result.rejected_areas):
        if area.area_id == area_id:
            return patch_of(area)
    raise UsageError(f"{result.source} has no area {area_id}")


def clicked(result: AssessedInput, kind: str | None, points_px: Sequence[Point]) -> Patch:
    """Less whatever lies outside the picture."""
    if not (kind and kind.strip()):
        raise UsageError("Say what kind of area it is")
    outline = mended(shapely.Polygon(points_px if len(points_px) > 2 else None))
    if (region := outline & coverage(result)).area < _LEAST_PX:
        raise UsageError(f"Click round at least {_LEAST_PX} pixels of the picture")
    return Patch(kind=kind, polygons_px=polygons_of(region))

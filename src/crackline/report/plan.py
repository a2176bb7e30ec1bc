"""A tunnel unrolled onto one plan, in millimetres: x is the chainage, and y runs up from the crown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import shapely

from crackline.geometry import Floats, project
from crackline.grade.assessed import AssessedInput
from crackline.grade.classes import WidthClasses
from crackline.grade.stretches import stretches
from crackline.results import Frozen, Matrix, Point, Polygons
from crackline.scale.coverage import coverage
from crackline.scale.lining import hour_on_plan_mm, on_plan, to_plan
from crackline.scale.stored import polygons_of, shape_of

_STRAIGHTENING_PX = 3


class OnPlan(Frozen):
    """One input, with no more detail than a plan can show."""

    source: str
    size_px: tuple[int, int]
    hour_mm: float
    from_picture: Matrix
    covered_mm: Polygons
    lines_mm: tuple[tuple[int, int, tuple[Point, ...]], ...]
    """For each stretch: its crack's number, its width class and its points."""
    areas_mm: tuple[tuple[int, str, Polygons], ...] = ()
    """For each: its number, its kind and its outline."""

    @classmethod
    def of(cls, result: AssessedInput, classes: WidthClasses) -> Self:
        assert result.lining and result.scale
        from_surface, lines = to_plan(result), []
        for crack in (crack for crack in result.cracks if crack.length_mm is not None):
            for branch, own in zip(crack.branches, stretches(crack, classes), strict=True):
                points = project(from_surface, np.array(branch.points_mm))
                for stretch in own:
                    line = shapely.LineString(points[stretch.points])
                    kept = shapely.get_coordinates(line.simplify(_STRAIGHTENING_PX * result.scale.mm_per_px))
                    lines.append((crack.crack_id, stretch.class_index, kept.round(1).tolist()))

        def placed(region_px: shapely.Geometry) -> Polygons:
            return polygons_of(shapely.transform(region_px, lambda points: on_plan(result, points)))

        return cls(
            source=result.source,
            size_px=result.size_px,
            hour_mm=hour_on_plan_mm(result.lining),
            from_picture=(from_surface @ np.array(result.scale.homography)).tolist(),
            covered_mm=placed(coverage(result)),
            lines_mm=lines,
            areas_mm=[(area.area_id, area.kind, placed(shape_of(area.polygons_px))) for area in result.areas],
        )


@dataclass(frozen=True)
class Plan:
    parts: Sequence[OnPlan]

    @property
    def hour_mm(self) -> float:
        return self.parts[0].hour_mm

    @cached_property
    def boxes(self) -> Floats:
        """(parts, 2, 2): the least and the greatest corner of each."""
        return np.array([shape_of(part.covered_mm).bounds for part in self.parts]).reshape(-1, 2, 2)

    @cached_property
    def hours(self) -> list[tuple[float, str]]:
        """The y and the name of each whole hour, upwards, from one below all parts to one above them."""
        step = abs(self.hour_mm)
        low, high = (round(y / step, 2) for y in (self.boxes[:, 0, 1].min(), self.boxes[:, 1, 1].max()))
        places = [number * step for number in range(math.floor(low), math.ceil(high) + 1)]
        return [(y, f"{round(y / self.hour_mm) % 12 or 12} h") for y in places]

    def between(self, start_mm: float, end_mm: float) -> list[OnPlan]:
        return list(compress(self.parts, (self.boxes[:, 1, 0] > start_mm) & (self.boxes[:, 0, 0] < end_mm)))

    @property
    def caption(self) -> str:
        side, right_wall = ("inside", "above") if self.hour_mm > 0 else ("outside", "below")
        return (
            f"The lining, unrolled and seen from {side}. Chainage rises to the right. The crown is at 12 h, and the "
            f"right wall, looking that way, lies {right_wall} it. Each picture lies at the place that was given for it."
        )


def round_step(value: float, *, upwards: bool = False, steps: Sequence[float] = (1, 2, 5)) -> float:
    """The nearest of 1, 2, 5, 10, 20, ... that is not over the value, or not under it.

    >>> round_step(49), round_step(50), round_step(50, upwards=True), round_step(0.51, upwards=True)
    (20.0, 50.0, 50.0, 1.0)
    """
    steps = [step * 10.0 ** math.floor(math.log10(value)) for step in (*steps, 10)]
    if upwards:
        return min(step for step in steps if step >= value * 0.999999)
    return max(step for step in steps if step <= value * 1.000001)

"""Quantities that add up: over an input, an element, a stretch of chainage or a whole survey."""

import math
from collections import Counter, defaultdict
from itertools import chain
from typing import Self

import numpy as np
import shapely
from pydantic import BaseModel, Field

from crackline.geometry import arc_lengths
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.choices import ReportSettings
from crackline.grade.stretches import stretches
from crackline.scale.coverage import coverage
from crackline.scale.lining import crack_place, locate, on_plan


class Totals(BaseModel):
    """Millimetres and pixels are never added together."""

    inputs: int = 0
    cracks: int = 0
    length_mm: float = 0
    unscaled_px: float = 0
    """The length of the cracks that have no millimetres."""
    area_m2: float = 0
    widest_mm: float | None = None
    widest_px: float | None = None
    """Among the cracks that have no millimetres."""
    spaced_mm: float = 0
    """The length of the cracks that have a spacing."""
    spacing_mm2: float = 0
    """Each spacing times its crack's length."""
    class_mm: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    class_px: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    orientation_mm: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    orientation_cracks: Counter[str] = Field(default_factory=Counter)
    grade_cracks: Counter[str] = Field(default_factory=Counter)
    grade_mm: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))

    @property
    def density_m_per_m2(self) -> float | None:
        return self.length_mm / 1000 / self.area_m2 if self.area_m2 else None

    @property
    def spacing_mm(self) -> float | None:
        """The mean, weighted by length."""
        return self.spacing_mm2 / self.spaced_mm if self.spaced_mm else None

    def add(self, other: "Totals") -> Self:
        for name, own in self:
            if isinstance(own, dict):
                for key, amount in getattr(other, name).items():
                    own[key] += amount
            elif name not in ("widest_mm", "widest_px"):
                setattr(self, name, own + getattr(other, name))
        self._widen(other.widest_mm, other.widest_px)
        return self

    def count(self, crack: AssessedCrack) -> None:
        self.cracks += 1
        self.orientation_cracks[crack.orientation] += 1
        if crack.grade:
            self.grade_cracks[crack.grade] += 1
        self._widen(crack.max_width_mm, crack.max_width_px if crack.length_mm is None else None)

    def add_length(self, crack: AssessedCrack, width_class: str, length: float) -> None:
        """Some of a crack's length: in millimetres if it has them, and otherwise in pixels."""
        if crack.length_mm is None:
            self.unscaled_px += length
            self.class_px[width_class] += length
            return
        self.length_mm += length
        self.class_mm[width_class] += length
        self.orientation_mm[crack.orientation] += length
        if crack.grade:
            self.grade_mm[crack.grade] += length
        if crack.spacing_mm:
            self.spaced_mm += length
            self.spacing_mm2 += length * crack.spacing_mm

    def _widen(self, mm: float | None, px: float | None) -> None:
        self.widest_mm = max(filter(None, (self.widest_mm, mm)), default=None)
        self.widest_px = max(filter(None, (self.widest_px, px)), default=None)


def input_totals(result: AssessedInput, settings: ReportSettings) -> Totals:
    totals = Totals(inputs=int(result.status != "failed" and not result.wall), area_m2=result.area_m2 or 0)
    classes = settings.classes
    for crack in result.cracks:
        totals.count(crack)
        for stretch in chain.from_iterable(stretches(crack, classes)):
            totals.add_length(crack, classes.listed[stretch.class_index].label, stretch.length)
    return totals


def chainage_totals(result: AssessedInput, whole: Totals, settings: ReportSettings) -> dict[int, Totals]:
    """By the number of the stretch, counted from chainage 0.

    On an unrolled lining a crack's length is shared among the stretches that it runs through, and it is counted where
    it is widest. Any other input lies wholly at its one chainage.
    """
    step, classes = settings.chainage_step_m, settings.classes
    if result.lining is None or result.size_px is None:
        return {} if result.chainage_m is None else {math.floor(round(result.chainage_m / step, 9)): whole}
    covered = shapely.transform(coverage(result), lambda points: (on_plan(result, points) / 1000 / step).round(6))
    start, low, end, high = covered.bounds
    by_number: dict[int, Totals] = defaultdict(Totals)
    for number in range(math.floor(start), math.ceil(end)):
        share = shapely.clip_by_rect(covered, number, low - 1, number + 1, high + 1).area / covered.area
        by_number[number] = Totals(inputs=1, area_m2=whole.area_m2 * share)
    for crack in (crack for crack in result.cracks if crack.length_mm is not None):
        by_number[math.floor(crack_place(result, crack)["chainage_m"] / step)].count(crack)
        for branch, own in zip(crack.branches, stretches(crack, classes), strict=True):
            points = np.array(branch.points_px)
            numbers = np.floor(locate(result, (points[1:] + points[:-1]) / 2)[:, 0] / step).astype(int)
            steps_px = np.diff(arc_lengths(points))
            for stretch in (stretch for stretch in own if stretch.length):
                label, steps = classes.listed[stretch.class_index].label, slice(stretch.first, stretch.last)
                for number in set(numbers[steps].tolist()):
                    share = np.average(numbers[steps] == number, weights=steps_px[steps])
                    by_number[number].add_length(crack, label, stretch.length * float(share))
    return dict(by_number)

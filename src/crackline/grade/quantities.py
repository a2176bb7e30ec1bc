"""Quantities that add up: over an input, an element, a stretch of chainage or a whole survey."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Self

import numpy as np
import shapely
from pydantic import BaseModel, Field

from crackline.geometry import arc_lengths
from crackline.grade.assessed import AssessedArea, AssessedCrack, AssessedInput
from crackline.grade.choices import ReportSettings
from crackline.grade.stretches import stretches
from crackline.scale.coverage import coverage
from crackline.scale.flat import mended, region_of
from crackline.scale.lining import crack_place, locate, on_plan


class Totals(BaseModel):
    """Millimetres and pixels are never added together."""

    inputs: int = 0
    cracks: int = 0
    under_minimum: int = 0
    """Cracks that are in no other figure."""
    width_from: Counter[str] = Field(default_factory=Counter)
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
    surely_mm: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    perhaps_mm: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    """These two go by the grades at the low and at the high end of each crack's interval."""
    wet_cracks: int = 0
    wet_mm: float = 0
    kind_areas: Counter[str] = Field(default_factory=Counter)
    kind_m2: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    kind_px: defaultdict[str, float] = Field(default_factory=lambda: defaultdict(float))
    """Of the areas that have no square metres."""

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
        self.wet_cracks += crack.wet
        self.width_from[crack.width_from] += 1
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
        self.wet_mm += length * crack.wet
        self.class_mm[width_class] += length
        self.orientation_mm[crack.orientation] += length
        if crack.grade:
            self.grade_mm[crack.grade] += length
        if crack.grade_low:
            self.surely_mm[crack.grade_low] += length
            self.perhaps_mm[crack.grade_high] += length
        if crack.spacing_mm:
            self.spaced_mm += length
            self.spacing_mm2 += length * crack.spacing_mm

    def add_area(self, area: AssessedArea, share: float = 1) -> None:
        if area.area_m2 is None:
            self.kind_px[area.kind] += share * area.area_px
        else:
            self.kind_m2[area.kind] += share * area.area_m2

    def _widen(self, mm: float | None, px: float | None) -> None:
        self.widest_mm = max(filter(None, (self.widest_mm, mm)), default=None)
        self.widest_px = max(filter(None, (self.widest_px, px)), default=None)


def input_totals(result: AssessedInput, settings: ReportSettings) -> Totals:
    totals = Totals(inputs=int(result.status != "failed" and not result.wall), area_m2=result.area_m2 or 0)
    classes, totals.under_minimum = settings.classes, len(result.under_minimum)
    for crack in result.cracks:
        totals.count(crack)
        for stretch in chain.from_iterable(stretches(crack, classes)):
            totals.add_length(crack, classes.listed[stretch.class_index].label, stretch.length)
    for area in result.areas:
        totals.kind_areas[area.kind] += 1
        totals.add_area(area)
    return totals


def chainage_totals(result: AssessedInput, whole: Totals, settings: ReportSettings) -> dict[int, Totals]:
    """By the number of the stretch, counted from chainage 0.

    On an unrolled lining a crack's length is shared among the stretches that it runs through, and it is counted where
    it is widest. So with an area, which is counted at its middle. Any other input lies wholly at its one chainage.
    """
    step, classes = settings.chainage_step_m, settings.classes
    if result.lining is None or result.size_px is None:
        return {} if result.chainage_m is None else {math.floor(round(result.chainage_m / step, 9)): whole}
    by_number: dict[int, Totals] = defaultdict(Totals)
    for number, share in _shares(result, coverage(result), step):
        by_number[number] = Totals(inputs=1, area_m2=whole.area_m2 * share)
    for area in result.areas:
        by_number[math.floor(locate(result, np.array([area.place_px]))[0, 0] / step)].kind_areas[area.kind] += 1
        for number, share in _shares(result, region_of(area.polygons_px), step):
            by_number[number].add_area(area, share)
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


def _shares(result: AssessedInput, region_px: shapely.Geometry, step_m: float) -> Iterator[tuple[int, float]]:
    """Each stretch of chainage that a region of a lining reaches into, and how much of the region lies there."""
    region = mended(shapely.transform(region_px, lambda points: (on_plan(result, points) / 1000 / step_m).round(6)))
    start, low, end, high = region.bounds if region.area else (0, 0, 0, 0)
    for number in range(math.floor(start), math.ceil(end)):
        yield number, shapely.clip_by_rect(region, number, low - 1, number + 1, high + 1).area / region.area

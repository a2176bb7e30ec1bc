"""Inputs on one sheet, with x to the right and y up: in their places on a tunnel's plan, or else side by side."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from crackline.geometry import Floats, Points, project
from crackline.grade.assessed import AssessedArea, AssessedCrack, AssessedInput
from crackline.report.summary import Summary
from crackline.results import Branch
from crackline.scale.lining import to_plan
from crackline.scale.stored import scale_of, shape_of

_GAP_SHARE = 0.12
_WIDEST_FRAME = 3  # times the size that the picture would have square-on


@dataclass(frozen=True)
class Frame:
    result: AssessedInput
    in_mm: bool
    to_sheet: Floats
    """3x3, from the input's own millimetres or pixels."""
    corner: Floats
    """The top left one."""
    size: Floats
    is_on_plan: bool = False

    @property
    def cracks(self) -> list[AssessedCrack]:
        """Those that have sizes in the sheet's unit."""
        return [crack for crack in self.result.cracks if not self.in_mm or crack.length_mm is not None]

    @property
    def areas(self) -> list[AssessedArea]:
        return [area for area in self.result.areas if not self.in_mm or area.polygons_mm]

    def region(self, area: AssessedArea) -> shapely.Geometry:
        own = shape_of(area.polygons_mm if self.in_mm else area.polygons_px)
        return shapely.transform(own, lambda points: project(self.to_sheet, points))

    def line(self, branch: Branch) -> Points:
        return project(self.to_sheet, np.array(branch.points_mm if self.in_mm else branch.points_px))

    def of_wall(self, points_px: Points) -> Points:
        """Where these pixels of a wall lie."""
        scale = self.result.scale
        return project(self.to_sheet, project(np.array(scale.homography), points_px) if scale else points_px)


def is_in_mm(summary: Summary) -> bool:
    """A sheet has one unit. It is pixels only when no input has a scale."""
    return any(digest.row["mm_per_px"] for digest in summary.inspected)


def frames(summary: Summary) -> Iterator[Frame]:
    """The plan, and then rows from the top left. On a sheet in millimetres, an input without a scale has no frame."""
    in_mm = is_in_mm(summary)
    placed = {digest.source for digest in summary.inspected if not in_mm or digest.row["mm_per_px"]}
    start = top = tallest = 0.0
    if plan := summary.plan:
        boxes = {part.source: box for part, box in zip(plan.parts, plan.boxes, strict=True)}
        for result in summary.opened.results(boxes):
            low, high = boxes[result.source]
            yield Frame(result, in_mm, to_plan(result), np.array([low[0], high[1]]), high - low, is_on_plan=True)
        placed -= boxes.keys()
        start, top = plan.boxes[:, 0, 0].min(), plan.hours[0][0] - _GAP_SHARE * np.ptp(plan.boxes[..., 1]) - 1000
    left, a_row = start, max(4, math.ceil(math.sqrt(len(placed))))
    for number, result in enumerate(summary.opened.results(placed)):
        low, high = _extent(result, in_mm)
        size = high - low
        if number == 0 and not plan:
            top = size[1]  # the first frame stands on the origin
        elif number and number % a_row == 0:
            left, top, tallest = start, top - tallest * (1 + 2 * _GAP_SHARE), 0.0
        to_sheet = np.array([[1, 0, left - low[0]], [0, -1, top + low[1]], [0, 0, 1]])
        yield Frame(result, in_mm, to_sheet, np.array([left, top]), size)
        left, tallest = left + size[0] * (1 + _GAP_SHARE), max(tallest, size[1])


def _extent(result: AssessedInput, in_mm: bool) -> tuple[Floats, Floats]:
    size_px = np.array(result.size_px)
    if not (in_mm and result.scale):
        return np.full(2, -0.5), size_px - 0.5
    lines = [np.array(branch.points_mm) for crack in result.cracks for branch in crack.branches if branch.points_mm]
    lines += [np.array(rings[0]) for area in result.areas for rings in area.polygons_mm]
    square_on = size_px * result.scale.mm_per_px
    if scale := scale_of(result.scale):
        grid = np.stack(np.meshgrid(*(np.linspace(-0.5, side - 0.5, 17) for side in size_px)), axis=2).reshape(-1, 2)
        seen = scale.to_surface(grid)
        seen = seen[np.isfinite(seen).all(axis=1)]
        if len(seen):  # towards a horizon the picture has no end, so the frame stops short of it
            lines.append(seen[np.abs(seen - np.median(seen, axis=0)).max(axis=1) < _WIDEST_FRAME * square_on.max()])
    points = np.vstack([np.zeros((0, 2)), *lines])
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), square_on)
    margin = np.maximum(0, square_on / 2 - (high - low)) / 2 + (0 if scale else square_on / 20)
    return low - margin, high + margin


def left_out_notes(summary: Summary, name: str) -> list[str]:
    if not is_in_mm(summary):
        return [f"No input has a scale, so {name} is in pixels and not to scale."]
    return [
        f"{name} is in millimetres, so {marks} that have no scale are not drawn in it: {unscaled:,}."
        for marks, rows in (("cracks", summary.crack_rows()), ("areas", summary.area_rows()))
        if (unscaled := sum(row["length_mm"] is None for row in rows))
    ]

"""A picture's cracks while edits are applied: cut, drawn and joined, each with its number and what was said of it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from crackline.branches import stretch
from crackline.edits import spots
from crackline.edits.forking import Forkable, Numbers
from crackline.edits.matching import (
    centre_lines,
    geometry,
    reach_px,
    share_along,
)
from crackline.edits.surgery import (
    as_one,
    bridged,
    bridges_read_by,
    hidden_between,
    joined,
    long_runs,
    measured,
    outside,
    remeasured,
    share_a_scale,
    without_loose_bridges,
)
from crackline.geometry import Ints
from crackline.grade.assessed import BY_HAND, AssessedCrack, AssessedInput, Review
from crackline.measure.cracks import assemble
from crackline.results import Branch, Crack, ScaleRecord

_ALREADY_FOUND_SHARE = 0.7


def named(numbers: Sequence[int]) -> str:
    return f"crack{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


class EditedCracks(Forkable):
    def __init__(self, result: AssessedInput) -> None:
        self.scale, self.excluded_px = result.scale, result.excluded_px
        self.by_number = {crack.crack_id: crack for crack in result.cracks}
        self.lines = {number: centre_lines(crack) for number, crack in self.by_number.items()}
        self.new_numbers = Numbers(max(self.by_number, default=0))
        self.noted_at: dict[int, tuple[float, float]] = {}
        """For notes from a photo, which may have shown only that part of the crack."""

    def put(self, crack: Crack, number: int, review: Review, **said: Any) -> None:
        """`said` holds its note, cause and spots."""
        self.by_number[number] = AssessedCrack.of(crack).model_copy(update=dict(said, crack_id=number, review=review))
        self.lines[number] = centre_lines(crack)

    def mark(self, numbers: Iterable[int], **fields: Any) -> None:
        for number in numbers:
            self.by_number[number] = self.by_number[number].model_copy(update=fields)

    def unjudged(self) -> dict[int, shapely.Geometry]:
        """The lines of those that count although nobody has vouched for them."""
        return {n: self.lines[n] for n, crack in self.by_number.items() if crack.review in ("", "trimmed", "split")}

    def _take(self, number: int) -> AssessedCrack:
        del self.lines[number]
        return self.by_number.pop(number)

    def counted_near(self, shape: shapely.Geometry, reach: float) -> list[int]:
        shapely.prepare(shape)
        counted = (number for number, crack in self.by_number.items() if crack.review != "rejected")
        return sorted(number for number in counted if shapely.dwithin(shape, self.lines[number], reach))

    def exclude(self, corners: tuple[tuple[float, float], ...]) -> None:
        self.excluded_px += (corners,)
        self._cut(corners)

    def cut_excluded(self) -> None:
        for corners in self.excluded_px:
            self._cut(corners)

    def _cut(self, corners: Sequence[tuple[float, float]]) -> None:
        area = shapely.make_valid(shapely.Polygon(corners))
        self.cut_out(area, self.counted_near(area, 0))

    def cut_out(self, area: shapely.Geometry, numbers: Sequence[int]) -> None:
        for number in numbers:
            if shapely.intersects_xy(area, shapely.get_coordinates(self.lines[number])).any():
                self.replace(number, outside(self.by_number[number].branches, area), "trimmed")

    def replace(self, number: int, parts: Sequence[Sequence[Branch]], review: Review) -> list[int]:
        """The first part keeps the crack's number and its note. A spot stays where it was taken."""
        parts = [own for own in map(without_loose_bridges, parts) if own]
        crack, lines = self._take(number), [geometry(branch.points_px for branch in part) for part in parts]
        numbers, noted = [next(self.new_numbers) if order else number for order in range(len(parts))], 0
        if (noted_at := self.noted_at.pop(number, None)) and parts:
            noted = int(np.argmin(shapely.distance(lines, shapely.Point(noted_at))))
            self.noted_at[numbers[noted]] = noted_at
        for order, own in enumerate(spots.on(crack.spots, lines, reach_px(crack))):
            said = {"spots": own, "cause": crack.cause, "note": crack.note * (order == noted)}
            self.put(remeasured(crack, parts[order], self.scale), numbers[order], crack.review or review, **said)
        return numbers

    def merge(self, numbers: Sequence[int], branches: Sequence[Branch], review: Review) -> None:
        """These cracks become one, of these branches, under the first number."""
        parts = [self._take(number) for number in numbers]
        if review not in BY_HAND and any(part.review in BY_HAND for part in parts):
            review = "extended"
        self.put(
            remeasured(as_one(parts), branches, self.scale),
            numbers[0],
            "drawn" if all(part.review == "drawn" for part in parts) else review,
            spots=tuple(spot for part in parts for spot in part.spots),
            cause="; ".join(dict.fromkeys(part.cause for part in parts if part.cause)),
            note=" ".join(part.note for part in parts if part.note),
        )

    def rescale(self, scale: ScaleRecord | None) -> None:
        self.scale = scale
        for number, crack in list(self.by_number.items()):
            again = remeasured(crack.model_copy(update={"scale": None}), crack.branches, scale)
            self.put(again, number, crack.review, spots=crack.spots, cause=crack.cause, note=crack.note)

    def draw(self, branch: Branch, click_reach_px: float) -> str:
        """Only what no crack already covers is added, so nothing counts twice once a better model finds it too."""
        record = self.scale
        drawn = assemble(0, [branch], None)
        line, reach = centre_lines(drawn), reach_px(drawn)
        near = self.counted_near(line, reach)
        for outline in [each for number in near for each in bridges_read_by(branch, self.by_number[number], reach)]:
            self._cut(outline)
            near = self.counted_near(line, reach)
        points = shapely.points(branch.points_px)
        closed = self._close_short_gaps(branch, reach)
        near, owners = self.counted_near(line, reach), self._owners(branch, reach)
        pieces = long_runs(branch, owners == 0)
        if closed and not pieces:
            self.cut_excluded()
            return f"Drew a line that joins {named(closed)}"
        if not pieces:
            same = [number for number in near if share_along(self.lines[number], line, reach) >= _ALREADY_FOUND_SHARE]
            self.mark([number for number in same if not self.by_number[number].review], review="accepted")
            return f"Drew along {named(near)}, found already"
        beside = np.pad(owners, 1)
        for end, other_end in ((0, pieces[0][-1] + 2), (-1, pieces[-1][0])):
            met = [n for n in self.counted_near(points[end], reach + click_reach_px) if n != beside[other_end]]
            beside[end] = min(met, key=lambda number: self.lines[number].distance(points[end]), default=0)
        ends = [(int(beside[run[0]]), int(beside[run[-1] + 2])) for run in pieces]
        touched = sorted({number for pair in ends for number in pair} - {0})
        parts = [stretch(branch, run, (0, 1)) for run in pieces]
        for index, pair in enumerate(ends):
            if all(pair):
                sides = [self.by_number[number] for number in pair]
                parts[index] = hidden_between(parts[index], sides, 2 * reach + click_reach_px)
        # Joining works the whole crack out again, which must not cost it its millimetres.
        if touched and share_a_scale([self.by_number[number] for number in touched], branch, record):
            done = self._join(touched, [(part, (a > 0, b > 0)) for part, (a, b) in zip(parts, ends, strict=True)])
        else:
            numbers = [next(self.new_numbers) for _ in pieces]
            for number, part in zip(numbers, parts, strict=True):
                self.put(measured(number, [part], record), number, "drawn")
            done = f"Drew {named(numbers)}"
            done += f", not joined to {named(touched)}: no one scale holds for both" * bool(touched)
        self.cut_excluded()
        return done

    def _owners(self, branch: Branch, reach: float) -> Ints:
        """For each of its points, the nearest crack within reach, or 0."""
        points, near = shapely.points(branch.points_px), self.counted_near(geometry([branch.points_px]), reach)
        distances = np.array([np.full(len(points), reach), *(shapely.distance(self.lines[n], points) for n in near)])
        return np.asarray(np.array([0, *near])[distances.argmin(axis=0)])

    def _close_short_gaps(self, branch: Branch, reach: float) -> list[int]:
        """Joins the cracks that a line passes between with too little of its own to keep, and gives their numbers."""
        owners = self._owners(branch, reach)
        kept = {int(run[0]) for run in long_runs(branch, owners == 0)}
        for before, after in pairwise(np.flatnonzero(owners).tolist()):
            numbers = [int(owners[before]), int(owners[after])]
            if numbers[0] == numbers[1] or before + 1 in kept:
                continue
            one, other = (self.by_number[number] for number in numbers)
            if share_a_scale([one, other], branch, self.scale):
                ends = branch.points_px[before], branch.points_px[after]
                self.merge(sorted(numbers), bridged(one.branches, other.branches, ends), "extended")
                return sorted({*numbers, *self._close_short_gaps(branch, reach)})
        return []

    def _join(self, numbers: Sequence[int], stretches: Sequence[tuple[Branch, tuple[bool, bool]]]) -> str:
        self.merge(numbers, joined([self.by_number[number].branches for number in numbers], stretches), "extended")
        return f"Drew a line that {'joins' if len(numbers) > 1 else 'extends'} {named(numbers)}"

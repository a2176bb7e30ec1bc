"""Applying edits, in the order made, to the machine's result."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any, TypeVar, assert_never

import numpy as np
import shapely

from crackline.branches import stretch
from crackline.edits import model
from crackline.edits.matching import (
    centre_lines,
    crack_at,
    cracks_along,
    cracks_beyond,
    geometry,
    is_on,
    reach_px,
    share_along,
    still_open,
)
from crackline.edits.scales import reviewed_scale
from crackline.edits.surgery import (
    as_one,
    bridges_read_by,
    joined,
    long_runs,
    measured,
    outside,
    remeasured,
    share_a_scale,
    with_ends_that_hold,
)
from crackline.grade.assessed import BY_HAND, AssessedCrack, AssessedInput, EditOutcome, Review
from crackline.grade.units import Units
from crackline.measure.cracks import assemble
from crackline.notices import DrawnByAnotherMethod, RejectedInOnePhoto, some
from crackline.results import Branch, Crack, InputResult

_ALREADY_FOUND_SHARE = 0.7
_CROSSING_REACHES = 6  # a crack that stays beside a line for longer runs along it

Value = TypeVar("Value")


def replay(result: InputResult, edits: Sequence[model.Edit], units: Units) -> AssessedInput:
    """`units` are those of the edits' descriptions."""
    if not edits:
        return AssessedInput.of(result)
    return _replay(result, edits, units, {})


def _replay(result: InputResult, edits: Sequence[model.Edit], units: Units, failed: dict[int, str]) -> AssessedInput:
    """`failed` says, by their place in the log, why some edits are passed over."""
    state = _State(AssessedInput.of(result), units)
    outcomes = []
    for index, edit in enumerate(edits):
        left_out = edit.origin and edit.origin.left_out and f", {edit.origin.left_out}"
        is_here = edit.size_px == result.size_px and not left_out
        try:
            done = state.apply(edit) if is_here and index not in failed else None
        except Exception as error:  # one edit must not lock a folder. It may be half applied, so begin again
            return _replay(result, edits, units, failed | {index: f", which failed: {error!r}"})
        anchored = None if done else getattr(edit, "crack", None)
        made_on = edit.origin.source if edit.origin else result.source
        description = done or describe(edit, "a crack", units) + (left_out or failed.get(index, ""))
        outcomes.append(
            EditOutcome(
                action=edit.action,
                made=edit.made,
                description=description if made_on == result.source else f"{description} (in {made_on})",
                applied=done is not None,
                lines_px=anchored.lines_px if anchored and is_here else (),
            )
        )
    cracks = [state.cracks[number] for number in sorted(state.cracks)]
    others = {edit.method for edit in edits if isinstance(edit, model.Draw | model.Add)} - {result.method}
    if others and any(crack.review in BY_HAND for crack in cracks):
        state.update(notices=(*state.result.notices, DrawnByAnotherMethod(method=", ".join(sorted(others)))))
    if disputed := sorted({edit.origin.source for edit in state.disputed if edit.origin and state.counts(edit.crack)}):
        state.update(notices=(*state.result.notices, RejectedInOnePhoto(photos=some(disputed))))
    state.update(
        cracks=tuple(crack for crack in cracks if crack.review != "rejected"),
        rejected=tuple(crack for crack in cracks if crack.review == "rejected"),
        candidates=still_open(result.candidates, [*state.settled, *state.lines.values()], state.result.excluded_px),
        edits=tuple(outcomes),
    )
    return state.result


def describe(edit: model.Edit, crack: str, units: Units) -> str:
    """`crack` is how to name the crack that it was made on."""
    match edit:
        case model.Verdict():
            return f"{edit.action.capitalize()}ed {crack}"
        case model.Draw():
            return f"Drew {crack}"
        case model.Add():
            return "Accepted a candidate"
        case model.Dismiss():
            return "Dismissed a candidate"
        case model.Exclude():
            return "Excluded an area"
        case model.Rescale():
            return f"Set the scale from two points {units.length(edit.distance_mm)} apart"
        case model.Gauge():
            return f"Gauge on {crack}: {units.width(edit.width_mm) if edit.width_mm else 'cleared'}"
        case model.Note():
            return f"Note on {crack if edit.crack else 'the picture'}: {edit.text or 'cleared'}"
        case model.Threshold():
            return f"Set the reference threshold to {edit.threshold:.3f}"
        case model.Check():
            return "Marked the picture as checked"
        case _:
            assert_never(edit)


def _named(numbers: Sequence[int]) -> str:
    return f"crack{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


class _State:
    def __init__(self, result: AssessedInput, units: Units) -> None:
        self.result, self.machine, self.units = result, result, units
        self.scales: list[model.Rescale] = []
        self.cracks = {crack.crack_id: crack for crack in result.cracks}
        self.lines = {number: centre_lines(crack) for number, crack in self.cracks.items()}
        self.new_numbers = count(max(self.cracks, default=0) + 1)
        self.gauged_at: dict[int, tuple[float, float]] = {}
        self.noted_at: dict[int, tuple[float, float]] = {}
        """For notes from a photo, which may have shown only that part of the crack."""
        self.disputed: list[model.Verdict] = []
        self.by_hand: dict[int, Review] = {}
        """What a rejected crack is again when it is accepted, if an inspector drew or changed it."""
        self.readings: list[tuple[model.Anchor, float | None]] = []
        self.notes: list[tuple[model.Anchor, str]] = []
        self.settled: list[shapely.Geometry] = []
        """Lines along which no candidate is open any longer."""
        self.picture_notes: dict[str, str] = {}
        self.checks: list[model.Check] = []

    def update(self, **fields: Any) -> None:
        self.result = self.result.model_copy(update=fields)

    def apply(self, edit: model.Edit) -> str | None:
        """What was done, or None if the edit's crack is not there."""
        if edit.origin and edit.origin.needless:
            self.disputed += [edit] if isinstance(edit, model.Verdict) else []
            return f"{describe(edit, 'a crack', self.units)}, {edit.origin.needless}"
        match edit:
            case model.Verdict():
                return self._judge(edit)
            case model.Gauge():
                numbers, readings = self._gather(self.readings, edit.crack, edit.width_mm)
                anchored, widest_mm = max(readings, key=lambda reading: reading[1] or 0)
                self.gauged_at |= dict.fromkeys(numbers, anchored.at_px)
                return self._mark(edit, numbers, gauge_mm=widest_mm)
            case model.Note(crack=model.Anchor() as anchored):
                numbers, notes = self._gather(self.notes, anchored, edit.text)
                self.noted_at |= dict.fromkeys(numbers if edit.origin else (), anchored.at_px)
                return self._mark(edit, numbers, note=" ".join(text for _, text in notes if text))
            case model.Draw():
                return self._draw(edit.branch, edit.reach_px)
            case model.Add():
                return self._add(edit)
            case model.Dismiss():
                self.settled.append(geometry(edit.candidate.lines_px))
                unjudged = {n: self.lines[n] for n, crack in self.cracks.items() if crack.review in ("", "trimmed")}
                if numbers := cracks_along(edit.candidate, unjudged):
                    return (
                        f"{self._mark(edit, numbers, review='rejected')}, which a later run lists as {_named(numbers)}"
                    )
            case model.Exclude():
                self.update(excluded_px=(*self.result.excluded_px, edit.points_px))
                self._cut(edit.points_px)
            case model.Rescale():
                self._rescale(edit)
            case model.Note():
                self._note(edit)
            case model.Threshold():
                self.update(reference_threshold=edit.threshold)
            case model.Check():
                unjudged = {n: self.lines[n] for n, crack in self.cracks.items() if crack.review in ("", "trimmed")}
                self.checks = [*self.checks, edit] if edit.origin else [edit]
                looked_at = {photo for each in self.checks if each.origin for photo in each.origin.photos}
                if edit.origin and not looked_at >= {photo.sha256 for photo in self.result.photos}:
                    return describe(edit, "", self.units)
                unseen = cracks_beyond([anchored for each in self.checks for anchored in each.seen], unjudged)
                self.update(checked=not unseen)
                if unseen:
                    return f"{describe(edit, '', self.units)}, before a later run found {_named(unseen)}"
        return describe(edit, "", self.units)

    def _note(self, edit: model.Note) -> None:
        """A wall has the notes of all its photos, until it is given one of its own."""
        if edit.origin and len(edit.origin.photos) == 1:
            self.picture_notes[edit.origin.source] = edit.text and f"{edit.origin.source}: {edit.text}"
        else:
            self.picture_notes = {"": edit.text}
        self.update(note=" ".join(filter(None, self.picture_notes.values())))

    def counts(self, anchored: model.Anchor) -> bool:
        """Whether its crack counts, although nobody has vouched for it."""
        return any(self.cracks[number].review in ("", "trimmed") for number in crack_at(anchored, self.lines))

    def _seen_of(self, edit: model.Verdict, whole: Sequence[int]) -> list[int]:
        """A verdict from a photo that showed only part of a crack. To reject it is to reject that part.

        Other photos' verdicts may have cut the crack up already. The `whole` pieces lie along this one.
        """
        here = [] if whole else crack_at(edit.crack, self.lines)
        if edit.action == "accept":
            return here
        seen, numbers = geometry(edit.crack.lines_px).buffer(reach := edit.crack.reach_px), []
        for old in (number for number in self._counted_near(seen, 0) if number not in whole):
            if old in here or self.lines[old].intersection(seen).length > _CROSSING_REACHES * reach:
                crack = self.cracks[old]
                parts = outside(crack.branches, self.lines[old].buffer(1).difference(seen))
                self._cut_out(seen, [old])
                for branches in parts:
                    numbers.append(next(self.new_numbers))
                    self._put(remeasured(crack, branches, self.result.scale), numbers[-1], crack.review)
        return numbers or [number for number in here if number in self.cracks]

    def _judge(self, edit: model.Verdict) -> str | None:
        numbers, is_taken_back = cracks_along(edit.crack, self.lines), False
        if edit.origin:
            numbers += self._seen_of(edit, numbers)
        for number in numbers:
            crack = self.cracks[number]
            if crack.review in BY_HAND:
                self.by_hand[number] = crack.review
            review = "rejected" if edit.action == "reject" else self.by_hand.get(number, "accepted")
            is_taken_back |= crack.review == "rejected" != review
            self.cracks[number] = crack.model_copy(update={"review": review})
        if is_taken_back:  # excluded areas pass over rejected cracks
            for corners in self.result.excluded_px:
                self._cut(corners)
        if edit.action == "reject" and not numbers:
            doubted = {each.candidate_id: centre_lines(each) for each in self.result.candidates}
            if same := cracks_along(edit.crack, doubted):
                self.settled += [doubted[number] for number in same]
                return "Rejected a crack that is now only a candidate"
        return self._mark(edit, numbers)

    def _add(self, edit: model.Add) -> str:
        """Each branch is put in as a drawn line is. A bridge to a crack that is no longer there is left off."""
        self.settled.append(geometry(edit.candidate.lines_px))
        before, reach = dict(self.cracks), edit.candidate.reach_px
        ends = Counter(branch.points_px[end] for branch in edit.branches for end in (0, -1))

        def holds(end: tuple[float, float]) -> bool:
            return ends[end] > 1 or bool(self._counted_near(shapely.Point(end), reach))

        branches = [with_ends_that_hold(branch, holds) for branch in edit.branches]
        if any(self._counted_near(geometry([branch.points_px]), reach) for branch in branches):
            for branch in sorted(branches, key=lambda branch: -len(branch.points_px)):
                self._draw(branch, 0)
        else:
            number = next(self.new_numbers)
            self._put(measured(number, branches, self.result.scale), number, "drawn")
            for corners in self.result.excluded_px:
                self._cut(corners)
        changed = [number for number, crack in self.cracks.items() if crack is not before.get(number)]
        new = [number for number in changed if number not in before and self.cracks[number].review == "drawn"]
        self._mark(edit, new, review="added", confidence=edit.confidence)
        done = describe(edit, "", self.units)
        return f"{done} {'as' if new else 'into'} {_named(new or changed)}" if changed else f"{done}, found already"

    def _gather(
        self, made: list[tuple[model.Anchor, Value]], anchored: model.Anchor, value: Value
    ) -> tuple[list[int], list[tuple[model.Anchor, Value]]]:
        """Add a value to `made`, and give its crack with all the values that are now on it.

        It replaces only what was on its crack at the time. Another model may since have joined that to a neighbour.
        """
        made[:] = [*(each for each in made if not is_on(each[0], anchored)), (anchored, value)]
        numbers = crack_at(anchored, self.lines)
        own = {number: self.lines[number] for number in numbers}
        beside = (each for each in made[:-1] if crack_at(each[0], own) and crack_at(each[0], self.lines) == numbers)
        return numbers, [*beside, made[-1]]

    def _mark(self, edit: model.Edit, numbers: Sequence[int], **fields: Any) -> str | None:
        for number in numbers:
            self.cracks[number] = self.cracks[number].model_copy(update=fields)
        return describe(edit, _named(numbers), self.units) if numbers else None

    def _put(self, crack: Crack, number: int, review: Review, gauge_mm: float | None = None, note: str = "") -> None:
        fields = {"crack_id": number, "review": review, "gauge_mm": gauge_mm, "note": note}
        self.cracks[number] = AssessedCrack.of(crack).model_copy(update=fields)
        self.lines[number] = centre_lines(crack)

    def _take(self, number: int) -> AssessedCrack:
        del self.lines[number]
        return self.cracks.pop(number)

    def _counted_near(self, shape: shapely.Geometry, reach: float) -> list[int]:
        shapely.prepare(shape)
        counted = (number for number, crack in self.cracks.items() if crack.review != "rejected")
        return sorted(number for number in counted if shapely.dwithin(shape, self.lines[number], reach))

    def _cut(self, corners: Sequence[tuple[float, float]]) -> None:
        area = shapely.make_valid(shapely.Polygon(corners))
        self._cut_out(area, self._counted_near(area, 0))

    def _cut_out(self, area: shapely.Geometry, numbers: Sequence[int]) -> None:
        """The longest piece of a crack keeps its number and its note. A gauge reading stays where it was taken."""
        for number in numbers:
            if not shapely.intersects_xy(area, shapely.get_coordinates(self.lines[number])).any():
                continue
            crack, gauged_at = self._take(number), self.gauged_at.pop(number, None)
            parts, noted = outside(crack.branches, area), 0
            if (noted_at := self.noted_at.pop(number, None)) and parts:
                lines = [geometry(branch.points_px for branch in part) for part in parts]
                noted = int(np.argmin(shapely.distance(lines, shapely.Point(noted_at))))
            for order, branches in enumerate(parts):
                piece = remeasured(crack, branches, self.result.scale)
                own = next(self.new_numbers) if order else number
                is_gauged = gauged_at and centre_lines(piece).distance(shapely.Point(gauged_at)) <= reach_px(piece)
                if gauged_at and is_gauged:
                    self.gauged_at[own] = gauged_at
                if noted_at and order == noted:
                    self.noted_at[own] = noted_at
                review: Review = crack.review or "trimmed"
                self._put(piece, own, review, crack.gauge_mm if is_gauged else None, crack.note * (order == noted))

    def _rescale(self, edit: model.Rescale) -> None:
        self.scales.append(edit)
        (record, doubts), capture = reviewed_scale(self.machine, self.scales), self.result.capture
        for number, crack in list(self.cracks.items()):
            again = remeasured(crack.model_copy(update={"scale": None}), crack.branches, record)
            self._put(again, number, crack.review, crack.gauge_mm, crack.note)
        capture = capture and capture.at_scale(record and record.mm_per_px)
        notices = (*(notice for notice in self.result.notices if not notice.falls_with_scale), *doubts)
        self.update(scale=record, capture=capture, notices=notices, lining=record and self.machine.lining)

    def _draw(self, branch: Branch, click_reach_px: float) -> str:
        """Only what no crack already covers is added, so nothing counts twice once a better model finds it too."""
        record = self.result.scale
        drawn = assemble(0, [branch], None)
        line, reach = centre_lines(drawn), reach_px(drawn)
        near = self._counted_near(line, reach)
        for outline in [each for number in near for each in bridges_read_by(branch, self.cracks[number], reach)]:
            self._cut(outline)
            near = self._counted_near(line, reach)
        points = shapely.points(branch.points_px)
        distances = np.array([np.full(len(points), reach), *(shapely.distance(self.lines[n], points) for n in near)])
        owners = np.array([0, *near])[distances.argmin(axis=0)]
        pieces = long_runs(branch, owners == 0)
        if not pieces:
            same = [number for number in near if share_along(self.lines[number], line, reach) >= _ALREADY_FOUND_SHARE]
            for number in (number for number in same if not self.cracks[number].review):
                self.cracks[number] = self.cracks[number].model_copy(update={"review": "accepted"})
            return f"Drew along {_named(near)}, found already"
        beside = np.pad(owners, 1)
        for end, other_end in ((0, pieces[0][-1] + 2), (-1, pieces[-1][0])):
            met = [n for n in self._counted_near(points[end], reach + click_reach_px) if n != beside[other_end]]
            beside[end] = min(met, key=lambda number: self.lines[number].distance(points[end]), default=0)
        ends = [(int(beside[run[0]]), int(beside[run[-1] + 2])) for run in pieces]
        touched = sorted({number for pair in ends for number in pair} - {0})
        parts = [stretch(branch, run, (0, 1)) for run in pieces]
        # Joining works the whole crack out again, which must not cost it its millimetres.
        if touched and share_a_scale([self.cracks[number] for number in touched], branch, record):
            done = self._join(touched, [(part, (a > 0, b > 0)) for part, (a, b) in zip(parts, ends, strict=True)])
        else:
            numbers = [next(self.new_numbers) for _ in pieces]
            for number, part in zip(numbers, parts, strict=True):
                self._put(measured(number, [part], record), number, "drawn")
            done = f"Drew {_named(numbers)}"
            done += f", not joined to {_named(touched)}: no one scale holds for both" * bool(touched)
        for corners in self.result.excluded_px:
            self._cut(corners)
        return done

    def _join(self, numbers: Sequence[int], stretches: Sequence[tuple[Branch, tuple[bool, bool]]]) -> str:
        parts = [self._take(number) for number in numbers]
        whole = remeasured(as_one(parts), joined([part.branches for part in parts], stretches), self.result.scale)
        gauged = max(parts, key=lambda part: part.gauge_mm or 0)
        if gauged.crack_id in self.gauged_at:
            self.gauged_at[numbers[0]] = self.gauged_at[gauged.crack_id]
        review: Review = "drawn" if all(part.review == "drawn" for part in parts) else "extended"
        self._put(whole, numbers[0], review, gauged.gauge_mm, " ".join(part.note for part in parts if part.note))
        return f"Drew a line that {'joins' if len(numbers) > 1 else 'extends'} {_named(numbers)}"

"""Applying edits, in the order made, to the machine's result."""

import operator
from collections import Counter, deque
from collections.abc import Sequence
from functools import reduce
from itertools import groupby, takewhile
from typing import Any, assert_never

import shapely

from crackline.edits import areas, model, parts, spots
from crackline.edits.cracks import EditedCracks, named
from crackline.edits.forking import Forkable
from crackline.edits.matching import (
    centre_lines,
    crack_at,
    crack_through,
    cracks_along,
    cracks_beyond,
    geometry,
    is_on,
    still_open,
)
from crackline.edits.scales import reviewed_scale
from crackline.edits.surgery import (
    measured,
    outside,
    remeasured,
    with_ends_that_hold,
)
from crackline.grade.assessed import BY_HAND, AssessedInput, EditOutcome, Review
from crackline.grade.units import Units
from crackline.notices import DrawnByAnotherMethod, RejectedInOnePhoto, some
from crackline.results import InputResult

_CROSSING_REACHES = 6  # a crack that stays beside a line for longer runs along it
_STEPS_KEPT = 30


def replay(result: InputResult, edits: Sequence[model.Edit], units: Units) -> AssessedInput:
    """`units` are those of the edits' descriptions."""
    return Replay(result, units).of(edits)


class Replay:
    """For one picture's log as it grows and shrinks. It goes on from the last state that still holds."""

    def __init__(self, result: InputResult, units: Units) -> None:
        self.result, self.units = result, units
        self._edits: tuple[model.Edit, ...] = ()
        self._states: deque[_State] = deque(maxlen=_STEPS_KEPT)

    def of(self, edits: Sequence[model.Edit]) -> AssessedInput:
        if not edits:
            return AssessedInput.of(self.result)
        same = sum(1 for _ in takewhile(bool, map(operator.eq, edits, self._edits)))
        while self._states and len(self._states[-1].outcomes) > same:
            self._states.pop()
        state = self._states[-1] if self._states else _State(AssessedInput.of(self.result), self.units)
        self._edits = tuple(edits)
        for _, step in groupby(edits[len(state.outcomes) :], lambda edit: edit.batch or id(edit)):
            self._states.append(state := reduce(_after, step, state))
        return _finished(state.forked(), edits)


def _after(before: "_State", edit: model.Edit) -> "_State":
    state, machine = before.forked(), before.machine
    cause = edit.origin and edit.origin.left_out and f", {edit.origin.left_out}"
    is_here = edit.size_px == machine.size_px and not cause
    try:
        done = state.apply(edit) if is_here else None
    except Exception as error:  # one edit must not lock a folder, nor be half applied
        state, done, cause = before.forked(), None, f", which failed: {error!r}"
    anchored = None if done else getattr(edit, "crack", None)
    made_on = edit.origin.source if edit.origin else machine.source
    description = done or describe(edit, "a crack", state.units) + (cause or "")
    state.outcomes.append(
        EditOutcome(
            action=edit.action,
            made=edit.made,
            description=description if made_on == machine.source else f"{description} (in {made_on})",
            applied=done is not None,
            batch=edit.batch,
            lines_px=anchored.lines_px if anchored and is_here else (),
        )
    )
    return state


def _finished(state: "_State", edits: Sequence[model.Edit]) -> AssessedInput:
    cracks = [spots.with_spots_applied(each, state.cracks.scale) for _, each in sorted(state.cracks.by_number.items())]
    others = {edit.method for edit in edits if isinstance(edit, model.Draw | model.Add)} - {state.machine.method}
    if others and any(crack.review in BY_HAND for crack in cracks):
        state.update(notices=(*state.result.notices, DrawnByAnotherMethod(method=", ".join(sorted(others)))))
    if disputed := sorted({edit.origin.source for edit in state.disputed if edit.origin and state.counts(edit.crack)}):
        state.update(notices=(*state.result.notices, RejectedInOnePhoto(photos=some(disputed))))
    state.update(
        cracks=tuple(crack for crack in cracks if crack.review != "rejected"),
        rejected=tuple(crack for crack in cracks if crack.review == "rejected"),
        areas=state.areas.listed(rejected=False),
        rejected_areas=state.areas.listed(rejected=True),
        excluded_px=state.cracks.excluded_px,
        candidates=still_open(
            state.machine.candidates, [*state.settled, *state.cracks.lines.values()], state.cracks.excluded_px
        ),
        edits=tuple(state.outcomes),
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
        case model.Rescale() if edit.height_mm:
            return f"Set the scale from a rectangle, {units.length(edit.distance_mm)} by {units.length(edit.height_mm)}"
        case model.Rescale():
            return f"Set the scale from two points {units.length(edit.distance_mm)} apart"
        case model.Gauge():
            return f"Gauge on {crack}: {units.width(edit.width_mm) if edit.width_mm else 'cleared'}{_governing(edit)}"
        case model.Measure():
            return (
                f"Measured {crack} by hand{_governing(edit)}" if edit.edges_px else f"Measurement on {crack}: cleared"
            )
        case model.OnPart() | model.Join():
            return parts.describe(edit, crack)
        case model.Cause():
            return f"Type or cause of {crack}: {edit.text or 'cleared'}"
        case model.Element():
            return f"Element: {edit.text or 'cleared'}"
        case model.Note():
            return f"Note on {crack if edit.crack else 'the picture'}: {edit.text or 'cleared'}"
        case model.Threshold():
            return f"Set the reference threshold to {edit.threshold:.3f}"
        case model.Check():
            return "Marked the picture as checked"
        case model.OnArea():
            return areas.describe(edit)
        case _:
            assert_never(edit)


def _governing(edit: model.Gauge | model.Measure) -> str:
    return ", as its maximum" * edit.governs


class _State(Forkable):
    def __init__(self, result: AssessedInput, units: Units) -> None:
        self.result, self.machine, self.units = result, result, units
        self.outcomes: list[EditOutcome] = []
        self.scales: list[model.Rescale] = []
        self.cracks, self.areas = EditedCracks(result), areas.EditedAreas(result)
        self.disputed: list[model.Verdict] = []
        self.by_hand: dict[int, Review] = {}
        """What a rejected crack is again when it is accepted, if an inspector drew or changed it."""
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
            case model.Gauge() | model.Measure():
                numbers = crack_through(edit.crack, self.cracks.lines)
                return self._mark(edit, numbers, spots=numbers and spots.after(edit, self.cracks.by_number[numbers[0]]))
            case model.OnPart() | model.Join():
                return parts.apply(edit, self.cracks)
            case model.Cause():
                return self._mark(edit, self._found_as(edit.crack), cause=edit.text)
            case model.Element():
                self.update(element=edit.text)
            case model.Note(crack=model.Anchor() as anchored):
                numbers, notes = self._gather_notes(anchored, edit.text)
                self.cracks.noted_at |= dict.fromkeys(numbers if edit.origin else (), anchored.at_px)
                return self._mark(edit, numbers, note=" ".join(text for _, text in notes if text))
            case model.Draw():
                return self.cracks.draw(edit.branch, edit.reach_px)
            case model.Add():
                return self._add(edit)
            case model.Dismiss():
                self.settled.append(geometry(edit.candidate.lines_px))
                if numbers := cracks_along(edit.candidate, self.cracks.unjudged()):
                    return (
                        f"{self._mark(edit, numbers, review='rejected')}, which a later run lists as {named(numbers)}"
                    )
            case model.Exclude():
                self.cracks.exclude(edit.points_px)
                self.areas.exclude(edit.points_px)
            case model.OnArea():
                return self.areas.apply(edit)
            case model.Rescale():
                self._rescale(edit)
            case model.Note():
                self._note(edit)
            case model.Threshold():
                self.update(reference_threshold=edit.threshold)
            case model.Check():
                self.checks = [*self.checks, edit] if edit.origin else [edit]
                looked_at = {photo for each in self.checks if each.origin for photo in each.origin.photos}
                if edit.origin and not looked_at >= {photo.sha256 for photo in self.result.photos}:
                    return describe(edit, "", self.units)
                unseen = cracks_beyond(
                    [anchored for each in self.checks for anchored in each.seen], self.cracks.unjudged()
                )
                unseen_areas = self.areas.unseen(patch for each in self.checks for patch in each.seen_areas)
                found = [named(unseen)] * bool(unseen) + [areas.named(unseen_areas)] * bool(unseen_areas)
                self.update(checked=not found)
                if found:
                    return f"{describe(edit, '', self.units)}, before a later run found {' and '.join(found)}"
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
        return not self.cracks.unjudged().keys().isdisjoint(crack_at(anchored, self.cracks.lines))

    def _seen_of(self, edit: model.Verdict, whole: Sequence[int]) -> list[int]:
        """A verdict from a photo that showed only part of a crack. To reject it is to reject that part.

        Other photos' verdicts may have cut the crack up already. The `whole` pieces lie along this one.
        """
        here = [] if whole else crack_at(edit.crack, self.cracks.lines)
        if edit.action == "accept":
            return here
        seen, numbers = geometry(edit.crack.lines_px).buffer(reach := edit.crack.reach_px), []
        for old in (number for number in self.cracks.counted_near(seen, 0) if number not in whole):
            if old in here or self.cracks.lines[old].intersection(seen).length > _CROSSING_REACHES * reach:
                crack = self.cracks.by_number[old]
                pieces = outside(crack.branches, self.cracks.lines[old].buffer(1).difference(seen))
                self.cracks.cut_out(seen, [old])
                for branches in pieces:
                    numbers.append(next(self.cracks.new_numbers))
                    self.cracks.put(remeasured(crack, branches, self.result.scale), numbers[-1], crack.review)
        return numbers or [number for number in here if number in self.cracks.by_number]

    def _judge(self, edit: model.Verdict) -> str | None:
        numbers, is_taken_back = cracks_along(edit.crack, self.cracks.lines), False
        if edit.origin:
            numbers += self._seen_of(edit, numbers)
        for number in numbers:
            crack = self.cracks.by_number[number]
            if crack.review in BY_HAND:
                self.by_hand[number] = crack.review
            review = "rejected" if edit.action == "reject" else self.by_hand.get(number, "accepted")
            is_taken_back |= (is_back := crack.review == "rejected" != review)
            if not (left := parts.not_drawn_over(number, self.cracks) if is_back else [number]) and len(numbers) == 1:
                return f"Accepted {named(numbers)}, which is counted already by a line that was drawn over it"
            self.cracks.mark(left, review=review)
        if is_taken_back:  # excluded areas pass over rejected cracks
            self.cracks.cut_excluded()
        if edit.action == "reject" and not numbers:
            doubted = {each.candidate_id: centre_lines(each) for each in self.result.candidates}
            if same := cracks_along(edit.crack, doubted):
                self.settled += [doubted[number] for number in same]
                return "Rejected a crack that is now only a candidate"
        return self._mark(edit, numbers)

    def _add(self, edit: model.Add) -> str:
        """Each branch is put in as a drawn line is. A bridge to a crack that is no longer there is left off."""
        self.settled.append(geometry(edit.candidate.lines_px))
        before, reach = dict(self.cracks.by_number), edit.candidate.reach_px
        ends = Counter(branch.points_px[end] for branch in edit.branches for end in (0, -1))

        def holds(end: tuple[float, float]) -> bool:
            return ends[end] > 1 or bool(self.cracks.counted_near(shapely.Point(end), reach))

        branches = [with_ends_that_hold(branch, holds) for branch in edit.branches]
        if any(self.cracks.counted_near(geometry([branch.points_px]), reach) for branch in branches):
            for branch in sorted(branches, key=lambda branch: -len(branch.points_px)):
                self.cracks.draw(branch, 0)
        else:
            number = next(self.cracks.new_numbers)
            self.cracks.put(measured(number, branches, self.result.scale), number, "drawn")
            self.cracks.cut_excluded()
        changed = [number for number, crack in self.cracks.by_number.items() if crack is not before.get(number)]
        new = [number for number in changed if number not in before and self.cracks.by_number[number].review == "drawn"]
        self._mark(edit, new, review="added", confidence=edit.confidence)
        done = describe(edit, "", self.units)
        return f"{done} {'as' if new else 'into'} {named(new or changed)}" if changed else f"{done}, found already"

    def _found_as(self, anchored: model.Anchor) -> list[int]:
        """The crack, its pieces, or the longer one that it has become part of."""
        return cracks_along(anchored, self.cracks.lines) or crack_at(anchored, self.cracks.lines)

    def _gather_notes(self, anchored: model.Anchor, text: str) -> tuple[list[int], list[tuple[model.Anchor, str]]]:
        """Add a note, and give its crack with all the notes that are now on it.

        It replaces only what was on its crack at the time. Another model may since have joined that to a neighbour.
        """
        made = self.notes = [*(each for each in self.notes if not is_on(each[0], anchored)), (anchored, text)]
        numbers = crack_at(anchored, self.cracks.lines)
        own = {number: self.cracks.lines[number] for number in numbers}
        beside = (
            each for each in made[:-1] if crack_at(each[0], own) and crack_at(each[0], self.cracks.lines) == numbers
        )
        return numbers, [*beside, made[-1]]

    def _mark(self, edit: model.Edit, numbers: Sequence[int], **fields: Any) -> str | None:
        self.cracks.mark(numbers, **fields)
        return describe(edit, named(numbers), self.units) if numbers else None

    def _rescale(self, edit: model.Rescale) -> None:
        self.scales.append(edit)
        (record, doubts), capture = reviewed_scale(self.machine, self.scales), self.result.capture
        self.cracks.rescale(record)
        capture = capture and capture.at_scale(record.mm_per_px if record else None)
        notices = (*(notice for notice in self.result.notices if not notice.falls_with_scale), *doubts)
        self.update(scale=record, capture=capture, notices=notices, lining=record and self.machine.lining)

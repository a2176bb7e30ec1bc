"""From a trail's readings to its verdict and figures."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from crackline.branches import runs
from crackline.changes.by_people import gauged_changes_mm, given_maximum_mm
from crackline.changes.model import GROWTH, Figures, Verdict
from crackline.changes.presence import RELIT, SHORT_PX, Presence, presence_along, with_what_is_unsure
from crackline.changes.smoothness import is_as_smooth_as_drawn
from crackline.changes.trails import Trail
from crackline.changes.visits import Picture, Visit
from crackline.changes.widening import Widening, widening
from crackline.geometry import Floats, Mask

_LEAST_SHARED_PX, _LEAST_SHARED_SHARE = 16.0, 0.3
_COMPARED_SHARE, _NEW_SHARE = 1 / 3, 0.25
_PALER, _LEAST_CANDIDATE_PX = 0.5, 40
_GAUGE_STEP_MM = 0.05
_REJECTED_WITHIN_PX = 6
_CAUSES = {
    Presence.OUT_OF_FRAME: "out of frame at the {} visit",
    Presence.EXCLUDED: "at a scale target, or in a part that is ignored",
    Presence.HIDDEN: "hidden, or on another surface, at the {} visit",
    Presence.OLD_MARK: "it runs along a joint or another old mark",
    Presence.FAINT: "the {} picture is too blurred, coarse or rough to show it",
    Presence.ABSENT: "gone",
}


@dataclass(eq=False)
class Judged:
    """A crack of either visit, against the other visit."""

    picture: Picture
    trail: Trail
    other: Visit
    is_later: bool

    @cached_property
    def presence(self) -> np.ndarray:
        return presence_along(self.trail)

    @cached_property
    def shares(self) -> Floats:
        """Of its length that is not bridged, for each `Presence`."""
        lengths = np.bincount(self.presence, self.trail.shares_px * ~self.trail.is_bridged, len(Presence))
        return np.asarray(lengths / max(lengths.sum(), 1e-9))

    @cached_property
    def partners(self) -> dict[Trail, float]:
        """The other visit's cracks that it runs along and does not merely cross, the longest first, and for how far."""
        trail, shared = self.trail, defaultdict[Trail, float](float)
        listed = trail.readings[is_listed := trail.readings.partner >= 0]
        for picture, index, share_px in zip(listed.other, listed.partner, trail.shares_px[is_listed], strict=True):
            shared[self.other.pictures[picture].trails[index]] += share_px
        zoom, crossing_px = np.median(listed.across_px) if len(listed) else 1, 1.5 * np.median(trail.widths_px)
        return {
            partner: length_px
            for partner, length_px in sorted(shared.items(), key=lambda item: -item[1])
            if _is_much((length_px - crossing_px) / zoom, trail.shares_px.sum() / zoom)
        }

    @cached_property
    def counterpart(self) -> tuple[Picture | None, Mask]:
        """The other visit's picture that has its main partner, or else most of its place; and the stations there."""
        numbers = self.trail.readings.other
        if not (shown := np.unique(numbers[numbers >= 0]).tolist()):
            return None, numbers >= 0
        main = next(iter(self.partners), None)
        number = max(shown, key=lambda each: (main in self.other.pictures[each].trails, (numbers == each).sum()))
        return self.other.pictures[number], numbers == number

    @cached_property
    def mm_per_px(self) -> Floats | None:
        """By its own scale, or else the other visit's. Never by one for each visit's reading."""
        for mm_per_px in (self.trail.mm_per_px, self.trail.readings.other_mm):
            if (is_known := np.isfinite(mm_per_px).all(axis=1)).any():
                return np.where(is_known[:, None], mm_per_px, np.median(mm_per_px[is_known], axis=0))
        return None

    @cached_property
    def was_there(self) -> bool:
        """A crack is darkest where it is oldest. A much paler part is a joint or a scratch that it has run into."""
        step, depths = self.trail.readings.step, self.trail.readings.depth[:, 0]
        is_there, is_absent = (self.presence == each for each in (Presence.THERE, Presence.ABSENT))
        if self.partners or not _is_much(step[is_there].sum(), step.sum()):
            return bool(self.partners)
        return not (is_absent.any() and np.median(depths[is_there]) < _PALER * np.median(depths[is_absent]))

    @cached_property
    def is_rejected(self) -> bool:
        """At the other visit, and with nobody's word for it at its own."""
        picture, is_there = self.counterpart
        review = self.trail.crack.review if self.trail.crack else ""
        if picture is None or self.partners or review not in ("", "trimmed"):
            return False
        spots = shapely.points(self.trail.readings.there_px[is_there].astype(float))
        return bool(shapely.dwithin(picture.rejected, spots, _REJECTED_WITHIN_PX).mean() > 0.5)

    @cached_property
    def widening(self) -> Widening | None:
        return None if self._may_be_a_shadow else self._seen_widening

    @cached_property
    def _seen_widening(self) -> Widening | None:
        if not self.was_there or self.is_rejected:
            return None
        return widening(self.trail, self.presence == Presence.THERE, is_later=self.is_later)

    @cached_property
    def _by_people(self) -> tuple[str, float] | None:
        """Who gave the widths of both visits, and their difference. Like is compared with like, where it can be."""
        earlier = list(self.partners) if self.is_later else []
        if changes_mm := list(gauged_changes_mm(self.trail, earlier)):
            return "gauge", max(changes_mm)
        later_mm, given = given_maximum_mm(self.trail), list(filter(None, map(given_maximum_mm, earlier)))
        is_by_hand = any(each.crack and each.crack.overruled_by == "person" for each in (self.trail, *earlier))
        return ("person", round(later_mm - max(given), 4)) if later_mm and given and is_by_hand else None

    @property
    def gauged_mm(self) -> float | None:
        return self._by_people[1] if self._by_people else None

    @property
    def _step_mm(self) -> float:
        """The least change that those widths can show. An edge is placed by hand to about half a pixel."""
        if self._by_people and self._by_people[0] == "gauge":
            return _GAUGE_STEP_MM
        by_hand = [c for each in (self.trail, *self.partners) if (c := each.crack) and c.overruled_by == "person"]
        return round(max([_GAUGE_STEP_MM, *((each.length_mm or 0) / each.length_px for each in by_hand)]), 4)

    @cached_property
    def verdict(self) -> Verdict:
        return "not comparable" if self._may_be_a_shadow else self._as_seen

    @cached_property
    def _may_be_a_shadow(self) -> bool:
        """Where the grain itself looks different, the light has moved, and so have the shadows of pits and chips.

        A line that was too slight to be listed in the earlier light may show only in part there.
        """
        readings = self.trail.readings
        is_short, is_relit = readings.step.sum() < SHORT_PX, readings.relit.max() > RELIT
        has_changed = self._as_seen not in ("unchanged", "not comparable")
        is_vouched_for = any(each.crack and each.crack.review for each in (self.trail, *self.partners))
        was_mostly_there = self.shares[Presence.THERE] > self.shares[Presence.ABSENT]
        is_slight = is_short or (self._as_seen == "longer" and was_mostly_there and not self.partners)
        return bool(is_slight and is_relit and has_changed and not is_vouched_for and self.gauged_mm is None)

    @property
    def is_set_aside(self) -> bool:
        """Whatever the pictures show of it counts for nothing."""
        return self.is_rejected or self._may_be_a_shadow

    @cached_property
    def _as_seen(self) -> Verdict:
        wider = self._seen_widening and self._seen_widening.direction
        if self.gauged_mm is not None:
            wider = int(np.sign(self.gauged_mm)) if abs(self.gauged_mm) > self._step_mm else 0
        if self.is_rejected:
            return "not comparable"
        if not self.was_there and self.shares[Presence.ABSENT] >= _NEW_SHARE:
            return "new" if self.is_later else "gone"
        if self.is_later and self.shares[Presence.ABSENT]:
            return "longer and wider" if wider == 1 else "longer"
        if wider:
            return "wider" if wider == 1 else "narrower"
        is_compared = wider == 0 and (self.gauged_mm is not None or self.shares[Presence.THERE] >= _COMPARED_SHARE)
        return "unchanged" if is_compared else "not comparable"

    @cached_property
    def is_absent(self) -> Mask:
        """The stations that the other visit lacks."""
        if self.verdict in ("new", "gone"):
            return with_what_is_unsure(self.trail, self.presence)
        return np.asarray((self.presence == Presence.ABSENT) & (not self.is_set_aside))

    @property
    def has_a_row(self) -> bool:
        """A line that no visit lists must be long to be news. Short marks come and go with the light."""
        if self.trail.crack:
            return True
        has_grown = self.presence == Presence.ABSENT
        if self.widening and self.widening.direction == 1:
            has_grown[self.widening.stations] = True
        grown_px = self.trail.readings.step[has_grown].sum()
        least_px = _LEAST_CANDIDATE_PX if self.trail.candidate_id else SHORT_PX
        return self.verdict in GROWTH and (bool(self.partners) or grown_px >= least_px)

    @property
    def figures(self) -> Figures:
        found: dict[str, float | str] = {}
        per_px = {"px": np.ones((len(self.presence), 2)), "mm": self.mm_per_px}
        for unit, sizes in ((unit, sizes) for unit, sizes in per_px.items() if sizes is not None):
            if self.verdict != "not comparable":
                grown = self.trail.shares_px * self.is_absent @ sizes[:, 0]
                sign = 1 if self.is_later else -(self.verdict == "gone")
                found[f"length_change_{unit}"] = round(float(sign * grown), 2) + 0
            if self.widening and self.gauged_mm is None:
                change, smallest = (round(each, 4 if unit == "mm" else 2) for each in self.widening.sizes(sizes[:, 1]))
                found |= {f"width_change_{unit}": change + 0, f"smallest_width_change_{unit}": smallest}
                found["width_from"] = "photos"
        if self._by_people:
            found["width_from"], found["width_change_mm"] = self._by_people
            found["smallest_width_change_mm"] = self._step_mm
        return Figures.model_validate(found)

    @property
    def reasons(self) -> list[str]:
        visit, unseen = self._other_word, self.shares[: Presence.ABSENT].sum()
        if self.is_rejected:
            return [f"rejected in review at the {visit} visit"]
        if self._may_be_a_shadow:
            return [f"it looks {self._as_seen}, but the light has changed, and so slight a mark may be a shadow"]
        said = []
        if self.trail.candidate_id:
            said.append(f"it is candidate {self.trail.candidate_id} of the later visit: accept or dismiss it in review")
        elif not self.trail.crack:
            unlisted = "the later visit does not list it" if self.partners else "neither visit lists it"
            said.append(f"{unlisted}, but the difference of the two pictures shows it")
        elif self.was_there and not any(partner.crack for partner in self.partners):
            part = " part of" * bool(self.shares[Presence.THERE] < 0.9)
            said.append(f"the {visit} picture shows{part} it, though that visit does not list it")
        if self.was_there and not self.is_later and self.shares[Presence.ABSENT]:
            said.append(f"{self.shares[Presence.ABSENT]:.0%} of it is gone")
        if self.verdict in GROWTH and self._looks_drawn:
            said.append("what is new is as smooth as a pen line, a wire or a streak, so check that it is a crack")
        is_gauged = [bool(each.crack and each.crack.gauge_mm) for each in (self.trail, *self.partners)]
        if self.is_later and is_gauged[0] and any(is_gauged[1:]) and self.gauged_mm is None:
            said.append("its gauge readings are from different places, so they are not compared")
        if self.gauged_mm is not None and self.widening and self.widening.direction and self.mm_per_px is not None:
            said.append(f"the photos give {self.widening.sizes(self.mm_per_px[:, 1])[0]:+.2f} mm")
        if self.verdict == "not comparable" and self.shares[Presence.THERE] >= _COMPARED_SHARE:
            said.append("it is there at both visits, but its width cannot be read in both")
        elif unseen > 0.9 and not self.was_there:
            said.append(self.cause(Presence.FAINT))
        elif unseen > 0.1:
            said.append(f"{unseen:.0%} of it is not compared: {self.cause(Presence.FAINT)}")
        return said

    def cause(self, up_to: Presence) -> str:
        """The commonest reason why the other visit does not show it."""
        worst = Presence(int(self.shares[: up_to + 1].argmax()))
        cause = _CAUSES[worst].format(self._other_word)
        if worst == Presence.EXCLUDED and self._meets_an_exclusion:
            return "excluded in review"
        if worst == Presence.OUT_OF_FRAME and self.picture.is_missing:
            return "its photo is missing"
        if worst == Presence.OUT_OF_FRAME and self.other.faults:
            return f"{cause}, or in a photo that is missing"
        return cause

    @property
    def _looks_drawn(self) -> bool:
        """Most of what is new. Its verdict stands, since a crack along a joint is smooth too."""
        trail = self.trail
        smooth_px = sum(
            trail.shares_px[run].sum()
            for run in (part.start + run for part in trail.branches for run in runs(self.is_absent[part]))
            if is_as_smooth_as_drawn(trail.points_px[run], trail.widths_px[run[0]])
        )
        return bool(smooth_px > trail.shares_px[self.is_absent].sum() / 2)

    @property
    def _meets_an_exclusion(self) -> bool:
        other, is_there = self.counterpart
        places = (self.picture, self.trail.points_px), (other, self.trail.readings.there_px[is_there].astype(float))
        return any(
            picture and shapely.dwithin(picture.excluded, shapely.points(points), _REJECTED_WITHIN_PX).any()
            for picture, points in places
        )

    @property
    def _other_word(self) -> str:
        return "earlier" if self.is_later else "later"


def _is_much(length_px: float, of_px: float) -> bool:
    return bool(length_px > 0 and length_px >= min(_LEAST_SHARED_PX, _LEAST_SHARED_SHARE * of_px))

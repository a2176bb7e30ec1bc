"""From a trail's readings to its row."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from crackline.changes.model import Verdict
from crackline.changes.presence import Presence, presence_along
from crackline.changes.trails import Trail
from crackline.changes.visits import Picture, Visit
from crackline.changes.widening import Widening, widening
from crackline.geometry import Floats

_LEAST_SHARED_PX, _LEAST_SHARED_SHARE = 16.0, 0.3
_COMPARED_SHARE, _NEW_SHARE = 1 / 3, 0.25
_GAUGE_STEP_MM = 0.05
_REASONS = {
    Presence.OUT_OF_FRAME: "out of frame at the {} visit",
    Presence.EXCLUDED: "ignored or excluded in review",
    Presence.HIDDEN: "hidden, or on another surface, at the {} visit",
    Presence.FAINT: "the {} picture is too blurred, coarse or rough to show it",
}


@dataclass(frozen=True, eq=False)
class Judged:
    picture: Picture
    trail: Trail
    is_later: bool
    presence: np.ndarray
    partners: dict[tuple[Picture, Trail], float]
    """The other visit's cracks that it runs along, the longest first, and for how many of its pixels."""
    counterpart: Picture | None
    """The other visit's picture that shows most of it."""
    mm_per_px: Floats | None
    widening: Widening | None
    figures: dict[str, Any]
    """Fields of a `Change`."""


def judged(picture: Picture, trail: Trail, other: Visit, *, is_later: bool) -> Judged:
    readings, presence, shares = trail.readings, presence_along(trail), trail.shares_px
    lengths = np.bincount(presence, shares, len(Presence))
    partners, mm_per_px = _partners(trail, other), _scale(trail)
    shown = readings.other[readings.other >= 0]
    counterpart = (
        next(iter(partners))[0] if partners else other.pictures[np.bincount(shown).argmax()] if len(shown) else None
    )
    is_there = presence == Presence.THERE
    in_px = widening(trail, is_there, np.ones(len(shares)))
    in_mm = None if mm_per_px is None else widening(trail, is_there, mm_per_px[:, 1])
    sign, was_there = (
        1 if is_later else -1,
        bool(partners) or _is_much(readings.step[is_there].sum(), readings.step.sum()),
    )
    figures: dict[str, Any] = {}
    for unit, found, digits in (("px", in_px, 2), ("mm", in_mm, 4)):
        if found and was_there:
            figures[f"width_change_{unit}"] = round(sign * found.change, digits) + 0
            figures |= {f"smallest_width_change_{unit}": round(found.smallest, digits), "width_from": "photos"}
    wider = np.sign(sign * in_px.change) * in_px.is_changed if in_px and was_there else None
    if is_later and (gauged := _gauged(trail, partners)) is not None:
        figures |= {"width_change_mm": gauged, "smallest_width_change_mm": _GAUGE_STEP_MM, "width_from": "gauge"}
        figures |= {"width_change_px": None, "smallest_width_change_px": None}
        wider = np.sign(gauged) * (abs(gauged) > _GAUGE_STEP_MM)

    seen = lengths[Presence.ABSENT] + lengths[Presence.THERE]
    is_absent, visit = presence == Presence.ABSENT, "earlier" if is_later else "later"
    verdict: Verdict = "not comparable"
    if not was_there and lengths[Presence.ABSENT] >= _NEW_SHARE * shares[~trail.is_bridged].sum() > 0:
        verdict, is_absent = "new" if is_later else "gone", is_absent | (presence == Presence.FAINT)
    elif is_later and lengths[Presence.ABSENT]:
        verdict = "longer and wider" if wider == 1 else "longer"
    elif wider:
        verdict = "wider" if wider == 1 else "narrower"
    elif figures.get("width_from") == "gauge" or (
        wider == 0 and lengths[Presence.THERE] >= _COMPARED_SHARE * shares.sum()
    ):
        verdict = "unchanged"
    if verdict != "not comparable":
        grown = sign * shares * is_absent * (is_later or verdict == "gone")
        figures["length_change_px"] = round(float(grown.sum()), 1) + 0
        figures |= {} if mm_per_px is None else {"length_change_mm": round(float(grown @ mm_per_px[:, 0]), 2) + 0}
    figures |= {"found": verdict, "compared_percent": round(100 * seen / max(shares.sum(), 1e-9))}
    figures["reason"] = _reason(
        verdict, lengths, visit, is_unlisted=was_there and not partners, is_lost=picture.is_missing
    )
    return Judged(picture, trail, is_later, presence, partners, counterpart, mm_per_px, in_px, figures)


def _is_much(length_px: float, of_px: float) -> bool:
    return bool(length_px > 0 and length_px >= min(_LEAST_SHARED_PX, _LEAST_SHARED_SHARE * of_px))


def _partners(trail: Trail, other: Visit) -> dict[tuple[Picture, Trail], float]:
    """One that merely crosses it is none."""
    shared: dict[tuple[int, int], float] = defaultdict(float)
    listed = trail.readings.partner >= 0
    for picture, index, share_px in zip(
        trail.readings.other[listed], trail.readings.partner[listed], trail.shares_px[listed], strict=True
    ):
        shared[picture, index] += share_px
    zoom, crossing_px = (
        np.median(trail.readings.across_px[listed]) if listed.any() else 1,
        1.5 * np.median(trail.widths_px),
    )
    return {
        (other.pictures[picture], other.pictures[picture].trails[index]): length_px
        for (picture, index), length_px in sorted(shared.items(), key=lambda item: -item[1])
        if _is_much((length_px - crossing_px) / zoom, trail.shares_px.sum() / zoom)
    }


def _scale(trail: Trail) -> Floats | None:
    """Its own, or else the other visit's, carried over by the registration. Never one for each visit's reading."""
    for mm_per_px in (trail.mm_per_px, trail.readings.other_mm):
        if (is_known := np.isfinite(mm_per_px).all(axis=1)).any():
            return np.where(is_known[:, None], mm_per_px, np.median(mm_per_px[is_known], axis=0))
    return None


def _gauged(trail: Trail, partners: dict[tuple[Picture, Trail], float]) -> float | None:
    earlier = [other.crack.gauge_mm for _, other in partners if other.crack.gauge_mm]
    return round(trail.crack.gauge_mm - max(earlier), 4) if earlier and trail.crack.gauge_mm else None


def _reason(verdict: Verdict, lengths: Floats, visit: str, *, is_unlisted: bool, is_lost: bool) -> str:
    worst = Presence(int(lengths[: Presence.ABSENT].argmax()))
    cause, unseen = _REASONS[worst].format(visit), lengths[: Presence.ABSENT].sum() / max(lengths.sum(), 1e-9)
    cause = "its photo is missing" if is_lost and worst == Presence.OUT_OF_FRAME else cause
    said = [f"the {visit} picture shows it, though that visit does not list it"] * is_unlisted
    if verdict == "not comparable" and unseen < 1 - _COMPARED_SHARE and lengths[Presence.THERE]:
        said.append("it is there at both visits, but its width cannot be read in both")
    elif verdict == "not comparable" and unseen > 0.9:
        said.append(cause)
    elif unseen > 0.1:
        said.append(f"{unseen:.0%} of it is not compared: {cause}")
    return "; ".join(said)

"""Whether a crack is wider, from the differences between two readings of the same stretches.

There are two measures of each difference: the width network's, and the dark line's breadth, which needs no tone curve.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackline.branches import runs
from crackline.changes.trails import Trail
from crackline.geometry import Floats, Ints, Mask

_SPAN_PX, _LEAST_SPAN_PX, _SPANS_A_STRETCH = 24.0, 10.0, 3
_Z = 2.4
_USUAL_SCATTER, _CAMERAS_DIFFER = 0.1, 0.03
_DOUBT_SHARE = 0.6  # of a width's own uncertainty. The rest is the same at both visits, and cancels
_BREADTH_SD_PX, _BREADTH_SD, _BLURS_DIFFER = 0.1, 0.03, 0.1
_LEAST_SLOPE, _FINEST_PX = 0.05, 0.15


@dataclass(frozen=True)
class Widening:
    """In the unit that was asked for. A change is that of the trail's own visit over the other."""

    change: float
    smallest: float
    is_changed: bool
    changed: Mask
    """The stations at which it is."""


def widening(trail: Trail, is_there: Mask, per_px: Floats) -> Widening | None:
    """`per_px` is the unit's length across the crack, for one of its picture's pixels. None if too little is plain."""
    readings = trail.readings
    spans = _spans(trail, is_there & readings.is_plain & ~trail.is_bridged)
    if not spans:
        return None

    def each(values: Floats) -> Floats:
        return np.array([np.median(values[span], axis=0) for span in spans])

    widths_px, breadths_px, blurs_px = (
        each(readings.width.mean(axis=1)),
        each(readings.breadth.mean(axis=1)),
        each(readings.blur),
    )
    # Blur hides much of a thin line's change in breadth, and all of a hairline's.
    slopes = np.maximum(1 - 2 * np.pi * (blurs_px / breadths_px.clip(1e-3)) ** 2, _LEAST_SLOPE)
    shares = (
        np.array([each(-np.diff(readings.width)[:, 0]), each(-np.diff(readings.breadth)[:, 0]) / slopes]) / widths_px
    )
    breadth_sds_px = np.linalg.norm(
        [np.full(len(spans), _BREADTH_SD_PX), _BREADTH_SD * breadths_px, _BLURS_DIFFER * blurs_px**2], axis=0
    )
    sds = np.array(
        [np.hypot(_CAMERAS_DIFFER, _DOUBT_SHARE * each(readings.doubt)), breadth_sds_px / slopes / widths_px]
    )
    changes = np.average(shares, axis=0, weights=sds**-2.0)
    spread = 1.48 * np.median(np.abs(changes - np.median(changes)))
    scatter = np.sqrt(np.average([spread**2, _USUAL_SCATTER**2], weights=[len(spans) - 1, _SPANS_A_STRETCH]))

    def limit(group: Ints, chance_sd: float) -> float:
        """The least change, as a share of the width, that is not put down to chance, the cameras or the light."""
        own_shares, own_sds = np.median(shares[:, group], axis=1), np.median(sds[:, group], axis=1)
        # Light and dirt make a crack darker, which reads as width, and leave its breadth. So the two disagree.
        birge_ratio = max(1, abs(own_shares[0] - own_shares[1]) / np.hypot(*own_sds))
        sd = np.hypot(chance_sd, birge_ratio * np.sum(own_sds**-2.0) ** -0.5)
        return float(np.hypot(_Z * sd, _FINEST_PX / np.median(widths_px[group])))

    everything = np.arange(len(spans))
    overall = limit(everything, 1.25 * scatter / np.sqrt(max(1, len(spans) / 2)))
    is_changed = (abs(np.median(changes)) > overall) & (changes * np.median(changes) > 0)
    for group in sliding_window_view(everything, _SPANS_A_STRETCH) if len(spans) > _SPANS_A_STRETCH else ():
        if abs(middle := np.median(changes[group])) > max(overall, limit(group, 1.3 * scatter)):
            is_changed[group] |= changes[group] * middle > 0
    if (changes[is_changed] > 0).any():  # growth anywhere is the news
        is_changed &= changes > 0
    widths, changed = widths_px * each(readings.across_px * per_px), np.zeros(len(readings), bool)
    for span in (span for span, own in zip(spans, is_changed, strict=True) if own):
        changed[span] = True
    change = np.median((changes * widths)[is_changed if is_changed.any() else everything])
    return Widening(float(change), float(np.median(widths) * overall), bool(is_changed.any()), changed)


def _spans(trail: Trail, is_usable: Mask) -> list[Ints]:
    spans = []
    for run in (part.start + run for part in trail.branches for run in runs(is_usable[part])):
        if (length_px := trail.readings.step[run].sum()) >= _LEAST_SPAN_PX:
            span_px = max(_SPAN_PX, 3 * float(np.median(trail.readings.width[run])))
            spans += np.array_split(run, np.clip(round(length_px / span_px), 1, len(run)))
    return spans

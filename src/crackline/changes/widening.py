"""Whether a crack is wider, from the differences between two readings of the same stretches.

There are two measures of each difference: the width network's, and the dark line's breadth, which a pale line keeps.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackline.branches import runs
from crackline.changes.trails import Trail
from crackline.geometry import Floats, Ints, Mask

_SPAN_PX, _LEAST_SPAN_PX, _SPANS_A_STRETCH = 24.0, 10.0, 3
_TWIG_SHARE = 1 / 3  # of the width
_Z = 2.4
_LOCAL_SCATTERS = 2.0  # a crack has many stretches, and damp or a shadow may lie on any one
_USUAL_SCATTER, _CAMERAS_DIFFER = 0.1, 0.03
_DOUBT_SHARE = 0.6  # of a width's own uncertainty. The rest is the same at both visits, and cancels
_BREADTH_SD_PX, _BREADTH_SD, _BLURS_DIFFER = 0.1, 0.03, 0.1
_LEAST_SLOPE, _FINEST_PX, _SHARP_PX = 0.05, 0.15, 0.8
_SMEAR_SD = (
    0.7  # a smear is no Gaussian, and may have been made in light or in grey levels, so it is never quite matched
)
_GREAT_SHARE, _GREAT_Z = 0.6, 1.5
# A steeper tone curve widens a crack as it strengthens the grain. Raking light does the second alone.
_WIDER_BY_CONTRAST, _CONTRAST_SD = 0.3, 0.15
_ALL_EDGE_BLURS = 4.5  # the curve moves only blurred edges, and a line up to this many blurs wide is nothing else


@dataclass(frozen=True)
class Widening:
    spans: list[Ints]
    widths_px: Floats
    """Of each span, in its picture's pixels."""
    changes: Floats
    """From the earlier visit to the later, as shares of those."""
    limit: float
    """The least share along the whole crack that would count."""
    is_changed: Mask

    @property
    def direction(self) -> int:
        return int(np.sign(self.changes[self.is_changed].sum()))

    @property
    def stations(self) -> Ints:
        """Those at which it has changed."""
        return np.concatenate([np.empty(0, int), *(self.spans[index] for index in np.flatnonzero(self.is_changed))])

    def sizes(self, per_px: Floats) -> tuple[float, float]:
        """The change and the smallest visible one, in a unit of which each station has `per_px` to a pixel."""
        widths = self.widths_px * [np.median(per_px[span]) for span in self.spans]
        smallest = float(np.median(widths) * self.limit)
        if not self.direction:
            return float(np.median(widths) * np.median(self.changes)), smallest
        change = float(np.median((self.changes * widths)[self.is_changed]))
        return change, min(smallest, abs(change))


def widening(trail: Trail, is_there: Mask, *, is_later: bool) -> Widening | None:
    """None if too little of the crack is plain in both pictures."""
    readings = trail.readings
    if not (spans := _spans(trail, is_there & readings.is_plain & ~trail.is_bridged & ~trail.is_left_out)):
        return None
    whole = _along(readings, spans, is_later=is_later)
    # Fine twigs, or a joint that the finder took with it, must not outvote a trunk.
    broad_px = np.sort(whole.widths_px)[-_SPANS_A_STRETCH:][0]
    trunk = [span for span, width_px in zip(spans, whole.widths_px, strict=True) if width_px > _TWIG_SHARE * broad_px]
    if whole.direction < 1 and len(trunk) < len(spans):
        alone = _along(readings, trunk, is_later=is_later)
        return alone if alone.direction == 1 else whole
    return whole


def _along(readings: np.recarray, spans: list[Ints], *, is_later: bool) -> Widening:
    def each(values: Floats) -> Floats:
        return np.array([np.median(values[span]) for span in spans])

    widths_px, breadths_px = each(readings.width.mean(axis=1)), each(readings.breadth.mean(axis=1)).clip(1e-3)
    blurs_px, contrasts = each(readings.blur), each(readings.log_contrast)
    # Blur hides much of a thin line's change in breadth, and all of a hairline's.
    slopes = np.maximum(1 - 2 * np.pi * (blurs_px / breadths_px) ** 2, _LEAST_SLOPE)
    differences_px = each(-np.diff(readings.width)[:, 0]), each(-np.diff(readings.breadth)[:, 0]) / slopes
    by_contrast = _WIDER_BY_CONTRAST * contrasts * np.minimum(1, (_ALL_EDGE_BLURS * blurs_px / widths_px) ** 2)
    shares = (np.array(differences_px) / widths_px - by_contrast) * (1 if is_later else -1)
    breadth_sds_px = np.hypot(_BREADTH_SD_PX, np.hypot(_BREADTH_SD * breadths_px, _BLURS_DIFFER * blurs_px**2))
    sds = np.array(
        [np.hypot(_CAMERAS_DIFFER, _DOUBT_SHARE * each(readings.doubt)), breadth_sds_px / slopes / widths_px]
    )
    common_sds_px = np.hypot(_FINEST_PX / _Z, _BLURS_DIFFER * np.maximum(blurs_px - _SHARP_PX, 0))
    common_sds_px = np.hypot(common_sds_px, _SMEAR_SD * np.maximum(each(readings.smear) - _SHARP_PX, 0))
    common_sds = np.hypot(_CONTRAST_SD * contrasts, common_sds_px / widths_px)
    changes = np.average(shares, axis=0, weights=sds**-2.0)
    scatter = _scatter(changes - np.median(changes))
    # A line may widen along one part and follow a joint along another. That step is not chance.
    jitter = min(scatter, _scatter((changes[2:] - changes[:-2]) / np.sqrt(2))) if len(spans) > 4 else scatter

    def limit(group: Ints, chance_sd: float) -> float:
        """The least change that is not put down to chance, the cameras or the light."""
        own_shares, own_sds = np.median(shares[:, group], axis=1), np.median(sds[:, group], axis=1)
        # Light and dirt make a crack darker, which reads as width, and leave its breadth. So the two disagree.
        birge_ratio = max(1, abs(own_shares[0] - own_shares[1]) / np.hypot(*own_sds))
        both_sd = birge_ratio * np.sum(own_sds**-2.0) ** -0.5
        return float(_Z * np.linalg.norm([chance_sd, both_sd, np.median(common_sds[group])]))

    everything, sign = np.arange(len(spans)), np.sign(np.median(changes))
    overall = limit(everything, 1.25 * jitter / np.sqrt(max(1, len(spans) / 2)))
    # A great change scatters greatly. It is still sure if each measure alone shows it nearly all along.
    scores = sign * shares / np.hypot(sds, np.hypot(common_sds, _USUAL_SCATTER))
    is_great = np.percentile(scores, 25, axis=1).min() > _GREAT_Z
    is_changed = (is_great or abs(np.median(changes)) > overall) & (changes * sign > 0)
    for group in sliding_window_view(everything, _SPANS_A_STRETCH) if len(spans) > _SPANS_A_STRETCH else ():
        if abs(middle := np.median(changes[group])) > max(overall, limit(group, _LOCAL_SCATTERS * scatter)):
            is_changed[group] |= changes[group] * middle > 0
    if (changes[is_changed] > 0).any():  # growth anywhere is the news
        is_changed &= changes > 0
    if is_changed.any() and abs(np.median(changes[is_changed])) > _GREAT_SHARE:
        changes = shares[0]  # the breadth's slope holds for small changes alone
    return Widening(spans, widths_px * each(readings.across_px), changes, overall, is_changed)


def _scatter(misses: Floats) -> float:
    """Their standard deviation, which is drawn towards the usual one where they are few."""
    spread = 1.48 * np.median(np.abs(misses))
    return float(np.sqrt(np.average([spread**2, _USUAL_SCATTER**2], weights=[len(misses) - 1, _SPANS_A_STRETCH])))


def _spans(trail: Trail, is_usable: Mask) -> list[Ints]:
    spans = []
    for run in (part.start + run for part in trail.branches for run in runs(is_usable[part])):
        if (length_px := trail.readings.step[run].sum()) >= _LEAST_SPAN_PX:
            span_px = max(_SPAN_PX, 3 * float(np.median(trail.readings.width[run])))
            spans += np.array_split(run, np.clip(round(length_px / span_px), 1, len(run)))
    return spans

"""From the network's readings to the opening that is sustained at each row, and why a row has none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from crackline.geometry import Floats, along
from crackline.measure.reader import Readings
from crackline.results import Sight, Station

RESOLVED_BLURS = 3.5
"""A slot this many blurs wide reaches 92% of its full darkness."""
WINDOW_ROWS = 25
"""Widths are the mean of the middle half of the readings in a window this long."""
_TRUSTED = 0.5
_WIDEST_INTERVAL = np.log(8)  # high over low. With a wider one, a width would say nothing
_SURROUNDINGS_ROWS, _TYPICAL_ROWS = 20.0, 150.0
_LEAST_PLAIN_ROWS = 9
_SHOULDER_ROWS = 24
_SCATTER = np.log(1.07)  # of the readings along an even hairline, which its own interval already holds
_SURE_ROWS, _USUAL_SWELL = 60, 1.5
_TWIG_SWELL = np.log([2, 3])
STREAK_ROWS = 120
"""A wet streak seldom passes for a plain opening for this long."""
_VAGUE = np.log([1.3, 1.8])  # a reading over its lower end: from where it begins to be vague, to wholly so
_SCANT_TRUST = 0.1
_DAMP_PX = 3.0  # a stain that adds more to a width is seen for what it is
_HAIRLINE_PX = 0.7, 1.4  # the median of one, and of a crack that is none
_REASONS = {
    Sight.CHIP: Station.CHIPPED,
    Sight.NEIGHBOUR: Station.CROWDED,
    Sight.COVER: Station.COVERED,
    Sight.MARK: Station.MARK,
    Sight.NOTHING: Station.UNSEEN,
}


@dataclass(frozen=True)
class Widths:
    widths_px: Floats
    """(3, rows): the width, and the ends of its 90% interval."""
    stations: np.ndarray
    """A `Station` letter for each row."""


def sure_log_width(courses: Sequence[Readings], rows: int = _SURE_ROWS) -> float:
    """The logarithm of the widest opening that a good length of the whole crack plainly shows."""
    logs = np.concatenate([readings.log_widths[0] for readings in courses])
    weights = np.concatenate([readings.sights[:, Sight.OPENING] ** 8 for readings in courses]) + 1e-9
    order = np.argsort(-logs)
    evidence = weights[order].cumsum()
    return float(np.interp(min(rows, evidence[-1] / 3), evidence, logs[order]))


def median_log_width(courses: Sequence[Readings]) -> float:
    """The logarithm of the whole crack's median opening."""
    logs = np.concatenate([readings.log_widths[0] for readings in courses])
    weights = np.concatenate([readings.sights[:, Sight.OPENING] for readings in courses]) + 1e-9
    return float(np.quantile(logs, 0.5, weights=weights, method="inverted_cdf"))


def sustained_widths(
    readings: Readings,
    sure_log: float,
    median_log: float = np.inf,
    dry_log: float = np.inf,
    trunk_log: float = np.inf,
) -> Widths:
    """The widths are continuous in the readings: one that is about to stop counting no longer stands out.

    `dry_log` is the sure width over `STREAK_ROWS`. `trunk_log`, for a short twig, is that of the crack less its twigs.
    """
    logs, by_looks = readings.log_widths, along(readings.sights[:, Sight.OPENING], 1.5)
    # The network sees one stretch at a time. The more that one outdoes the rest, the likelier it is a stain or a chip.
    usual_log = sure_log + np.log(_USUAL_SWELL)
    rarity = np.exp(np.maximum(0, along(logs[0], 4) - usual_log))
    plain = by_looks / (by_looks + (1 - by_looks) * rarity)
    # A crack does not fork into something much wider. Such a stub lies on a pen's tick or in a pit, however plain.
    plain *= np.interp(along(logs[0], 4) - trunk_log, _TWIG_SWELL, (1, 0))
    trust = plain * np.clip(0.5 + 2 * (1 - along(logs[2] - logs[1], 4) / _WIDEST_INTERVAL), 0, 1)
    # A chip has no sharp end, so a widening that runs into one is likely its shoulder.
    near_a_chip = along(maximum_filter1d(along(readings.sights[:, Sight.CHIP], 2), 2 * _SHOULDER_ROWS + 1), 4)
    cleanness = np.minimum(trust, 1 - (1 - _TRUSTED) * near_a_chip)
    # A reading is pulled down to its trusted surroundings, all the way by the time that it stops counting.
    weights = (trust * (1 - near_a_chip)) ** 4 + 1e-6
    vagueness = np.interp(along(logs[0] - logs[1], 4), _VAGUE, (0, 1))
    firm = weights * (1 - vagueness) + 1e-6
    around = along(firm * logs[0], _SURROUNDINGS_ROWS) / along(firm, _SURROUNDINGS_ROWS)
    # Where little round about is trusted either, the rest of the crack speaks for it.
    around -= _damp_share(around, median_log) * _SCANT_TRUST / (_SCANT_TRUST + along(firm, _SURROUNDINGS_ROWS))
    doubt = np.clip((0.9 - cleanness) / (0.9 - _TRUSTED), 0, 1)
    pulled = logs - doubt * np.maximum(logs[0] - np.minimum(around, usual_log), 0)
    # A crack that mostly shows only by its darkness cannot be told from the wet streak that it feeds.
    by_damp = _damp_share(pulled[0], min(usual_log, dry_log + np.log(_USUAL_SWELL)))
    pulled -= np.interp(np.exp(median_log), _HAIRLINE_PX, (1, 0)) * by_damp
    # The doubt stays in the upper end, but not that at a tip, where the network has little to go by.
    usual_high = pulled[0] + along(weights * (logs[2] - logs[0]), _TYPICAL_ROWS) / along(weights, _TYPICAL_ROWS)
    is_near_nothing = maximum_filter1d(readings.sights[:, Sight.NOTHING], WINDOW_ROWS) > 0.5
    is_at_tip = (readings.presence <= 0.5) | (is_near_nothing & (plain > _TRUSTED))
    pulled[2] = np.where(is_at_tip, np.minimum(logs[2], usual_high), logs[2])
    sustained = _middle_means(pulled)
    # A gauge may be laid on a plain peak that is too short to count.
    sustained[2] += (1 - doubt) * np.maximum(along(logs[0], 1.5) - sustained[0], 0)
    # Where no edge is seen, a darker stretch may be a damp or nicked edge, or a short, wide one that is averaged away.
    typical = along(weights * logs[0], _TYPICAL_ROWS) / along(weights, _TYPICAL_ROWS)
    in_blurs = np.exp(sustained[0]) / along(readings.blurs_px, 6)
    unresolved = np.interp(in_blurs, RESOLVED_BLURS + np.array([-1.5, 1.5]), (1, 0))
    may_be_damp = np.maximum(np.interp(in_blurs, (RESOLVED_BLURS, RESOLVED_BLURS + 1.5), (1, 0)), vagueness)
    sustained[1] -= may_be_damp * _damp_share(sustained[0] - _SCATTER, np.minimum(typical, median_log))
    sustained[2] += unresolved * np.maximum(sustained[0] - _SCATTER - typical, 0) / 2
    widths = np.exp(sustained)

    reasons = readings.sights[:, list(_REASONS)]
    reasons[by_looks > _TRUSTED, -2:] = 0  # what looks like an opening keeps its upper bound
    stations = np.array(list(_REASONS.values()))[reasons.argmax(axis=1)]
    stations[plain > _TRUSTED] = Station.BLURRED
    counted = trust > _TRUSTED
    counted &= np.convolve(counted, np.ones(WINDOW_ROWS), "same") >= _LEAST_PLAIN_ROWS
    stations[counted] = np.where(in_blurs >= RESOLVED_BLURS, Station.RESOLVED, Station.ESTIMATED)[counted]
    stations[counted & (widths[0] < 1)] = Station.BELOW_RESOLUTION
    return Widths(widths, stations)


def _damp_share(logs: Floats, usual_logs: Floats | float) -> Floats:
    """How much of a logarithm of a width a damp or nicked edge may account for. A wide crack loses next to nothing."""
    return np.asarray(np.maximum(logs - np.log(np.maximum(np.exp(logs) - _DAMP_PX, np.exp(usual_logs))), 0))


def _middle_means(values: Floats) -> Floats:
    """A bulge under a quarter of the window changes nothing, and one over three quarters counts in full.

    >>> bulges = np.zeros((2, 100))
    >>> bulges[0, 40:46] = bulges[1, 40:59] = 1
    >>> _middle_means(bulges).max(axis=1).tolist()
    [0.0, 1.0]
    """
    padded = np.pad(values, ((0, 0), (WINDOW_ROWS // 2,) * 2), "reflect")
    ordered = np.sort(sliding_window_view(padded, WINDOW_ROWS, axis=1))
    return np.asarray(ordered[..., WINDOW_ROWS // 4 : -(WINDOW_ROWS // 4)].mean(axis=2))

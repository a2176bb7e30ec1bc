"""Along which stretches of a crack the other visit shows it, shows that it is not there, or cannot say."""

from enum import IntEnum

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from crackline.branches import runs
from crackline.changes.smoothness import is_as_smooth_as_drawn
from crackline.changes.splitting import best_split
from crackline.changes.trails import Trail, View
from crackline.geometry import Mask


class Presence(IntEnum):
    """The first three are those of `View`."""

    OUT_OF_FRAME = 0
    EXCLUDED = 1
    HIDDEN = 2
    OLD_MARK = 3
    """The other picture shows a line here, but it is a joint or a pore that the crack has run into."""
    FAINT = 4
    """The other picture is too blurred, coarse or rough to have shown it."""
    ABSENT = 5
    THERE = 6


_PALEST = 0.55  # of the depth that is expected: how faint a crack that is there may yet be
_INDEPENDENT_PX = 8.0  # of line, over which the noise stays alike
_MOST_ODDS = 3.0  # log odds of one such length, so that no speck decides
_SWITCH_ODDS, _SURE_ODDS = 2.0, 5.0
_SHORTEST_PX = 20.0  # in the pixels that were compared
_LEAST_DARKNESS_PX = 5.0  # depth times length. Lesser marks come and go with the light
_CLOSED_SHARE, _CHANCE_SHARE = 0.6, 0.25
_LEAST_GLOOM = 0.2  # of a pit or a dark stain that would swallow a line
RELIT = 0.2
"""A reading of `relit` beyond which the light has moved."""
SHORT_PX = 150
"""Shorter marks come and go when it does."""
_LEAST_NOISE, _UNLIKE = 0.003, 0.2
_BOLD, _FAR_PALER = 0.25, 1 / 3  # a depth, and a share of one
_LIGHTS_DIFFER, _PATCHES_DIFFER = 0.3, 0.4  # in the log of the grain's contrast


def presence_along(trail: Trail) -> np.ndarray:
    """A `Presence` for each station."""
    readings = trail.readings
    shown = readings.shown
    is_open, is_listed = shown == View.OPEN, readings.partner >= 0
    found = np.where(is_open, Presence.FAINT, shown)
    is_open &= _is_matched(readings)
    own, other = readings.depth.T
    # Where both list the crack shows how the light differs: under a flash, all of it may be pale.
    shared = is_open & is_listed & ~trail.is_bridged & (own > 2 * readings.noise)
    paler = np.percentile(other[shared] / own[shared], 25) if readings.step[shared].sum() > _SHORTEST_PX else 1
    if readings.step[shared].sum() > _SHORTEST_PX:  # the other's line may run on past its tip, or along a joint
        usual = np.median(other[shared] / own[shared])
        is_listed &= ~(shared & (other < _UNLIKE * usual * own) & (own > _SURE_ODDS * readings.noise))
    expected = _PALEST * np.maximum(own, 0) * np.minimum(readings.gain, np.clip(paler, 0, 1))
    is_telling = ~trail.is_bridged & (readings.gloom < np.maximum(own / 2, _LEAST_GLOOM))
    odds = (expected / 2 - other) * expected / (readings.noise + _LEAST_NOISE) ** 2
    odds = np.where(is_listed, -_MOST_ODDS, np.clip(odds, -_MOST_ODDS, _MOST_ODDS) * is_telling)
    odds *= readings.step / _INDEPENDENT_PX
    standing_out = np.clip(other / (readings.noise + _LEAST_NOISE), -_MOST_ODDS, _MOST_ODDS)
    is_by_a_cover = np.convolve(shown == View.HIDDEN, np.ones(3))[1:-1] > 0
    for stretch in (part.start + run for part in trail.branches for run in runs(is_open[part])):
        is_absent = best_split(odds[stretch], _SWITCH_ODDS)
        for run in (stretch[run][~trail.is_bridged[stretch[run]]] for run in runs(is_absent)):
            step = readings.step[run]
            shortest_px = _SHORTEST_PX * (1 + is_by_a_cover[run].any())  # its rim still has the wall's grain beside it
            if odds[run].sum() > _SURE_ODDS and step.sum() >= shortest_px and own[run] @ step >= _LEAST_DARKNESS_PX:
                dark = np.flatnonzero(own[run] >= _UNLIKE * np.median(own[run]))  # a traced line may overrun its tip
                found[run[dark[0] : dark[-1] + 1]] = Presence.ABSENT
        for run in (stretch[run] for run in runs(~is_absent & ~is_listed[stretch])):
            is_a_speck = is_absent.any() and readings.step[run].sum() < _SHORTEST_PX  # such as a pore past the tip
            if standing_out[run].mean() > 1.5 and other[run].mean() > expected[run].mean() / 2 and not is_a_speck:
                found[run] = Presence.THERE
    found[is_listed & (readings.shown >= View.HIDDEN)] = Presence.THERE
    there_px, absent_px = (readings.step[found == each].sum() for each in (Presence.THERE, Presence.ABSENT))
    if there_px < absent_px:
        chance_px = _CHANCE_SHARE * readings.step[is_open].sum()
        found[_old_marks(trail, found == Presence.THERE, chance_px) & ~is_listed] = Presence.OLD_MARK
    if not there_px and absent_px < min(3 * _SHORTEST_PX, _CHANCE_SHARE * readings.step.sum()):
        found[found == Presence.ABSENT] = Presence.FAINT  # a cover's grain may match for a moment
    return _from_tips(trail, _cover_runs_on(trail, found))


def _old_marks(trail: Trail, is_there: Mask, chance_px: float) -> Mask:
    """Of a line that is mostly new. A joint is smooth, and pores are short and few. What is neither is an old crack."""
    step, is_joint, is_short = trail.readings.step, np.zeros_like(is_there), np.zeros_like(is_there)
    for run in (part.start + run for part in trail.branches for run in runs(is_there[part])):
        is_joint[run] = is_as_smooth_as_drawn(trail.points_px[run], trail.widths_px[run[0]])
        is_short[run] = step[run].sum() < 3 * _SHORTEST_PX
    return np.asarray(is_joint | (is_short & (step[is_there & ~is_joint].sum() < chance_px)))


def with_what_is_unsure(trail: Trail, found: np.ndarray) -> Mask:
    """The stations of a crack that the other visit lacks whole.

    A faint stretch is among them if it lies between sure ones, or is about as dark. Else a tip was overrun.
    An old mark is among them only where the crack crosses it.
    """
    is_absent, depths = found == Presence.ABSENT, trail.readings.depth[:, 0]
    is_old, least_depth = found == Presence.OLD_MARK, _FAR_PALER * np.median(depths[is_absent])
    for part in trail.branches:
        for run in (part.start + run for run in runs(is_old[part] | (found[part] == Presence.FAINT))):
            is_between = is_absent[part.start : run[0]].any() and is_absent[run[-1] : part.stop].any()
            is_as_dark = np.median(depths[run] * ~is_old[run]) > least_depth
            is_followed = trail.readings.step[run] @ is_old[run] >= 2 * _SHORTEST_PX
            is_absent[run] = (is_between or is_as_dark) & ~(is_old[run] & is_followed)
    return np.asarray(is_absent)


def _cover_runs_on(trail: Trail, found: np.ndarray) -> np.ndarray:
    """In changed light a cover's rim, or a clear plate, passes for wall. A slight loss next to one is more of it."""
    readings, is_absent, is_hidden = trail.readings, found == Presence.ABSENT, found == Presence.HIDDEN
    is_slight = 0 < readings.step[is_absent].sum() < SHORT_PX and np.median(readings.depth[is_absent, 0]) < _BOLD
    if not (is_slight and is_hidden.any() and readings.relit[is_absent].max() > RELIT):
        return found
    apart_px = cKDTree(trail.points_px[is_hidden]).query(trail.points_px[is_absent])[0] / readings.across_px[is_absent]
    return np.where(is_absent & (apart_px.min() < 2 * _SHORTEST_PX), Presence.HIDDEN, found)


def _is_matched(readings: np.recarray) -> Mask:
    """Not where its own grain is far the stronger. The other picture is still the blurrier there, and may hide it."""
    by_light = np.abs(readings.log_contrast[readings.shown == View.OPEN]).min(initial=_LIGHTS_DIFFER)
    return np.asarray(readings.log_contrast < by_light + _PATCHES_DIFFER)


def _from_tips(trail: Trail, found: np.ndarray) -> np.ndarray:
    """Cracks grow from their tips. A short or patchy gap between stretches that were there is dust or glare.

    Nor have two cracks joined unless the other visit lists them, and none between: a flash pales a crack in parts.
    """
    step, (first, second) = trail.readings.step, trail.neighbours.T
    is_there, depths = found == Presence.THERE, trail.readings.depth[:, 0]
    if (is_absent := found == Presence.ABSENT).any():  # the finder may run on past a tip, along a pale old mark
        is_there &= depths > _FAR_PALER * np.median(depths[is_absent])
    joined = ~is_there[first] & ~is_there[second]
    graph = coo_array((np.ones(joined.sum()), (first[joined], second[joined])), (len(found),) * 2)
    count, parts = connected_components(graph, directed=False)
    is_edge = is_there[first] != is_there[second]
    ends = np.bincount(parts[np.unique(np.where(is_there[first], second, first)[is_edge])], minlength=count)
    absent_px, whole_px = (np.bincount(parts, each, count) for each in (step * (found == Presence.ABSENT), step))
    is_listed = trail.readings.partner >= 0
    is_pale = is_listed & (trail.readings.depth[:, 1] < trail.readings.noise)  # not a joint that it has followed
    has_faded = np.bincount(parts, step * is_pale, count) > _CLOSED_SHARE * whole_px
    has_faded |= ~is_listed.any() & (whole_px < step[is_there].sum())
    is_gap = (ends > 1) & (has_faded | (absent_px < np.maximum(2 * _SHORTEST_PX, _CLOSED_SHARE * whole_px)))
    return np.where(is_gap[parts] & (found == Presence.ABSENT), Presence.FAINT, found)

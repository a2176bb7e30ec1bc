"""Following a plainly dark crack on from where the network lets go of it.

The network is taught to refuse smooth, straight lines, so it drops the stretches where a real crack happens to be one.
"""

import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Floats, Ints, Mask, Pixels, Points, unit
from crackline.skeleton import components

_STEP_PX = 2.0
_LONGEST_PX = 360
_BEHIND_PX, _FAR_BEHIND_PX = 16, 120
_STRAIGHT_ON = np.cos(np.radians(50))
_TURNS = np.exp(1j * np.radians([0, -12, 12, -25, 25, -40, 40]))
_LEAST_CONTRAST = 0.25  # in grey levels, as a share of the surface's; fainter lines are left to the network
_KEPT_CONTRAST = 0.65
_WIDEST_PX = 16
_MOST_TIPS = 2000


def follow_tips(rgb: Pixels, line: Ints, mask: Mask, probability: Pixels) -> None:
    """Extend the tips of `line`, the mask's skeleton, in place.

    A run is kept if it reaches the mask again, or if the dark line ends, before it has gone as far as its piece vouches
    for. One that goes on and on is a joint or a cable.
    """
    if not len(line):
        return
    places, headings, reaches, levels = _strong_tips(rgb, line)
    starts, trails = places.copy(), [places]
    flat = line[:, 1] * mask.shape[1] + line[:, 0]
    _, pieces = components(flat, mask.shape[1])
    own = pieces[np.searchsorted(flat, places.imag * mask.shape[1] + places.real)]
    sureness = np.clip(2 * (_at(probability, places) / 255 - 0.5), 0, 1)
    allowed_px = np.minimum(_LONGEST_PX, sureness * np.bincount(pieces)[own])
    running, finished = np.ones(len(places), bool), np.zeros(len(places), bool)
    steps = np.zeros(len(places), int)
    for step in range(int(_LONGEST_PX / _STEP_PX)):
        if not running.any():
            break
        tried = headings[:, None] * _TURNS
        near, far = (
            _contrast(rgb, places[:, None] + ahead * tried, tried, reaches[:, None]) for ahead in (_STEP_PX, 5)
        )
        best = np.arange(len(places)), (near + far).argmax(axis=1)
        places = places + _STEP_PX * tried[best]
        ended = (near[best] < _KEPT_CONTRAST * levels) | _is_outside(mask, places)
        headings = np.exp(1j * np.angle(headings + 0.6 * tried[best]))
        steps += running & ~ended
        arrived = _at(mask, places) & (step * _STEP_PX > 2 * reaches + 2)
        finished |= running & (ended | arrived)
        running &= ~(ended | arrived) & (step * _STEP_PX < allowed_px)
        trails.append(places)
    brush = np.add.outer(np.arange(-1, 2), 1j * np.arange(-1, 2)).ravel()
    for index in np.flatnonzero(finished & (steps > 3)):
        pixels = _indices(mask, np.array([trail[index] for trail in trails[: steps[index] + 1]])[:, None] + brush)
        mask[pixels] = True
        probability[pixels] = np.maximum(probability[pixels], _at(probability, starts[index]))


def _strong_tips(rgb: Pixels, line: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Place and heading as complex numbers, the distance to the surface beside, and contrast, of each dark tip."""
    tree = cKDTree(line, balanced_tree=False)
    tips: Points = line[tree.query_ball_point(line, 1.5, return_length=True) == 2][:_MOST_TIPS]
    rows = []
    for tip, nearby in zip(tips, tree.query_ball_point(tips, _BEHIND_PX), strict=True):
        behind = line[nearby]
        heading = complex(*unit(tip - behind.mean(axis=0)))
        # Where a crack ends at a joint, its mask turns a little way into the joint.
        course = unit(tip - line[tree.query_ball_point(tip, _FAR_BEHIND_PX)].mean(axis=0))
        if course @ (heading.real, heading.imag) < _STRAIGHT_ON:
            continue
        reaches = np.array([3, 5, _WIDEST_PX / 2 + 2])
        levels = np.median(_contrast(rgb, (behind @ (1, 1j))[:, None], np.array(heading), reaches), axis=0)
        choice = np.argmax(levels >= 0.85 * levels.max())
        if levels[choice] >= _LEAST_CONTRAST:
            rows.append((complex(*tip), heading, reaches[choice], levels[choice]))
    table = np.array(rows, complex).reshape(-1, 4)
    return table[:, 0], table[:, 1], table[:, 2].real, table[:, 3].real


def _contrast(rgb: Pixels, places: Floats, headings: Floats, reaches: Floats) -> Floats:
    """How much darker each place is than the darker of its two sides."""
    green, aside = rgb[..., 1], 1j * headings
    sides = np.minimum(_at(green, places + reaches * aside), _at(green, places - reaches * aside))
    middle = np.minimum(_at(green, places + 0.4 * aside), _at(green, places - 0.4 * aside))
    return np.asarray(1 - (middle + 4.0) / (sides + 4.0))


def _is_outside(plane: Pixels, places: Floats) -> Mask:
    beyond = np.abs(np.array([places.imag, places.real]).T + 0.5 - np.array(plane.shape) / 2)
    return np.asarray((beyond > np.array(plane.shape) / 2).any(axis=1))


def _indices(plane: Pixels, places: Floats) -> tuple[Ints, Ints]:
    rows, columns = (
        np.clip(np.rint(part), 0, side - 1).astype(int)
        for part, side in zip((places.imag, places.real), plane.shape, strict=True)
    )
    return rows, columns


def _at(plane: Pixels, places: Floats) -> Pixels:
    return np.asarray(plane[_indices(plane, places)])

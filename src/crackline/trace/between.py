"""What the photo shows between two tips: something in front, glare, a faint line, or sound surface."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from crackline.branches import runs
from crackline.geometry import Floats, Points, unit
from crackline.io.photos import Photo
from crackline.tiling import Window, corner_of, grown
from crackline.trace.graph import RADIUS

SIGNS = 11
_BEHIND_ROWS, _MOST_ROWS, _LANE = 28, 96, 21
_OTHER_TONE = 0.15  # as the logarithm of a ratio of grey levels
_CLIPPED = 8, 250
_LEAST_RELIEF = 0.12  # a step in those logarithms, beyond twice the surface's own


@dataclass(frozen=True)
class Surroundings:
    size_px: tuple[int, int]
    read: Callable[[Window], Photo | None]
    """None for a window that cannot be read."""
    doubtful: Points = field(default_factory=lambda: np.empty((0, 2)))
    """The skeleton of the finder's candidates."""
    is_given: bool = False
    """The mask is a person's, who left a line out on purpose if it is there to be seen."""


def signs_between(around: Surroundings, start: Floats, end: Floats) -> Floats:
    """`SIGNS` figures for the way between two rows of paths. NaN if it leaves the surface."""
    distance = float(np.linalg.norm((end - start)[:RADIUS]))
    pitch = max(1, distance / _MOST_ROWS, (start[RADIUS] + end[RADIUS]) / 6)
    strip = _strip(around, start[:RADIUS], end[:RADIUS], pitch, max(2, round(distance / pitch)))
    if strip is None:
        return np.full(SIGNS, np.nan)
    logs, gap = np.log(strip + 12), slice(_BEHIND_ROWS, -_BEHIND_ROWS)
    tones = np.median(logs[:, _LANE : 2 * _LANE], axis=1)
    surfaces = np.array([np.median(tones[:20], axis=0), np.median(tones[-20:], axis=0)])
    otherness = np.abs(tones - np.clip(tones, surfaces.min(axis=0), surfaces.max(axis=0))).max(axis=1)[gap]
    levels = np.exp(tones[gap].mean(axis=1)) - 12
    is_clipped = (levels < _CLIPPED[0]) | (levels > _CLIPPED[1])
    # A plate may be as grey as the wall, but it has an edge at each tip.
    steps = np.abs(tones[3:] - tones[:-3]).max(axis=1)
    edges = [each[_BEHIND_ROWS - 6 : _BEHIND_ROWS + 10].max() for each in (steps, steps[::-1])]
    grey = cv2.blur(logs.mean(axis=2), (1, 3))
    darkness = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((1, 9), np.uint8))
    left, middle, right = _darkest_paths(darkness[gap]) * (not around.is_given)
    is_wall_toned = (otherness < _OTHER_TONE) & ~is_clipped
    # A tell-tale or a bracket may have the wall's tone all the way, but it bears outlines and print.
    relief = cv2.morphologyEx(grey + darkness, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    along_way = np.quantile(relief[gap, _LANE // 2 : -_LANE // 2], 0.9, axis=1)
    flanks = np.delete(np.delete(relief, gap, axis=0), np.s_[_LANE : 2 * _LANE], axis=1)
    usual = float(np.median(np.quantile(flanks, 0.9, axis=1)))
    is_busy = along_way > 2 * usual + _LEAST_RELIEF
    return np.array(
        [
            np.log1p(distance * is_wall_toned.mean()),
            np.log1p(distance * max(map(len, runs(is_wall_toned & ~is_busy)), default=0) / len(is_busy)),
            is_busy.mean(),
            np.log(np.quantile(along_way, 0.75) + 0.02),
            np.log(usual + 0.02),
            np.mean(otherness >= _OTHER_TONE),
            is_clipped.mean(),
            min(1, otherness.max()),
            min(0.5, *edges),
            np.clip(middle - (left + right) / 2, -0.1, 0.2),
            np.clip(np.log((middle + 0.01) / ((left + right) / 2 + 0.01)), -1, 1.5),
        ]
    )


def _strip(around: Surroundings, start: Floats, end: Floats, pitch: float, rows: int) -> Floats | None:
    """Three lanes, with the way from start to end running down the middle one."""
    down, across = (end - start) / rows, pitch * unit(end - start)[::-1] * (-1, 1)
    size = 3 * _LANE, rows + 1 + 2 * _BEHIND_ROWS
    origin = start - _BEHIND_ROWS * down - (size[0] // 2) * across
    corners = origin + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * size @ np.array([across, down])
    (left, top), (right, bottom) = corners.min(axis=0).astype(int).tolist(), corners.max(axis=0).astype(int).tolist()
    window = grown((slice(top, bottom), slice(left, right)), 2, around.size_px)
    if (photo := around.read(window)) is None:
        return None
    x, y = (np.linspace(start, end, rows + 1) - corner_of(window)).round().astype(int).T
    if photo.surface is not None and not photo.surface[y, x].all():
        return None
    rgb = cv2.blur(photo.rgb, (int(pitch) | 1,) * 2)
    placing = np.column_stack([across, down, origin - corner_of(window)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(rgb, placing, size, flags=flags, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)


def _darkest_paths(darkness: Floats) -> Floats:
    """The mean along the darkest way down each lane. Any texture has one, so the outer lanes say what is usual."""
    best: Floats = np.zeros((3, _LANE), np.float32)
    for row in darkness.reshape(-1, 3, _LANE):
        best = cv2.dilate(best, np.ones((1, 3), np.uint8)) + row
    return np.asarray(best.max(axis=1) / len(darkness))

"""Dark lines that are new or wider in the later of two aligned pictures.

Joints, stains and rough concrete hide a crack from the finder. They are in both pictures, and so not in their ratio.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from crackline.branches import runs
from crackline.changes.patches import Side
from crackline.changes.profiles import log_contrast, read_along
from crackline.changes.smoothness import is_as_smooth_as_drawn
from crackline.changes.trails import View
from crackline.find.protocol import Finder
from crackline.geometry import Floats, Mask, Pixels, Points, median
from crackline.io.photos import Photo
from crackline.trace.networks import Skeleton, trace_skeleton

_PLAIN_LEVEL, _MOST_CONTRAST, _BROAD_PX = 150, 0.3, 61
_OFF_PX, _LEAST_DEPTH, _LEAST_TIMES, _LEAST_TIP_PX, _LEAST_ALONE_PX = 5, 0.04, 4, 18, 60
_LEAST_TAKEN, _DETAIL_PX = 0.025, (9, 41)
_NEW_SHARE, _NEW_PX, _CLEAR_TIMES = 0.5, 20, 3
_WIDEST_PX, _WIDER = 25, 1.12
_SPANNED = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17))


def may_hold_a_line(later: Pixels, earlier: Pixels, is_searched: Mask, is_by_a_crack: Mask) -> bool:
    """A quick look at two grey pictures that are aligned to a few pixels, which spares most patches a close one."""
    now, then = (np.log(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1) + 8) for grey in (later, earlier))
    change = now - then
    usual = _broadly(change, is_searched)
    least = max(_LEAST_DEPTH, _LEAST_TIMES * median(np.abs(change - usual)[is_searched][::7]))
    depths = -_lines_alone(now)
    gained = cv2.erode(then, np.ones((_OFF_PX,) * 2, np.uint8)) + usual - now
    is_darker = np.minimum(depths, gained) > least
    if _has_a_long_mark(is_darker & is_searched, is_by_a_crack):
        return True
    # A line that has only widened takes more light in all, which a small shift does not alter.
    mine, theirs = (_coarse_detail(each, is_searched) for each in (now, then))
    strengths = [median(np.abs(each[is_searched][::7])) + 1e-4 for each in (mine, theirs)]
    taken = _bounded_contrast(np.log(strengths[0] / strengths[1])) * theirs - mine
    least_taken = max(_LEAST_TAKEN, _LEAST_TIMES * median(np.abs(taken[is_searched][::7])))
    is_wider = (taken > least_taken) & (depths > np.maximum(least, 2 * taken))
    return _has_a_long_mark(is_wider & is_searched, np.zeros_like(is_wider))


def new_lines(later: Side, earlier: Side, is_listed: Mask, finder: Finder) -> Iterator[tuple[Points, float]]:
    """Each with its width, in the patch's pixels. The finder says which look like cracks."""
    is_shown = later.is_in_frame & earlier.is_in_frame
    for side in (later, earlier):
        is_shown &= True if side.photo.surface is None else side.photo.surface
    if not is_shown.any():
        return
    change = later.log_grey - _bounded_contrast(log_contrast(later, earlier)) * earlier.log_grey
    change = (change - _broadly(change, is_shown)) * is_shown
    lines = _lines_alone(later.log_grey)
    # A crack that has widened leaves its two edges. It is made whole, as far as the later picture is dark between them.
    spanned = cv2.morphologyEx(cv2.blur(change, (3, 3)), cv2.MORPH_OPEN, _SPANNED)
    change = np.minimum(change, np.maximum(spanned, lines))
    # Listed cracks are left in, since a grown tip by itself is only a dash.
    change += cv2.blur(is_listed.astype(np.float32), (5, 5)) * (lines - change)
    grey = cv2.convertScaleAbs(_PLAIN_LEVEL * np.exp(change))
    mask = finder.find(Photo(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), surface=is_shown)).mask
    # Its edges are still darker than its middle, which leaves holes in the mask.
    mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)).view(bool)
    for line in (line for network in trace_skeleton(Skeleton.of(mask)) for line in network):
        yield line.points, 2 * median(line.radii_px)


def has_plainly_grown(later: Side, earlier: Side, line: Points, width_px: float) -> bool:
    """Whether most of it, or a long stretch, is dark now and was not, or most is wider. It is judged in full later."""
    readings = read_along(later, earlier, line, width_px)
    own, other = readings.depth.T
    is_new = (readings.shown >= View.HIDDEN) & (own > 2 * other) & (own > _CLEAR_TIMES * readings.noise)
    if is_new.mean() > _NEW_SHARE and is_as_smooth_as_drawn(line, width_px):
        return False
    is_wider = readings.is_plain & (readings.width[:, 0] > _WIDER * readings.width[:, 1])
    return bool((is_new | is_wider).mean() > _NEW_SHARE or max(map(len, runs(is_new)), default=0) >= _NEW_PX)


def _has_a_long_mark(is_marked: Mask, is_by_a_crack: Mask) -> bool:
    count, marks, stats, _ = cv2.connectedComponentsWithStats(is_marked.view(np.uint8))
    least_px = np.where(np.bincount(marks[is_by_a_crack], minlength=count), _LEAST_TIP_PX, _LEAST_ALONE_PX)
    return bool((np.hypot(*stats[:, 2:4].T) >= least_px)[1:].any())


def _bounded_contrast(log_ratio: float) -> float:
    return float(np.exp(np.clip(log_ratio, -_MOST_CONTRAST, _MOST_CONTRAST)))


def _coarse_detail(log_grey: Floats, is_searched: Mask) -> Floats:
    weights = is_searched.astype(np.float32)
    near, far = (cv2.blur(log_grey * weights, (px, px)) / (cv2.blur(weights, (px, px)) + 1e-6) for px in _DETAIL_PX)
    return np.asarray(near - far)


def _lines_alone(log_grey: Floats) -> Floats:
    beside = cv2.morphologyEx(cv2.blur(log_grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((_WIDEST_PX,) * 2, np.uint8))
    darker = log_grey - beside
    return np.asarray(np.minimum(darker - median(darker[::5, ::5].ravel()), 0))


def _broadly(change: Floats, is_shown: Mask) -> Floats:
    """What the light has changed: a median, which no line shifts."""
    middle = median(change[is_shown][::7])
    levels = np.clip(128 + 100 * (change - middle) * is_shown, 0, 255).astype(np.uint8)[::4, ::4]
    broad = cv2.medianBlur(np.ascontiguousarray(levels), _BROAD_PX // 4).astype(np.float32)
    return np.asarray(middle + (cv2.resize(cv2.blur(broad, (5, 5)), change.shape[::-1]) - 128) / 100)

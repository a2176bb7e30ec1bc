"""Dark lines that only the later of two aligned pictures has.

Joints, stains and rough concrete hide a crack from the finder. They are in both pictures, and so not in their ratio.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from crackline.branches import runs
from crackline.changes.patches import Side
from crackline.changes.profiles import log_contrast, read_along
from crackline.changes.trails import View
from crackline.find.protocol import Finder
from crackline.geometry import Floats, Mask, Pixels, Points, median
from crackline.io.photos import Photo
from crackline.trace.networks import Skeleton, trace_skeleton

_PLAIN_LEVEL, _MOST_CONTRAST, _BROAD_PX = 150, 0.3, 61
_OFF_PX, _LEAST_DEPTH, _LEAST_TIMES, _LEAST_TIP_PX, _LEAST_ALONE_PX = 5, 0.04, 4, 18, 60
_NEW_SHARE, _NEW_PX, _CLEAR_TIMES = 0.5, 20, 3
_WIDEST_PX = 25


def may_hold_a_line(later: Pixels, earlier: Pixels, is_searched: Mask, is_by_a_crack: Mask) -> bool:
    """A quick look at two grey pictures that are aligned to a few pixels, which spares most patches a close one."""
    now, then = (np.log(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1) + 8) for grey in (later, earlier))
    change = now - then
    usual = _broadly(change, is_searched)
    least = max(_LEAST_DEPTH, _LEAST_TIMES * median(np.abs(change - usual)[is_searched][::7]))
    depths = -_lines_alone(now)
    gained = cv2.erode(then, np.ones((_OFF_PX,) * 2, np.uint8)) + usual - now
    is_darker = np.minimum(depths, gained) > least
    count, marks, stats, _ = cv2.connectedComponentsWithStats((is_darker & is_searched).view(np.uint8))
    least_px = np.where(np.bincount(marks[is_by_a_crack], minlength=count), _LEAST_TIP_PX, _LEAST_ALONE_PX)
    return bool((np.hypot(*stats[:, 2:4].T) >= least_px)[1:].any())


def new_lines(later: Side, earlier: Side, is_listed: Mask, finder: Finder) -> Iterator[tuple[Points, float]]:
    """Each with its width, in the patch's pixels. The finder says which look like cracks."""
    is_shown = later.is_in_frame & earlier.is_in_frame
    for side in (later, earlier):
        is_shown &= True if side.photo.surface is None else side.photo.surface
    if not is_shown.any():
        return
    contrast = np.exp(np.clip(log_contrast(later, earlier), -_MOST_CONTRAST, _MOST_CONTRAST))
    change = later.log_grey - contrast * earlier.log_grey
    change -= _broadly(change, is_shown)
    # Listed cracks are left in, since a grown tip by itself is only a dash.
    change += cv2.blur(is_listed.astype(np.float32), (5, 5)) * (_lines_alone(later.log_grey) - change)
    grey = cv2.convertScaleAbs(_PLAIN_LEVEL * np.exp(change))
    mask = finder.find(Photo(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), surface=is_shown)).mask
    for line in (line for network in trace_skeleton(Skeleton.of(mask)) for line in network):
        yield line.points, 2 * median(line.radii_px)


def is_plainly_new(later: Side, earlier: Side, line: Points, width_px: float) -> bool:
    """Whether most of it, or a long stretch, is dark now and was not. Whether it was in view is judged later."""
    readings = read_along(later, earlier, line, width_px)
    own, other = readings.depth.T
    is_new = (readings.shown >= View.HIDDEN) & (own > 2 * other) & (own > _CLEAR_TIMES * readings.noise)
    return bool(is_new.mean() > _NEW_SHARE or max(map(len, runs(is_new)), default=0) >= _NEW_PX)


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

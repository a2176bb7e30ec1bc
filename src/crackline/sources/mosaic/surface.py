"""What is surface in a window, and what a mask beside the mosaic marks there, wherever the window's edges fall."""

from enum import Enum, auto
from pathlib import Path

import cv2
import numpy as np

from crackline.geometry import Mask, Pixels
from crackline.io.masks import crack_pixels
from crackline.io.mosaic import Mosaic
from crackline.io.photos import Photo
from crackline.tiling import grid

_FRINGE_PX = 2  # resampling and JPEG darken the pixels beside no-data
_SPECK_PIXELS = 64
_WIDEST_CORE_PX = 49
_SLOPE_PX = 6
_MOST_CRACK_PAINT = 0.4


def trusted(rgb: Pixels, valid: Mask, is_by_value: bool) -> Mask:
    """The surface. Where black means no data, a crack's blackest pixels are still surface."""
    lacking = (~valid).view(np.uint8)
    if is_by_value and valid.any():
        lacking &= ~(_specks(lacking) | _crack_cores(rgb, lacking))
    return np.asarray(cv2.dilate(lacking, _square(2 * _FRINGE_PX + 1)) == 0)


def _square(side_px: int) -> Pixels:
    return np.ones((side_px, side_px), np.uint8)


def _specks(lacking: Pixels) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(lacking)
    return np.asarray((stats[:, cv2.CC_STAT_AREA] <= _SPECK_PIXELS)[labels.astype(np.int32, copy=False)])


def _crack_cores(rgb: Pixels, lacking: Pixels) -> Mask:
    """Narrow places that the picture fades into. A gap in the data is cut out of it, with no slope."""
    narrow = cv2.morphologyEx(lacking, cv2.MORPH_TOPHAT, _square(_WIDEST_CORE_PX))
    if not narrow.any():
        return np.asarray(narrow > 0)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    beside = cv2.dilate(grey, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    is_rim = (narrow > 0) & (beside > 0)
    count, labels = cv2.connectedComponents(narrow)
    near, far = (
        np.bincount(labels[is_rim], levels[is_rim], count)
        for levels in (beside, cv2.dilate(grey, _square(2 * _SLOPE_PX + 1)))
    )
    return np.asarray((near < far / 2)[labels.astype(np.int32, copy=False)])


class Marking(Enum):
    """How a mask marks. One window cannot tell: it may be all paint, or nearly all no-data."""

    BY_COLOUR = auto()
    BY_OPACITY = auto()
    BY_VALUE = auto()
    """As a GIS saves it: anything but 0 and no-data."""


def marking_of(mask: Mosaic, *, is_of_cracks: bool) -> Marking:
    if not mask.may_lack_data:
        return Marking.BY_COLOUR
    windows = (mask.read(tile.core) for tile in grid(mask.size, 2048, 0).values())
    if mask.marks_no_data_by_value:
        return Marking.BY_VALUE if any(_valued(window).any() for window in windows) else Marking.BY_COLOUR
    share = sum(np.count_nonzero(_opaque(window)) for window in windows) / np.prod(mask.size)
    return Marking.BY_OPACITY if share < (_MOST_CRACK_PAINT if is_of_cracks else 1) else Marking.BY_COLOUR


def _opaque(window: Photo) -> Mask:
    return np.ones(window.rgb.shape[:2], bool) if window.surface is None else window.surface


def _brightness(window: Photo) -> Pixels:
    return np.asarray(np.maximum.reduce(window.rgb.transpose(2, 0, 1)))


def _valued(window: Photo) -> Mask:
    return np.asarray(_opaque(window) & (_brightness(window) > 0))


def marked_to_ignore(window: Photo, marking: Marking) -> Mask:
    if marking is Marking.BY_COLOUR:
        brightness = _brightness(window)
        return np.asarray(brightness > brightness.max() // 2)
    return _opaque(window) if marking is Marking.BY_OPACITY else _valued(window)


def marked_as_cracks(window: Photo, marking: Marking, path: Path) -> Mask:
    if marking is Marking.BY_OPACITY:
        return _opaque(window)
    return crack_pixels(
        Photo(window.rgb * _opaque(window)[..., None] if marking is Marking.BY_VALUE else window.rgb), path
    )

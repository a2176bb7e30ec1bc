"""Looking again, turned and shifted, wherever the network is in doubt.

A faint line can come and go with the way the picture is held. The mean of several views does so far less.
"""

from collections.abc import Callable

import cv2
import numpy as np

from crackline.find.pyramid import Maps
from crackline.find.views import View
from crackline.geometry import Pixels
from crackline.tiling import Window

_VIEWS = (View(True, True, False, 7, 9), View(False, False, True, 3, 12), View(True, True, True, 10, 5))
_SUSPECT, _SURE = 60, 215  # of *near*, out of 255
_CELL_PX = 32
_SKIRT_PX = 9  # a sure line fades through every level on its way out
_LEAST_DOUBT_PX = 24
_MARGIN_PX = 32


def look_again(rgb: Pixels, maps: Maps, core: Window, segment: Callable[[Pixels], Maps]) -> None:
    """Within `core`, replace the doubtful parts of `maps` with the mean of four views, in place."""
    for box in _doubtful_boxes(maps[0][core]):
        rows, columns = (
            slice(c.start + b.start, min(c.stop, c.start + b.stop)) for c, b in zip(core, box, strict=True)
        )
        top, left = max(0, rows.start - _MARGIN_PX), max(0, columns.start - _MARGIN_PX)
        window = rgb[top : rows.stop + _MARGIN_PX, left : columns.stop + _MARGIN_PX]
        inner = slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)
        views = [[view.undone(plane) for plane in segment(view.applied(window))] for view in _VIEWS]
        for plane, others in zip(maps, zip(*views, strict=True), strict=True):
            plane[rows, columns] = np.rint(np.mean([plane[rows, columns], *(other[inner] for other in others)], axis=0))


def _doubtful_boxes(near: Pixels) -> list[Window]:
    suspect = near > _SUSPECT
    if not suspect.any():
        return []
    beside_sure = cv2.dilate((near > _SURE).view(np.uint8), np.ones((_SKIRT_PX, _SKIRT_PX), np.uint8)).view(bool)
    y, x = np.nonzero(suspect & ~beside_sure)
    counts = np.zeros((near.shape[0] // _CELL_PX + 1, near.shape[1] // _CELL_PX + 1), int)
    np.add.at(counts, (y // _CELL_PX, x // _CELL_PX), 1)
    cells = cv2.dilate((counts >= _LEAST_DOUBT_PX).view(np.uint8), np.ones((3, 3), np.uint8))
    while True:  # boxes that overlap become one
        boxes = cv2.connectedComponentsWithStats(cells, connectivity=4)[2][1:, :4]
        before = cells.sum()
        for left, top, width, height in boxes:
            cells[top : top + height, left : left + width] = 1
        if cells.sum() == before:
            return [(slice(y, y + down), slice(x, x + across)) for x, y, across, down in boxes * _CELL_PX]

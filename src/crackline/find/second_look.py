"""Looking again, turned and shifted, wherever the network is in doubt.

A faint line can come and go with the way the picture is held. The mean of several views does so far less.
"""

import cv2
import numpy as np

from crackline.find.decide import Level
from crackline.find.protocol import Segment
from crackline.find.views import View
from crackline.geometry import Mask, Pixels
from crackline.tiling import Tile, Window, grown, in_parallel, tiles

_VIEWS = (View(True, True, False, 7, 9), View(False, False, True, 3, 12), View(True, True, True, 10, 5))
_SUSPECT, _SURE = 60, 215  # of *near*, out of 255
_CERTAIN = 0.95 * 255  # of a verdict
_CELL_PX, _TILE_PX = 32, 1024
_SKIRT_PX = 9  # a sure line fades through every level on its way out
_LEAST_DOUBT_PX = 24
_MARGIN_PX = 32


def look_again(level: Level, segment: Segment, verdicts: Pixels | None = None) -> None:
    """Replace the doubtful parts of the level's maps with the mean of four views, in place.

    With `verdicts`, as in `Decided.probability`, only on lines that are neither ruled out nor certain.
    """
    size = level.near.shape[1], level.near.shape[0]

    def look(tile: Tile) -> None:
        maps = level.near[tile.core], level.body[tile.core]
        suspect = maps[0] > _SUSPECT
        if verdicts is not None:
            suspect &= (verdicts[tile.core] > 0) & (verdicts[tile.core] < _CERTAIN)
        for box in _doubtful_boxes(maps[0], suspect):
            rows, columns = (
                slice(c.start + b.start, min(c.stop, c.start + b.stop)) for c, b in zip(tile.core, box, strict=True)
            )
            part = Tile((rows, columns), grown((rows, columns), _MARGIN_PX, size))
            views = [[view.undone(plane) for plane in segment(view.applied(level.rgb[part.window]))] for view in _VIEWS]
            for plane, others in zip(maps, zip(*views, strict=True), strict=True):
                plane[box] = np.rint(np.mean([plane[box], *(other[part.core_in_window] for other in others)], axis=0))

    in_parallel(look, tiles(size, _TILE_PX, 0, _CELL_PX))


def _doubtful_boxes(near: Pixels, suspect: Mask) -> list[Window]:
    if not suspect.any():
        return []
    beside_sure = cv2.dilate((near > _SURE).view(np.uint8), np.ones((_SKIRT_PX, _SKIRT_PX), np.uint8)).view(bool)
    y, x = np.divmod(np.flatnonzero(suspect & ~beside_sure), near.shape[1])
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

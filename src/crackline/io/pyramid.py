"""A mosaic's picture as JPEG tiles, LEVEL/COLUMN_ROW.jpg. Level 0 is full size, and each next one half as large."""

from collections.abc import Iterator
from itertools import product
from math import ceil
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.geometry import Pixels
from crackline.tiling import grid

TILE_PX = 512
BLANK = 235
"""The grey beyond the picture's edge, and where it has no data or could not be read."""


def level_within(size_px: tuple[int, int], longest_px: int) -> int:
    """The finest level at which the picture fits.

    >>> level_within((512, 100), 512), level_within((513, 100), 512), level_within((100, 4096), 512)
    (0, 1, 3)
    """
    return (ceil(max(size_px) / longest_px) - 1).bit_length()


def size_at(size_px: tuple[int, int], level: int) -> tuple[int, int]:
    return ceil(size_px[0] / 2**level), ceil(size_px[1] / 2**level)


def tile_name(level: int, column: int, row: int) -> str:
    return f"{level}/{column}_{row}.jpg"


def tile_names(size_px: tuple[int, int], level: int) -> list[str]:
    return [tile_name(level, *cell) for cell in grid(size_at(size_px, level), TILE_PX, 0)]


def window_tiles(rgb: Pixels, corner_px: tuple[int, int], levels: int) -> Iterator[tuple[str, bytes]]:
    """Names and contents of the first levels' tiles, for a window whose corner is on a tile's corner in all of them."""
    for level in range(levels):
        rgb = _halved(rgb) if level else rgb
        first_column, first_row = ((place >> level) // TILE_PX for place in corner_px)
        for (column, row), tile in grid(rgb.shape[1::-1], TILE_PX, 0).items():
            yield tile_name(level, first_column + column, first_row + row), _padded(rgb[tile.core])


def merged_tiles(folder: Path, size_px: tuple[int, int], level: int) -> Iterator[tuple[str, bytes]]:
    """A level's tiles, each from the four below it."""
    for (column, row), tile in grid(size_at(size_px, level - 1), 2 * TILE_PX, 0).items():
        rows, columns = tile.core
        below = read_region(folder, (columns.start, rows.start, columns.stop, rows.stop), level - 1)
        yield tile_name(level, column, row), _padded(_halved(below))


def blank_tile() -> bytes:
    return _padded(np.full((1, 1, 3), BLANK, np.uint8))


def read_region(folder: Path, box: tuple[int, int, int, int], level: int = 0, behind: Pixels | None = None) -> Pixels:
    """RGB of (left, top, right, bottom), in that level's pixels. Where there is no tile, `behind` or blank."""
    left, top, right, bottom = box
    region = np.full((bottom - top, right - left, 3), BLANK, np.uint8) if behind is None else behind
    for row, column in product(*(range(a // TILE_PX, ceil(b / TILE_PX)) for a, b in ((top, bottom), (left, right)))):
        if (file := folder / tile_name(level, column, row)).exists():
            content = np.fromfile(file, np.uint8)
            if not content.size or (tile := cv2.imdecode(content, cv2.IMREAD_COLOR_RGB)) is None:
                raise InputError(file, "the tile is damaged")
            x, y = column * TILE_PX - left, row * TILE_PX - top
            shared = region[max(0, y) : y + TILE_PX, max(0, x) : x + TILE_PX]
            shared[:] = tile[max(0, -y) :, max(0, -x) :][: shared.shape[0], : shared.shape[1]]
    return region


def within(picture: Pixels, longest_px: float) -> Pixels:
    """Shrunk to fit, if it does not."""
    factor = min(1, longest_px / max(picture.shape[:2]))
    size = [max(1, round(side * factor)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _halved(rgb: Pixels) -> Pixels:
    if any(odd := [side % 2 for side in rgb.shape[:2]]):
        rgb = cv2.copyMakeBorder(rgb, 0, odd[0], 0, odd[1], cv2.BORDER_REPLICATE)
    return cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _padded(rgb: Pixels) -> bytes:
    below, beside = (TILE_PX - side for side in rgb.shape[:2])
    return jpeg(cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(BLANK,) * 3), 82)


def jpeg(rgb: Pixels, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

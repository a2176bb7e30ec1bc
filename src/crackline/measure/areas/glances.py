"""A finder of areas takes in one photo at a glance, so a larger picture is shown to it in views of a photo's size."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import prod

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.find.protocol import AreaFinder, FoundAreas
from crackline.io.photos import Photo
from crackline.measure.areas.outlines import moved, outlined
from crackline.results import Area
from crackline.tiling import Tile, Window, corner_of, grid, tiles, whole

_MARGIN_SHARE = 0.15
_LEAST_SHARE = 1e-4
_LONGEST_ASPECT = 1.5
_KEPT_PX = 1024  # a view keeps at least this many across
_BLOCK_PX = 2048


@dataclass(frozen=True)
class Glances:
    size_px: tuple[int, int]
    photo_px: float
    """How far across one photo would reach."""

    @property
    def _side_px(self) -> float:
        return min(self.photo_px, max(self.size_px), _LONGEST_ASPECT * min(self.size_px))

    @property
    def least_px(self) -> float:
        """A smaller patch is under what a glance can resolve."""
        return _LEAST_SHARE * prod(min(self._side_px, side) for side in self.size_px)

    @property
    def _is_one(self) -> bool:
        return max(self.size_px) <= (1 + 2 * _MARGIN_SHARE) * self._side_px

    @property
    def _shrink(self) -> int:
        return 1 if self._is_one and max(self.size_px) <= 8 * _KEPT_PX else max(1, int(self._side_px / _KEPT_PX))

    @property
    def views(self) -> list[Tile]:
        if self._is_one:
            return [Tile(whole(self.size_px), whole(self.size_px))]
        margin_px = self._shrink * max(1, round(_MARGIN_SHARE * self._side_px / self._shrink))
        return tiles(self.size_px, max(16, round(self._side_px) - 2 * margin_px), margin_px, self._shrink)

    def pieces(self, finder: AreaFinder, read: Callable[[Window], Photo], view: Tile) -> list[Area]:
        """What lies in the view's core, in the picture's pixels."""
        shrink = self._shrink
        photo = _shrunk(read, view.window, shrink)
        if photo.surface is not None and not photo.surface.any():
            return []
        found, core = finder.find(photo), _divided(view.core_in_window, shrink)
        in_core, corner = FoundAreas(found.labels[core], found.probability[core]), corner_of(view.core)
        far_corner = np.subtract(self.size_px, 0.5)
        return [
            moved(piece, lambda points: np.minimum((points + 0.5) * shrink - 0.5 + corner, far_corner))
            for piece in outlined(in_core, finder.kinds)
        ]


def _divided(window: Window, shrink: int) -> Window:
    rows, columns = (slice(span.start // shrink, -(-span.stop // shrink)) for span in window)
    return rows, columns


def _shrunk(read: Callable[[Window], Photo], window: Window, shrink: int) -> Photo:
    """Block by block, since the window may be too large to hold. What cannot be read is not surface."""
    (left, top), size = corner_of(window).tolist(), (window[1].stop - window[1].start, window[0].stop - window[0].start)
    if shrink == 1:
        with suppress(InputError):
            return read(window)
    shape = [span.stop for span in _divided(whole(size), shrink)]
    rgb, surface = np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool)
    for block in grid(size, shrink * max(1, _BLOCK_PX // shrink), 0).values():
        (rows, columns), small = block.core, _divided(block.core, shrink)
        with suppress(InputError):  # the search for cracks reports it
            part = read((slice(top + rows.start, top + rows.stop), slice(left + columns.start, left + columns.stop)))
            small_size = surface[small].shape[::-1]
            rgb[small] = cv2.resize(part.rgb, small_size, interpolation=cv2.INTER_AREA)
            surface[small] = part.surface is None or cv2.resize(part.surface.view(np.uint8), small_size) > 0
    return Photo(rgb, None if surface.all() else surface)

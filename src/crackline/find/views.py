"""Ways to hold a picture before the network: flipped, transposed and shifted, all without loss."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Pixels

_GRID_PX = 64  # the network's stride, in the view that is shrunk four times
_SURROUNDINGS_PX = 12
_BAND_PX = 256
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


@dataclass(frozen=True)
class View:
    """The steps come in the order of the fields."""

    flips_x: bool = False
    flips_y: bool = False
    is_transposed: bool = False
    right_px: int = 0
    down_px: int = 0

    def applied(self, plane: Pixels) -> Pixels:
        turned = _transposed(self._flipped(plane)) if self.is_transposed else self._flipped(plane)
        # A mirrored margin would bend a joint that meets the edge, and a bent joint passes for a crack.
        return cv2.copyMakeBorder(turned, self.down_px, 0, self.right_px, 0, cv2.BORDER_REPLICATE)

    def undone(self, plane: Pixels) -> Pixels:
        inner = plane[self.down_px :, self.right_px :]
        return np.ascontiguousarray(self._flipped(_transposed(inner) if self.is_transposed else inner))

    def _flipped(self, plane: Pixels) -> Pixels:
        code = _FLIP_CODES.get((self.flips_x, self.flips_y))
        return plane if code is None else cv2.flip(plane, code)


def _transposed(plane: Pixels) -> Pixels:
    """In bands that stay in the cache, which is twice as fast."""
    turned = np.empty_like(plane.swapaxes(0, 1), order="C")
    for top in range(0, len(plane), _BAND_PX):
        cv2.transpose(plane[top : top + _BAND_PX], turned[:, top : top + _BAND_PX])
    return turned


def own_view(rgb: Pixels) -> View:
    """The view that a picture's content settles: the same pixels meet the same weights however it was turned or cut.

    Its boldest dark speck goes on a corner of the network's grid, with the brighter side of its surroundings to the
    right, and somewhat down.

    >>> picture = np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)
    >>> turned = np.ascontiguousarray(np.rot90(picture))
    >>> np.array_equal(own_view(picture).applied(picture), own_view(turned).applied(turned))
    True
    """
    reach, green = _SURROUNDINGS_PX, cv2.extractChannel(rgb, 1)
    if min(green.shape) <= 2 * reach:
        return View()
    boldness = cv2.Laplacian(green, cv2.CV_16S, ksize=5)  # in whole numbers, so that no rounding tells turns apart
    left, top = cv2.minMaxLoc(boldness[reach:-reach, reach:-reach])[3]
    patch, steps = green[top : top + 2 * reach + 1, left : left + 2 * reach + 1], np.arange(-reach, reach + 1)
    slopes = np.array([patch.sum(axis=axis, dtype=int) @ steps for axis in (0, 1)])
    speck = np.array([left, top]) + reach
    speck = np.where(slopes < 0, np.array(green.shape[::-1]) - 1 - speck, speck)
    is_transposed = bool(abs(slopes[1]) > abs(slopes[0]))
    right_px, down_px = (-speck[:: -1 if is_transposed else 1] % _GRID_PX).tolist()
    return View(bool(slopes[0] < 0), bool(slopes[1] < 0), is_transposed, right_px, down_px)

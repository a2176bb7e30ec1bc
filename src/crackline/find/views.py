"""Ways to hold a picture before the network: flipped, transposed and shifted, all without loss."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Ints, Pixels
from crackline.tiling import in_parallel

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
        height, width = plane.shape[1::-1] if self.is_transposed else plane.shape[:2]
        held = np.empty((self.down_px + height, self.right_px + width, *plane.shape[2:]), plane.dtype)
        inner = held[self.down_px :, self.right_px :]
        _copy_turned(plane, inner, self.flips_x, self.flips_y, self.is_transposed)
        # A mirrored margin would bend a joint that meets the edge, and a bent joint passes for a crack.
        held[self.down_px :, : self.right_px] = inner[:, :1]
        held[: self.down_px] = held[self.down_px]
        return held

    def undone(self, plane: Pixels) -> Pixels:
        inner = plane[self.down_px :, self.right_px :]
        upright = np.empty_like(inner.swapaxes(0, 1) if self.is_transposed else inner, order="C")
        flips_x, flips_y = (self.flips_y, self.flips_x) if self.is_transposed else (self.flips_x, self.flips_y)
        _copy_turned(inner, upright, flips_x, flips_y, self.is_transposed)
        return upright


def _copy_turned(plane: Pixels, into: Pixels, flips_x: bool, flips_y: bool, is_transposed: bool) -> None:
    """In bands that stay in the cache. Whole copies between the steps would each cost fresh memory."""
    code, down_first = _FLIP_CODES.get((flips_x, flips_y)), into.swapaxes(0, 1) if is_transposed else into

    def copy(top: int) -> None:
        band = plane[top : top + _BAND_PX]
        first = len(plane) - top - len(band) if flips_y else top
        band, place = band if code is None else cv2.flip(band, code), down_first[first : first + len(band)]
        if is_transposed:
            cv2.transpose(band, place.swapaxes(0, 1))
        else:
            place[:] = band

    in_parallel(copy, range(0, len(plane), _BAND_PX))


def _boldest_speck(rgb: Pixels) -> Ints:
    """Its (x, y), far enough from the edge to have surroundings."""
    reach = _SURROUNDINGS_PX

    def boldest_below(top: int) -> tuple[float, int, int]:
        green = cv2.extractChannel(rgb[top : top + _BAND_PX + 2 * reach], 1)
        boldness = cv2.Laplacian(green, cv2.CV_16S, ksize=5)  # whole numbers, so that no rounding tells turns apart
        _, most, _, (x, y) = cv2.minMaxLoc(boldness[reach:-reach, reach:-reach])
        return most, x + reach, top + y + reach

    bands = in_parallel(boldest_below, range(0, len(rgb) - 2 * reach, _BAND_PX))
    return np.array(max(bands, key=lambda found: found[0])[1:])


def own_view(rgb: Pixels) -> View:
    """The view that a picture's content settles: the same pixels meet the same weights however it was turned or cut.

    Its boldest dark speck goes on a corner of the network's grid, with the brighter side of its surroundings to the
    right, and somewhat down.

    >>> picture = np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)
    >>> turned = np.ascontiguousarray(np.rot90(picture))
    >>> np.array_equal(own_view(picture).applied(picture), own_view(turned).applied(turned))
    True
    """
    reach = _SURROUNDINGS_PX
    if min(rgb.shape[:2]) <= 2 * reach:
        return View()
    x, y = speck = _boldest_speck(rgb)
    patch, steps = rgb[y - reach : y + reach + 1, x - reach : x + reach + 1, 1], np.arange(-reach, reach + 1)
    slopes = np.array([patch.sum(axis=axis, dtype=int) @ steps for axis in (0, 1)])
    speck = np.where(slopes < 0, np.array(rgb.shape[1::-1]) - 1 - speck, speck)
    is_transposed = bool(abs(slopes[1]) > abs(slopes[0]))
    right_px, down_px = (-speck[:: -1 if is_transposed else 1] % _GRID_PX).tolist()
    return View(bool(slopes[0] < 0), bool(slopes[1] < 0), is_transposed, right_px, down_px)

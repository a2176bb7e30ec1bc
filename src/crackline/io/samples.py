"""From samples as a file stores them to upright 8-bit levels. Photos, mosaics and video share these rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from PIL import Image

from crackline.geometry import Pixels
from crackline.io.colour import regrade
from crackline.io.icc import inks_to_srgb

_WHITES = (1, 3, 15, 63, 255, 1023, 4095, 16383, 65535)
_NEGATIVE_BITS = (8, 10, 12, 16)
_STRAY_SHARE = 0.001
_DIMMEST_WHITE = 128
_BAND_BYTES = 1 << 18


@dataclass(frozen=True)
class Stored:
    """A decoded picture, and what its file declares of it."""

    samples: np.ndarray
    """(height, width), or with a third axis: grey, grey and alpha, RGB or RGBA."""
    top: int | None = None
    """The largest sample that the file can hold, if that is less than its type can."""
    profile: bytes | None = None
    is_negative: bool = False
    is_premultiplied: bool = False
    tags: Mapping[int, Any] = field(default_factory=dict)
    pictures: int = 1
    curve: Pixels | None = None
    """One that the file declares by other means than a profile, and that takes the profile's place."""
    declares_curve: bool = False
    """By other means than a profile, even if it is only sRGB's."""
    is_absolute: bool = False
    """Its levels are amounts of light, as PQ's are, so a dark picture is not one of fewer bits."""
    turned: int = 1
    """The EXIF orientation that the decoder has already undone."""


def from_pillow(image: Image.Image, profile: bytes | None) -> Stored:
    """Palettes, inks and other colour spaces become RGB."""
    if image.mode == "CMYK" and profile and profile[16:20] == b"CMYK":
        return from_pillow(inks_to_srgb(image, profile), None)
    profile = None if image.mode == "LAB" else profile
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if not image.mode.startswith(("I", "F")) and image.mode != mode:
        image = image.convert(mode)
    # Copied in bands that stay in the cache. At one go, Pillow would hold the picture three times over.
    first = np.asarray(image.crop((0, 0, image.width, 1)))
    samples = np.empty((image.height, *first.shape[1:]), first.dtype)
    rows = max(1, _BAND_BYTES // first.nbytes)
    for top in range(0, image.height, rows):
        samples[top : top + rows] = image.crop((0, top, image.width, min(image.height, top + rows)))
    return Stored(samples, profile=profile)


def white_level(
    parts: Iterable[np.ndarray], dtype: np.dtype, top: int | None, curve: Pixels | None, *, is_negative: bool
) -> int:
    """The sample that stands for the full signal. `parts` are read only if the file does not declare it.

    Cameras put 10, 12 or 14 bits in a 16-bit file and say nothing, so the range is the smallest that holds the data.
    A wrong guess only dims or brightens a positive, which does not move a width.

    >>> white_level([np.array([300, 3000])], np.dtype("uint16"), None, None, is_negative=False)
    4095
    """
    if top and top not in (255, 65535):
        return top
    if dtype == np.uint8:
        return 255
    low = high = below_fill = 0.0
    above = np.zeros(1 + len(_WHITES), np.int64)
    near_full = 0
    for samples in parts:
        samples = samples[np.isfinite(samples)].astype(np.float32, copy=False) if dtype.kind == "f" else samples
        low, high = min(low, float(samples.min(initial=0))), max(high, float(samples.max(initial=0)))
        samples = samples[samples < _WHITES[-1]]  # black and white fill say nothing of the range
        above += [np.count_nonzero(samples > level) for level in (0, *_WHITES)]
        if is_negative:
            below_fill = max(below_fill, float(samples.max(initial=0)))
            near_full += int(np.count_nonzero(samples >= 65535 - 4095))
    # Hot pixels and resampling's overshoot are clipped. To make room for them would darken all the rest.
    white = _WHITES[int(np.argmax(above[1:] <= _STRAY_SHARE * above[0]))]
    if low < -white / 4 or high > _WHITES[-1]:
        raise ValueError(f"its samples run from {low:g} to {high:g}, outside 0 to 65535")
    if is_negative and white > 1:
        # A wrong guess would move a negative's black. 14 or 15 bits look like a pale wall's 16, and 12 that were
        # inverted as 16 like a black one's.
        bits = int(below_fill).bit_length()
        if bits not in _NEGATIVE_BITS or (bits == 16 and white < 16383) or near_full > (1 - _STRAY_SHARE) * above[0]:
            raise ValueError("it is a negative (min-is-white) whose depth cannot be told. Save it as a positive")
        white = 2**bits - 1
    elif curve is not None and dtype == np.uint16 and curve[white].max() >= _DIMMEST_WHITE:
        return 65535  # a profile describes all that the file can hold, unless that leaves the picture all dark
    return min(white, int(np.iinfo(dtype).max)) if dtype.kind == "i" else white


def eight_bit(samples: np.ndarray, white: int, curve: Pixels | None, *, is_negative: bool) -> Pixels:
    """RGB on the sRGB curve, from (height, width, 1 or 3) samples. `curve` is from `icc.curve_of`."""
    if curve is not None and curve.shape[1] > samples.shape[2]:
        curve = curve[:, 1:2]

    def levels(samples: np.ndarray) -> Pixels:
        signal = np.nan_to_num(samples.astype(np.float32), copy=False)
        signal = signal.clip(0, white, out=signal)
        signal = white - signal if is_negative else signal
        signal *= (255 if curve is None else 65535) / white
        signal.round(out=signal)
        return signal.astype(np.uint8) if curve is None else curve[signal.astype(np.uint16), range(curve.shape[1])]

    if samples.dtype not in (np.uint8, np.uint16):
        samples = levels(samples)
    elif samples.dtype != np.uint8 or white != 255 or is_negative or curve is not None:
        samples = regrade(samples, levels(np.arange(np.iinfo(samples.dtype).max + 1)[:, None]))
    return np.ascontiguousarray(samples if samples.shape[2] == 3 else samples.repeat(3, axis=2))


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF orientation, 1 to 8.

    >>> upright(np.array([[1, 2], [3, 4]], np.uint8), 6).tolist()
    [[3, 1], [4, 2]]
    """
    pixels = cv2.transpose(pixels) if orientation >= 5 else pixels
    flip = {2: 1, 6: 1, 3: -1, 7: -1, 4: 0, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)

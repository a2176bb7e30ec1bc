"""The tone curves of ICC profiles. Primaries are left alone: they do not move a grey."""

import io
import struct
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from crackline.geometry import Floats, Pixels
from crackline.io.colour import regrade, to_linear, to_srgb

_CURE = "Export it again as sRGB"
_DAMAGED = f"its colour profile is damaged, so widths would be wrong. {_CURE}"
_CODES = np.linspace(0, 1, 65536)
_STEP = 257  # from one 8-bit code to the next, among the 16-bit ones
_CURVE_TAGS = {b"RGB ": (b"rTRC", b"gTRC", b"bTRC"), b"GRAY": (b"kTRC",)}
_PARAMETER_COUNTS = (1, 3, 4, 5, 7)


@dataclass(frozen=True)
class Curve:
    table: Pixels
    """The sRGB level of each 16-bit code: one column, or three if the channels differ."""

    def apply(self, samples: np.ndarray, white: int) -> Pixels:
        """Samples of shape (height, width, 1 or 3), from 0 to `white`, on the sRGB curve."""
        table = self.table[:, 1:2] if self.table.shape[1] > samples.shape[2] else self.table
        if samples.dtype == np.uint8:
            return regrade(samples, np.ascontiguousarray(table[::_STEP]))
        if samples.dtype != np.uint16 or white != 65535:
            scaled = np.nan_to_num(samples.astype(np.float32), copy=False).clip(0, white)
            scaled *= 65535 / white
            samples = scaled.round(out=scaled).astype(np.uint16)
        return regrade(samples, np.ascontiguousarray(table))


@lru_cache(8)
def curve_of(profile: bytes) -> Curve | None:
    """None if the curve is sRGB's already. Raises ValueError, with the cause and the cure, if it cannot be undone."""
    if profile[36:40] != b"acsp":
        raise ValueError(_DAMAGED)
    if profile[16:20] not in _CURVE_TAGS:
        raise ValueError(f"its colour profile is for neither RGB nor grey, so widths would be wrong. {_CURE}")
    try:
        with np.errstate(all="ignore"):
            light = _light(profile)
    except (struct.error, LookupError, ArithmeticError, ValueError, OSError, ImageCms.PyCMSError) as error:
        raise ValueError(_DAMAGED) from error
    if not np.isfinite(light).all():
        raise ValueError(_DAMAGED)
    table = to_srgb(light)
    levels = table[::_STEP].astype(int)
    if (np.maximum.accumulate(levels) - levels).max() > 2 or (levels[-1] - levels[0]).min() < 64:
        raise ValueError(_DAMAGED)
    if np.abs(levels - np.arange(256)[:, None]).max() <= 1:  # compact profiles only approximate sRGB
        return None
    return Curve(table[:, :1] if (table == table[:, :1]).all() else table)


def inks_to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """A CMYK picture as RGB. Inks have no curve of their own, so this takes the whole profile."""
    try:
        return _to_srgb(image, profile)
    except (OSError, ImageCms.PyCMSError) as error:
        raise ValueError(_DAMAGED) from error


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
    if image.mode != "CMYK":  # the coarse tables that make LittleCMS fast bend the shadows
        flags |= ImageCms.Flags.NOOPTIMIZE
    source, intent = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.Intent.RELATIVE_COLORIMETRIC
    transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), image.mode, "RGB", intent, flags)
    return transform.apply(image)


def _light(profile: bytes) -> Floats:
    """For each 16-bit code and channel. Pillow's LittleCMS takes only 8 bits, so plain curves are worked out here."""
    (count,) = struct.unpack_from(">I", profile, 128)
    entries = (struct.unpack_from(">4sII", profile, 132 + 12 * index) for index in range(count))
    tags = {name: slice(start, start + size) for name, start, size in entries}
    names = _CURVE_TAGS[profile[16:20]]
    if profile[20:24] == b"XYZ " and not tags.keys() & {b"A2B0", b"A2B1"}:
        return np.stack([_evaluate(profile[tags[name]]) for name in names], axis=1)
    # Look-up tables override the curves. What they do to a ramp of greys is the curve.
    ramp = Image.frombytes("L", (256, 1), bytes(range(256))).convert("RGB" if len(names) == 3 else "L")
    greys = to_linear(np.asarray(_to_srgb(ramp, profile)))[0]
    return np.stack([np.interp(_CODES, _CODES[::_STEP], channel) for channel in greys.T], axis=1)


def _evaluate(tag: bytes) -> Floats:
    """A curveType or a parametricCurveType, with the letters of the ICC specification."""
    if tag[:4] == b"curv":
        (count,) = struct.unpack_from(">I", tag, 8)
        points = np.frombuffer(tag, ">u2", count, 12)
        if count < 2:
            return np.asarray(_CODES ** (points[0] / 256 if count else 1))
        return np.asarray(np.interp(_CODES, np.linspace(0, 1, count), points / 65535))
    if tag[:4] != b"para":
        raise ValueError("not a curve")
    (kind,) = struct.unpack_from(">H", tag, 8)
    given = np.frombuffer(tag, ">i4", _PARAMETER_COUNTS[kind], 12) / 65536
    g, a, b, c, d, e, f = np.append(given, [1, 1, 0, 0, 0, 0, 0][len(given) :])
    power = np.maximum(a * _CODES + b, 0) ** g
    return np.asarray(power + c if kind < 3 else np.where(d <= _CODES, power + e, c * _CODES + f))

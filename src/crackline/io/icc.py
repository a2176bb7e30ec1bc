"""The tone curves of ICC profiles, as LittleCMS evaluates them. Primaries are left alone: they do not move a grey."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from crackline.geometry import Floats, Pixels
from crackline.io.colour import to_srgb

_CURE = "Export it again as sRGB"
_DAMAGED = f"its colour profile is damaged, so widths would be wrong. {_CURE}"
_STEP = 257  # from one 8-bit code to the next, among the 16-bit ones
_RELATIVE, _BLACK_POINT = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION


@lru_cache(8)
def curve_of(profile: bytes) -> Pixels | None:
    """The sRGB level of each 16-bit code: one column, or three if the channels differ. None if it is sRGB already.

    Raises ValueError, with the cause and the cure, if the curve cannot be undone.
    """
    try:
        light = _light(profile)
    except (OSError, RuntimeError, UnicodeDecodeError, np.linalg.LinAlgError) as error:
        raise ValueError(_DAMAGED) from error
    if not np.isfinite(light).all():
        raise ValueError(_DAMAGED)
    table = to_srgb(light)
    levels = table[::_STEP].astype(int)
    if (np.maximum.accumulate(levels) - levels).max() > 2 or (levels[-1] - levels[0]).min() < 64:
        raise ValueError(_DAMAGED)
    if np.abs(levels - np.arange(256)[:, None]).max() <= 1:  # compact profiles only approximate sRGB
        return None
    return table[:, :1] if np.ptp(table, axis=1).max() <= 1 else table


def _light(profile: bytes) -> Floats:
    """What each 16-bit grey stands for, in each channel. Pillow's own transforms take only 8 bits."""
    from imagecodecs import cms_profile, cms_transform

    header = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    space = header.xcolor_space.strip().lower()
    if space not in ("rgb", "gray"):
        raise ValueError(f"its colour profile is for neither RGB nor grey, so widths would be wrong. {_CURE}")
    greys = np.linspace(0, 1, 65536, dtype=np.float32)[None]
    xyz = cms_transform(
        np.dstack([greys] * 3) if space == "rgb" else greys,
        profile,
        cms_profile("xyz"),
        colorspace=space,
        outcolorspace="xyz",
        intent=_RELATIVE,
        flags=0 if header.is_matrix_shaper else _BLACK_POINT,
    )[0]
    primaries = [each[0] for each in (header.red_colorant, header.green_colorant, header.blue_colorant) if each]
    return np.asarray(xyz @ np.linalg.inv(primaries) if len(primaries) == 3 else xyz[:, 1:2])


def inks_to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """A CMYK picture as RGB. Inks have no curve of their own, so this takes the whole profile."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, "CMYK", "RGB", _RELATIVE, _BLACK_POINT).apply(image)
    except (OSError, ImageCms.PyCMSError) as error:
        raise ValueError(_DAMAGED) from error

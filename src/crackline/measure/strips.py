"""The picture along a line, straightened into a strip: fine near the line, and coarser away from it.

A strip has its own unit of length, which is one pixel unless the crack is wide. So one network reads every width.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from crackline.geometry import Floats, Points, along, normals
from crackline.io.colour import LUMINANCE, to_linear
from crackline.io.photos import Photo

GUIDE_SMOOTHING = 5.0
"""In units. The guide ignores a crack's jags, which the network should see."""
OFFSETS = 6 * np.sinh((np.arange(40) - 19.5) / 8)
"""Of a strip's columns from its guide, in units."""
PLANES = 8

_EVEN_OFFSETS = (np.arange(96, dtype=np.float32) - 47.5) * 0.75
_POOLING = np.maximum(0, 1 - np.abs(_EVEN_OFFSETS - OFFSETS[:, None]) / np.gradient(OFFSETS)[:, None])
_POOLING = (_POOLING / _POOLING.sum(axis=1, keepdims=True)).astype(np.float32)
_ROWS_PER_CROP = 128
_BLACK = 1e-3
_CLIPPED_PLANE, _NEARLY_WHITE = 5, 0.94
_LEVELS = np.arange(256, dtype=np.uint8)
# A camera's true curve is not known. The network has seen many, each undone by this same rough guess.
_CURVES = {"srgb": to_linear(_LEVELS), "camera": ((_LEVELS / 255) ** 1.3).astype(np.float32)}


@dataclass(frozen=True)
class Guide:
    """A smooth line with a point for each row of its strip, one unit apart."""

    points: Points
    units_px: Floats

    @property
    def normals(self) -> Points:
        return normals(self.points)


def strip(photo: Photo, guide: Guide) -> Floats:
    """The network's input: (rows, offsets, planes)."""
    across = (guide.normals * guide.units_px[:, None]).astype(np.float32)
    parts = []
    for start in range(0, len(across), _ROWS_PER_CROP):
        rows = slice(start, start + _ROWS_PER_CROP)
        parts.append(_POOLING @ _light(photo, guide.points[rows], across[rows], guide.units_px[rows].min()))
    return _planes(np.concatenate(parts), is_srgb=photo.tone == "srgb", has_flashed=photo.has_flashed)


def blown_out(planes: Floats) -> Floats:
    """For each row of a strip, 0 to 1: how far its surface is clipped to white."""
    return along(np.clip(3 * np.mean(planes[..., _CLIPPED_PLANE] > 0.5, axis=1) - 0.5, 0, 1), 4)


def _light(photo: Photo, points: Points, across: Points, shrink: float) -> Floats:
    """(rows, even offsets, 4): RGB light times the share that is surface, and that share.

    Only a crop is decoded, which keeps a long crack in a huge picture cheap.
    """
    reach = np.abs(across) * _EVEN_OFFSETS[-1] + 2 * shrink
    first = np.floor((points - reach).min(axis=0)).clip(0, photo.size).astype(int)
    beyond = np.ceil((points + reach).max(axis=0) + 1).clip(0, photo.size).astype(int)
    if (beyond <= first).any():
        return np.zeros((len(points), len(_EVEN_OFFSETS), 4), np.float32)
    window = slice(first[1], beyond[1]), slice(first[0], beyond[0])
    crop = cv2.LUT(cv2.cvtColor(photo.rgb[window], cv2.COLOR_RGB2RGBA), _CURVES[photo.tone])
    if photo.surface is not None:
        crop[~photo.surface[window]] = 0
    size = np.ceil((beyond - first) / shrink).astype(int)
    if shrink > 1:
        crop = cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA)
    zoom = size / (beyond - first)
    middles, steps = ((points - first + 0.5) * zoom - 0.5).astype(np.float32), (across * zoom).astype(np.float32)
    x, y = (middles[:, axis, None] + steps[:, axis, None] * _EVEN_OFFSETS for axis in (0, 1))
    return np.asarray(cv2.remap(crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT))


def _planes(light: Floats, *, is_srgb: bool, has_flashed: bool) -> Floats:
    """Light against the surface's own at three sensitivities, its hue, where it clips and is, and tone and flash.

    The level itself is left out. So a dim copy of a picture, or one whose bit depth was mistaken, reads the same.
    """
    red, green, blue, share = np.ascontiguousarray(light.transpose(2, 0, 1))
    seen = share > 0.5
    red, green, blue = (plane * (seen / np.maximum(share, 0.5)) for plane in (red, green, blue))
    grey = LUMINANCE[0] * red + LUMINANCE[1] * green + LUMINANCE[2] * blue
    counts = seen.sum(axis=1)
    upper_quartile = np.sort(grey, axis=1)[np.arange(len(grey)), len(OFFSETS) - 1 - counts // 4]
    weights = np.maximum(along(counts, 8), 1e-3)
    level = np.maximum(along(upper_quartile * counts, 8) / weights, _BLACK)[:, None]
    ratio = np.where(seen, np.minimum(grey / level, 3), 1)
    planes = np.empty((*grey.shape, PLANES), np.float32)
    planes[..., 0] = 2 * (ratio - 1)
    planes[..., 1] = 0.7 * np.log(ratio + 0.02)
    planes[..., 2] = 0.5 * np.arcsinh((ratio - 0.97) / 0.05)
    for index, other in ((3, red), (4, blue)):
        hue = (other - green) / (other + green + 0.2 * level)
        # Some of the wall's own hue is left in, or a grey crack in an orange wall would pass for a blue pen.
        planes[..., index] = 5 * (hue - 0.6 * (along(hue.sum(axis=1), 8) / weights)[:, None]) * seen
    planes[..., _CLIPPED_PLANE] = np.maximum(grey - _NEARLY_WHITE, 0) / (1 - _NEARLY_WHITE)
    planes[..., 6] = ~seen
    planes[..., 7] = (0.5 if is_srgb else -0.5) * (3 if has_flashed else 1)
    return planes

"""A small wall with coordinates along and across its crack, in which every shape is a band between two curves."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crackline.geometry import Floats, Ints, Mask, Points, along
from crackline.results import Sight
from crackline.synth.noise import Rng, Size, blobs

STEP_PX = 0.5
ALONG_PX = np.arange(-160, 160, STEP_PX, dtype=np.float32)
"""Where a curve has its values."""


@dataclass(frozen=True)
class Frame:
    """Each pixel's place along and across some direction."""

    along_px: Floats
    across_px: Floats

    def turned(self, angle_rad: float, origin: tuple[float, float] = (0, 0)) -> "Frame":
        u, v = self.along_px - float(origin[0]), self.across_px - float(origin[1])
        cos, sin = float(np.cos(angle_rad)), float(np.sin(angle_rad))
        return Frame(cos * u + sin * v, cos * v - sin * u)

    def spread(self, curve: Floats) -> Floats:
        """A curve's value at each pixel."""
        return np.asarray(curve, np.float32).take(self._nearest)

    @cached_property
    def _nearest(self) -> Ints:
        return np.asarray(np.rint((self.along_px - ALONG_PX[0]) / STEP_PX).clip(0, len(ALONG_PX) - 1), np.intp)

    def band(self, low: Floats, high: Floats, softness_px: float = 0.0) -> Floats:
        """The share of each pixel between two curves."""
        inside = np.minimum(self.across_px + 0.5, self.spread(high)) - np.maximum(
            self.across_px - 0.5, self.spread(low)
        )
        share = np.maximum(inside, 0)
        return np.asarray(cv2.GaussianBlur(share, (0, 0), softness_px) if softness_px else share)


class Sheet:
    """The light, and what has been drawn over the crack so far."""

    def __init__(self, rng: Rng, light: Floats, angle_rad: float, contrast: float) -> None:
        self.rng, self.light, self.angle_rad = rng, light, angle_rad
        self.contrast = contrast
        """Of the camera that will photograph it."""
        self.size: Size = light.shape[1], light.shape[0]
        self.middle = (np.array(self.size) - 1) / 2 + rng.random(2)
        x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in self.size))
        self.frame = Frame(x, y).turned(angle_rad, tuple(self.middle))
        self.sights = np.full(len(ALONG_PX), Sight.OPENING.value)
        self.shown = np.ones(len(ALONG_PX))
        """The share of the crack's darkness that is left where a pit or a stain has swallowed it."""

    def hide(self, where: Mask, sight: Sight) -> None:
        self.sights[where] = np.maximum(self.sights[where], sight.value)

    def swallow(self, where: Floats, odds: float) -> None:
        if self.rng.random() < odds:
            self.shown *= 1 - self.rng.uniform(0.7, 1) * np.clip(where, 0, 1)

    def mottle(self, strength: float, size_px: float) -> Floats:
        """A factor of about 1 for each pixel."""
        return np.asarray(np.maximum(1 + strength * blobs(self.rng, self.size, size_px), 0))

    def in_picture(self, along_px: Floats, across_px: Floats) -> Points:
        turned = (along_px + 1j * across_px) * np.exp(1j * self.angle_rad)
        return np.asarray(np.column_stack([turned.real, turned.imag]) + self.middle)

    def under(self, plane: Floats, curve: Floats) -> Floats:
        """A plane's values along a curve."""
        x, y = self.in_picture(ALONG_PX, curve).astype(np.float32).T
        return np.asarray(cv2.remap(plane, x[None], y[None], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0])


def smoothed(curve: Floats, sigma_px: float) -> Floats:
    return along(curve, sigma_px / STEP_PX)


def kinked(rng: Rng, size_px: float) -> Floats:
    """A curve of about unit variance that is straight between kinks about `size_px` apart."""
    count = int(len(ALONG_PX) * STEP_PX / size_px) + 3
    knots = ALONG_PX[0] + size_px * (np.arange(count) - rng.random() + rng.uniform(-0.4, 0.4, count))
    return np.asarray(np.interp(ALONG_PX, knots, 1.2 * rng.standard_normal(count)))


def waved(rng: Rng, size_px: float) -> Floats:
    return 1.1 * smoothed(kinked(rng, size_px), min(size_px / 4, 15))


def wandering(rng: Rng, roughness: float, grain_px: float, *, is_kinked: bool = True) -> Floats:
    """A self-affine curve through the origin. `roughness` is the slope that each octave adds."""
    octaves = grain_px * 2.0 ** np.arange(max(1, np.log2(100 / grain_px)))
    curve = np.sum([0.7 * roughness * size**0.8 * grain_px**0.2 * kinked(rng, size) for size in octaves], axis=0)
    curve = curve if is_kinked else smoothed(curve, min(grain_px / 4, 10))
    return np.asarray(curve - curve[len(curve) // 2])


def stretch(middle_px: float, length_px: float, fade_px: float) -> Floats:
    """1 over a stretch, and 0 elsewhere."""
    return np.asarray(np.clip((length_px / 2 - np.abs(ALONG_PX - middle_px)) / fade_px + 0.5, 0, 1))

"""The tunnel paper's five disturbances (its section 2.1). None moves a pixel, so labels stay valid."""

from collections.abc import Callable

import cv2
import numpy as np

from crackline.geometry import Pixels
from crackline.io.colour import to_linear, to_srgb

Rng = np.random.Generator

# The paper drops "extensive saturation" and gives no number.
MAX_NEWLY_CLIPPED_SHARE = 0.05
_LEVELS = np.arange(256, dtype=np.uint8)


def _brightness(rgb: Pixels, rng: Rng) -> Pixels:
    shift = rng.choice([-1, 1]) * rng.integers(10, 46)
    return np.asarray(cv2.LUT(rgb, np.clip(_LEVELS.astype(int) + shift, 0, 255).astype(np.uint8)))


def _local_contrast(rgb: Pixels, rng: Rng) -> Pixels:
    reach = max(3, min(rgb.shape[:2]) // 6)
    gain = 1.5 ** (rng.choice([-1, 1]) * rng.uniform(0.3, 1))
    return np.asarray(cv2.addWeighted(rgb, gain, cv2.blur(rgb, (reach, reach)), 1 - gain, 0))


def _sharpening(rgb: Pixels, rng: Rng) -> Pixels:
    amount = rng.uniform(0.4, 1.2)
    return np.asarray(cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), 1.2), -amount, 0))


def _blur(rgb: Pixels, rng: Rng) -> Pixels:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.2)))


def _exposure(rgb: Pixels, rng: Rng) -> Pixels:
    stops = rng.uniform(-1.6, -0.3) if rng.random() < 0.6 else rng.uniform(0.3, 0.9)
    return np.asarray(cv2.LUT(rgb, to_srgb(to_linear(_LEVELS) * 2**stops)))


DISTURBANCES: dict[str, Callable[[Pixels, Rng], Pixels]] = {
    "brightness": _brightness,
    "contrast": _local_contrast,
    "sharpening": _sharpening,
    "blur": _blur,
    "exposure": _exposure,
}


def _clipped_share(rgb: Pixels) -> float:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return 1 - cv2.countNonZero(cv2.inRange(grey, np.array(3), np.array(252))) / grey.size


def disturb(rgb: Pixels, kind: str, rng: Rng) -> Pixels | None:
    """An altered copy, or None if it came out saturated."""
    altered = DISTURBANCES[kind](rgb, rng)
    return altered if _clipped_share(altered) - _clipped_share(rgb) <= MAX_NEWLY_CLIPPED_SHARE else None

"""The tunnel paper's five grey-level features (its Eqs 1 to 3) and its binarising (Eq 11, section 3.5)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from crackline.geometry import Floats, Ints, Mask, Pixels

SMALLEST_COMPONENT_PX = 8
_LEVELS = np.arange(256)


class Features(NamedTuple):
    """In grey levels, 0 to 255. The foreground is what the boxes cover, not the crack alone."""

    agif: float
    """Mean of the foreground."""
    agib: float
    """Mean of the background."""
    sdif: float
    """Population standard deviation of the foreground."""
    sdib: float
    edir: float
    """The foreground's brightest hundredth less its darkest."""


def to_grey(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def histogram(grey: Pixels, where: Mask) -> Ints:
    """How many of the chosen pixels have each level."""
    return np.bincount(grey[where], minlength=256)


def grey_features(grey: Pixels, boxed: Mask, valid: Mask | None = None) -> Features | None:
    """None when the boxes cover no valid pixel. When they cover all, the background takes the foreground's values.

    >>> grey_features(np.array([[10, 30, 200]], np.uint8), np.array([[True, True, False]]))
    Features(agif=20.0, agib=200.0, sdif=10.0, sdib=0.0, edir=20.0)
    """
    foreground = histogram(grey, boxed if valid is None else boxed & valid)
    background = histogram(grey, ~boxed if valid is None else ~boxed & valid)
    if not foreground.any():
        return None
    (agif, sdif), (agib, sdib) = _moments(foreground), _moments(background if background.any() else foreground)
    extremes = math.ceil(foreground.sum() / 100)
    brightest, darkest = _first(foreground[::-1], extremes)[::-1], _first(foreground, extremes)
    return Features(agif, agib, sdif, sdib, float((brightest - darkest) @ _LEVELS / extremes))


def _moments(counts: Ints) -> tuple[float, float]:
    mean = counts @ _LEVELS / counts.sum()
    return float(mean), math.sqrt(counts @ (_LEVELS - mean) ** 2 / counts.sum())


def _first(counts: Ints, pixels: int) -> Floats:
    """The histogram of the first so many pixels."""
    return np.asarray(np.diff(np.minimum(np.cumsum(counts), pixels), prepend=0))


def binarise(grey: Pixels, threshold: float) -> Mask:
    """Eq 11. The margin keeps a threshold of t / 255 from rounding to just under level t."""
    return np.asarray(grey <= math.floor(255 * threshold + 1e-6))


def clean(dark: Mask) -> Mask:
    """Drop 8-connected components of under 8 px, then close once with a 3 x 3 square."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8), connectivity=8)
    kept = stats[:, cv2.CC_STAT_AREA] >= SMALLEST_COMPONENT_PX
    kept[0] = False
    # Padded, or the closing would fill a one-pixel gap between a crack and the picture's edge.
    padded = np.pad(kept.view(np.uint8)[np.asarray(labels)], 1)
    return np.ascontiguousarray(cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))[1:-1, 1:-1], bool)

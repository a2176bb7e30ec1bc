"""The plane of local contrast that the small networks read beside the colours, as 8-bit twins are given it.

The networks in floats work it out for themselves, in `train/unet.py`. OpenCV does so several times as fast.
"""

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels

WITH_CONTRAST = "planes"
"""What a network that takes them calls its input."""
ZERO_LEVEL = 115
LEVELS_A_UNIT = (58, 58, 58, 32)
"""Of red, green, blue and contrast: a network reads each plane's levels over zero, divided by these."""
LEAST_DETAIL, MOST_CONTRAST, CONTRAST_GAIN = 0.025, 6, 0.6


def with_contrast(pictures: Pixels) -> Pixels:
    """From (n, h, w, 3) to (n, h, w, 4). The sides are multiples of 4."""
    planes = np.empty((*pictures.shape[:3], 4), np.uint8)
    for rgb, own in zip(pictures, planes, strict=True):
        cv2.insertChannel(_contrast(rgb), cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA, own), 3)
    return planes


def _contrast(rgb: Pixels) -> Pixels:
    """In place, since each thread keeps the memory that it has used."""
    detail = np.zeros(rgb.shape[:2], np.float32)
    for channel in range(3):
        cv2.accumulate(cv2.extractChannel(rgb, channel), detail)
    usual, gain = np.empty_like(detail), CONTRAST_GAIN * LEVELS_A_UNIT[3]
    cv2.subtract(detail, cv2.resize(_block_means(detail), detail.shape[::-1], usual), detail)
    strength = _block_means(np.abs(detail, out=usual)) + 3 * LEVELS_A_UNIT[0] * LEAST_DETAIL
    cv2.divide(detail, cv2.resize(strength, detail.shape[::-1], usual), detail)
    return cv2.convertScaleAbs(detail.clip(-MOST_CONTRAST, MOST_CONTRAST, out=detail), alpha=gain, beta=ZERO_LEVEL)


def _block_means(plane: Floats) -> Floats:
    """For each block of 4 px, over the 5 by 5 round it, as far as they lie in the picture."""
    blocks = cv2.resize(cv2.resize(plane, None, fx=0.5, fy=0.5), None, fx=0.5, fy=0.5)
    sums, shares = (cv2.blur(each, (5, 5), borderType=cv2.BORDER_CONSTANT) for each in (blocks, np.ones_like(blocks)))
    return np.asarray(sums / shares)

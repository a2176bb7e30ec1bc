"""The planes that the small networks read, colours and local contrast, as their 8-bit twins are given them.

The networks in floats work them out for themselves, in `train/unet.py`. OpenCV does so several times as fast.
"""

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels

MID_GREY, GREY_SPREAD = 115, 58
LEAST_DETAIL, MOST_CONTRAST, CONTRAST_GAIN = 0.025, 6, 0.6


def with_contrast(pictures: Pixels, step: float, zero: float) -> Pixels:
    """From (n, h, w, 3) to (n, h, w, 4), in whole steps over `zero`. The sides are multiples of 4."""
    planes = np.empty((*pictures.shape[:3], 4), np.uint8)
    levels = np.rint((np.arange(256) - MID_GREY) / GREY_SPREAD / step + zero).clip(0, 255).astype(np.uint8)
    gain = CONTRAST_GAIN / step
    for rgb, own in zip(pictures, planes, strict=True):
        contrast = _contrast(rgb)
        contrast.clip(max(-MOST_CONTRAST, -zero / gain), MOST_CONTRAST, out=contrast)
        cv2.cvtColor(cv2.LUT(rgb, levels), cv2.COLOR_RGB2RGBA, own)
        cv2.insertChannel(cv2.convertScaleAbs(contrast, alpha=gain, beta=zero), own, 3)
    return planes


def _contrast(rgb: Pixels) -> Floats:
    """In place, since each thread keeps the memory that it has used."""
    detail = np.zeros(rgb.shape[:2], np.float32)
    for channel in range(3):
        cv2.accumulate(cv2.extractChannel(rgb, channel), detail)
    usual = cv2.resize(_block_means(detail), detail.shape[::-1])
    detail -= usual
    strength = _block_means(np.abs(detail, out=usual)) + 3 * GREY_SPREAD * LEAST_DETAIL
    detail /= cv2.resize(strength, detail.shape[::-1], usual)
    return detail


def _block_means(plane: Floats) -> Floats:
    """For each block of 4 px, over the 5 by 5 round it, as far as they lie in the picture."""
    blocks = cv2.resize(cv2.resize(plane, None, fx=0.5, fy=0.5), None, fx=0.5, fy=0.5)
    sums, shares = (cv2.blur(each, (5, 5), borderType=cv2.BORDER_CONSTANT) for each in (blocks, np.ones_like(blocks)))
    return np.asarray(sums / shares)

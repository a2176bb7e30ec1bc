"""The planes that the small networks read, colours and local contrast, as their 8-bit twins are given them.

The networks in floats work them out for themselves, in `train/unet.py`. OpenCV does so several times as fast.
"""

from functools import lru_cache

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels

MID_GREY, GREY_SPREAD = 115, 58
LEAST_DETAIL, MOST_CONTRAST, CONTRAST_GAIN = 0.025, 6, 0.6


def with_contrast(pictures: Pixels, step: float, zero: float) -> Pixels:
    """From (n, h, w, 3) to (n, h, w, 4), in whole steps over `zero`. The sides are multiples of 4."""
    count, height, width = pictures.shape[:3]
    colours = cv2.split(pictures.reshape(-1, width, 3))  # one below the other, so that small ones share each call
    grey = np.add(colours[0], colours[1], dtype=np.uint16)
    grey += colours[2]
    contrast = _contrast(grey.astype(np.float32).reshape(count, height, width)).reshape(-1, width)
    gain = CONTRAST_GAIN / step
    contrast.clip(max(-MOST_CONTRAST, -zero / gain), MOST_CONTRAST, out=contrast)
    planes = [cv2.LUT(colour, _levels(step, zero), colour) for colour in colours]
    return cv2.merge([*planes, cv2.convertScaleAbs(contrast, alpha=gain, beta=zero)]).reshape(count, height, width, 4)


@lru_cache
def _levels(step: float, zero: float) -> Pixels:
    return np.asarray(np.rint((np.arange(256) - MID_GREY) / GREY_SPREAD / step + zero).clip(0, 255), np.uint8)


def _contrast(greys: Floats) -> Floats:
    """In place, since each thread keeps the memory that it has used."""
    usual = np.empty_like(greys)
    greys -= _enlarged(_block_means(greys), usual)
    greys /= _enlarged(_block_means(np.abs(greys, out=usual)) + 3 * GREY_SPREAD * LEAST_DETAIL, usual)
    return greys


def _block_means(planes: Floats) -> Floats:
    """For each block of 4 px, over the 5 by 5 round it, as far as they lie in the picture."""
    halved = cv2.resize(planes.reshape(-1, planes.shape[2]), None, fx=0.5, fy=0.5)
    blocks = cv2.resize(halved, None, fx=0.5, fy=0.5).reshape(len(planes), -1, planes.shape[2] // 4)
    ones = np.ones_like(blocks[0])
    *sums, shares = (cv2.blur(own, (5, 5), borderType=cv2.BORDER_CONSTANT) for own in (*blocks, ones))
    return np.asarray(np.array(sums) / shares)


def _enlarged(blocks: Floats, into: Floats) -> Floats:
    for own, plane in zip(blocks, into, strict=True):
        cv2.resize(own, plane.shape[::-1], plane)
    return into

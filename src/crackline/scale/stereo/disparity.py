"""Semi-global block matching on a rectified pair, over a range that is found from the scene."""

from dataclasses import dataclass
from math import ceil, floor

import cv2
import numpy as np

from crackline.geometry import Floats, Mask, Pixels
from crackline.register.features import even_contrast

NEAREST_SHIFT = 0.7
"""The largest shift that is searched, as a share of the width. Beyond it the eyes share too little."""

_COARSE = 4
_BLOCK_PX = 5
_WINDOW = (13, 13)
_LEAST_CORRELATION = 0.55


@dataclass(frozen=True)
class Matches:
    shift_px: Floats
    """Left column minus right column, at each pixel of the left picture. NaN where no match can be trusted."""
    row_error_px: float
    """How far matched points typically are from sharing a row. Near 0 while the calibration holds."""
    row_offset_px: float
    """The same with its sign: how much lower they are in the right picture."""
    textures: tuple[Pixels, Pixels]
    """The two pictures as they were matched."""


def match(left: Pixels, right: Pixels, farthest_px: float = 0, *, broadly: bool = False) -> Matches:
    """Match two grey pictures. `farthest_px` is the shift of a point at infinity.

    Where only broad surfaces are wanted, SGBM may run at half size. Its matches are still refined at full size.
    """
    small = [even_contrast(_shrunk(eye, _COARSE)) for eye in (left, right)]
    nearest_px = NEAREST_SHIFT * left.shape[1]
    coarse, _ = _match(small[0], small[1], farthest_px / _COARSE, nearest_px / _COARSE)
    found = coarse[np.isfinite(coarse)] * _COARSE
    if found.size < 0.02 * coarse.size:
        return Matches(np.full(left.shape, np.nan, np.float32), 0.0, 0.0, (left, right))
    low, high = np.percentile(found, [0.5, 99.5])
    left, right = even_contrast(left), even_contrast(right)
    for shrink in (2, 1) if broadly else (1,):
        shift, warped = _match(left, right, max(farthest_px, low - 8), high + 8, shrink)
        if np.isfinite(shift).mean() > max(0.4, 0.9 * found.size / coarse.size):
            break
    gaps = _row_gaps_px(left, warped, np.isfinite(shift))
    return Matches(shift, float(np.median(np.abs(gaps))), float(np.median(gaps)), (left, right))


def _shrunk(grey: Pixels, times: int) -> Pixels:
    return cv2.resize(grey, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)


def _sgbm(left: Pixels, right: Pixels, low_px: float, high_px: float) -> tuple[Floats, Mask]:
    first, count = floor(low_px), 16 * max(1, ceil((high_px - floor(low_px)) / 16))
    # OpenCV gives up on every column that cannot be searched over the whole range, so the pictures are padded.
    before, after = max(0, first + count), max(0, -first)
    padded = [cv2.copyMakeBorder(eye, 0, 0, before, after, cv2.BORDER_CONSTANT, value=[128]) for eye in (left, right)]
    matcher = cv2.StereoSGBM.create(
        minDisparity=first,
        numDisparities=count,
        blockSize=_BLOCK_PX,
        P1=16 * _BLOCK_PX**2,
        P2=96 * _BLOCK_PX**2,
        disp12MaxDiff=1,
        preFilterCap=63,
        uniquenessRatio=5,
        speckleWindowSize=60,
        speckleRange=1,
        mode=cv2.StereoSGBM_MODE_SGBM_3WAY,
    )
    sixteenths = matcher.compute(*padded)[:, before : before + left.shape[1]]
    return sixteenths.astype(np.float32) / 16, sixteenths >= 16 * first


def _match(left: Pixels, right: Pixels, low_px: float, high_px: float, shrink: int = 1) -> tuple[Floats, Pixels]:
    """The trusted shifts, and the right picture moved onto the left."""
    shift, found = _sgbm(_shrunk(left, shrink), _shrunk(right, shrink), low_px / shrink, high_px / shrink)
    if shrink > 1:
        shift = cv2.resize(shift * shrink, left.shape[::-1])
        found = cv2.resize(found.astype(np.float32), left.shape[::-1]) > 0.999
    columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in left.shape[::-1]))
    sources = columns - shift
    warped = cv2.remap(right, sources, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    found &= (sources >= 2) & (sources < left.shape[1] - 2)
    smooth = [cv2.GaussianBlur(eye.astype(np.float32), (5, 5), 1.0) for eye in (left, warped)]
    # Only change along a row says anything about a shift along it.
    slope, other_slope = (cv2.Sobel(eye, -1, 1, 0, ksize=1, scale=0.5) * found for eye in smooth)
    energy = cv2.blur(slope * slope, _WINDOW) + 0.05
    correlation = cv2.blur(slope * other_slope, _WINDOW) / np.sqrt(energy * (cv2.blur(other_slope**2, _WINDOW) + 0.05))
    # SGBM's fractions are drawn towards whole pixels. One Lucas-Kanade step frees them.
    step = cv2.blur(slope * (slope * shift + smooth[1] - smooth[0]), _WINDOW) + 0.05 * shift
    refined = step / energy
    trusted = found & (correlation > _LEAST_CORRELATION) & (np.abs(refined - shift) < 1)
    return np.where(trusted, refined, np.float32(np.nan)), warped


def _row_gaps_px(left: Pixels, warped: Pixels, trusted: Mask) -> Floats:
    spots = np.argwhere(trusted[::16, ::16])[:, ::-1].astype(np.float32) * 16
    spots = np.ascontiguousarray(spots[:: max(1, len(spots) // 120)])
    if not len(spots):
        return np.zeros(1)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(left, warped, spots, spots.copy(), maxLevel=2, minEigThreshold=2e-3)
    return (moved - spots)[found.ravel() > 0, 1] if found.any() else np.zeros(1)

"""Blurring the sharper of two aligned pictures until both are alike, in each direction."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft2

from crackline.geometry import Floats, Mask

_BLOCK_PX, _LEAST_BLOCKS, _FADE_PX = 64, 6, 16
_MOST_FITS, _SETTLED_VARIANCE = 4, 0.4
_CHANCE_COHERENCE = 0.25
_BROAD_CYCLES_PER_PX, _FINE_CYCLES_PER_PX, _MOST_LOST = 0.05, 0.22, 1.5
_LEAST_VARIANCE, _MOST_VARIANCE = 0.02, 100.0


def extra_blur(first: Floats, second: Floats) -> Floats:
    """The covariance, 2x2 in pixels squared, by which the second's blur exceeds the first's.

    Both are fine grain, and 0 where they are not to be looked at. One fit falls short of a strong blur.
    """
    total, seen = np.zeros((2, 2)), _faded(first != 0)
    for _ in range(_MOST_FITS):
        total += (more := _fitted(blurred_by(first, total) * seen, blurred_by(second, -total) * seen))
        if np.abs(more).max() < _SETTLED_VARIANCE:
            break
    return total


def _faded(is_seen: Mask) -> Floats:
    """A hard cut through a joint or a shadow is equally sharp in both pictures, and would outweigh their grain."""
    inside_px = cv2.distanceTransform(is_seen.view(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(np.sin(np.pi / 2 * (np.minimum(inside_px, _FADE_PX) / _FADE_PX)) ** 2)


def _fitted(first: Floats, second: Floats) -> Floats:
    """A Gaussian blur takes 4 pi^2 f'Cf off the log spectrum. Where the two do not cohere, noise has filled it."""
    if min(first.shape) < _BLOCK_PX:
        return np.zeros((2, 2))
    taper = cv2.createHanningWindow((_BLOCK_PX,) * 2, cv2.CV_32F)
    blocks = [sliding_window_view(each, taper.shape)[:: _BLOCK_PX // 2, :: _BLOCK_PX // 2] for each in (first, second)]
    is_filled = (blocks[0] != 0).mean(axis=(2, 3)) > 0.5
    if is_filled.sum() < _LEAST_BLOCKS:
        return np.zeros((2, 2))
    mine, theirs = (rfft2(each[is_filled] * taper) for each in blocks)
    powers = [(np.abs(each) ** 2).mean(axis=0) + 1e-12 for each in (mine, theirs)]
    coherence = np.abs((mine * theirs.conj()).mean(axis=0)) ** 2 / (powers[0] * powers[1])
    x, y = np.meshgrid(np.fft.rfftfreq(_BLOCK_PX), np.fft.fftfreq(_BLOCK_PX))
    lost = np.log(powers[0] / powers[1]).ravel()
    weights = (np.maximum(coherence - _CHANCE_COHERENCE, 0) / np.sqrt(1.05 - coherence)).ravel()
    # Any blur is like a Gaussian only until it has taken most of a frequency away.
    gain = np.median(lost[np.hypot(x, y).ravel() < _BROAD_CYCLES_PER_PX])
    weights /= 1 + ((lost - gain) / _MOST_LOST) ** 4 + (np.hypot(x, y).ravel() / _FINE_CYCLES_PER_PX) ** 6
    terms = np.column_stack([np.ones(x.size), *(4 * np.pi**2 * each.ravel() for each in (x * x, 2 * x * y, y * y))])
    # The last rows are a weak prior of no difference, for pictures that hardly cohere.
    rows = np.vstack([terms * weights[:, None], 0.03 * np.eye(4)])
    _, xx, xy, yy = np.linalg.lstsq(rows, np.append(lost * weights, np.zeros(4)))[0]
    return np.array([[xx, xy], [xy, yy]])


def smear_of(covariance: Floats) -> Floats:
    """The standard deviation by which one direction exceeds the other, as a vector along it.

    >>> np.abs(smear_of(np.array([[-1.0, 0], [0, -5]]))).tolist()
    [0.0, 2.0]
    """
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(np.sqrt(np.ptp(variances)) * axes[:, np.abs(variances).argmax()])


def blurred_by(light: Floats, covariance: Floats) -> Floats:
    """By the positive part of the covariance alone."""
    variances, axes = np.linalg.eigh(covariance)
    for variance, axis in zip(np.minimum(variances, _MOST_VARIANCE), axes.T, strict=True):
        if variance > _LEAST_VARIANCE:
            light = cv2.filter2D(light, -1, _line_kernel(variance, axis))
    return light


def _line_kernel(variance: float, axis: Floats) -> Floats:
    """A blur along one direction. Mixing with no blur makes the variance exact, even under a pixel."""
    sigma = max(np.sqrt(variance), 0.6)
    reach = int(3 * sigma) + 1
    offsets = np.stack(np.meshgrid(*[np.arange(-reach, reach + 1)] * 2), axis=-1)
    along, aside = offsets @ axis, offsets @ (axis[::-1] * (-1, 1))
    kernel = np.exp(-0.5 * (along / sigma) ** 2 - 0.5 * (aside / 0.35) ** 2)
    kernel *= min(1 / kernel.sum(), variance / (kernel * along**2).sum())
    kernel[reach, reach] += 1 - kernel.sum()
    return np.asarray(kernel, np.float32)

"""Telling a new pen line, wire or streak from a new crack: a crack zigzags round the aggregate, and they do not."""

import numpy as np

from crackline.geometry import Points, arc_lengths, resample, smooth_line

_SHORTEST, _STEPS, _BENDS = 60, 2, 10  # in pixels, or in coarser units along a broad line
_UNITS_A_WIDTH = 12
_LEAST_ZIGZAG = 0.125  # over 60 px, about 19 in 20 cracks of the training photos have more


def is_as_smooth_as_drawn(line_px: Points, width_px: float) -> bool:
    """A short line never is, since a crack may run straight for a little way."""
    line = line_px / max(1, width_px / _UNITS_A_WIDTH)
    if arc_lengths(line)[-1] < _SHORTEST:
        return False
    line = resample(line, 1.0)
    course = smooth_line(line, _BENDS)
    course = 2 * course - smooth_line(course, _BENDS)  # smoothing cuts the corner of a curve, and this puts it back
    return bool(np.median(np.linalg.norm(smooth_line(line, _STEPS) - course, axis=1)) < _LEAST_ZIGZAG)

"""The machine's mask with an inspector's edits in it."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np
from scipy.spatial import cKDTree

from crackline.branches import hidden
from crackline.geometry import Mask, Pixels, Points
from crackline.grade.assessed import BY_HAND, AssessedCrack, AssessedInput
from crackline.results import Crack

_SUBPIXEL_BITS = 3
_THINNEST_PX = 2
_UNDECIDED_PX = 12


def excluded_mask(result: AssessedInput, shape: tuple[int, ...]) -> Mask:
    excluded = np.zeros(shape[:2], np.uint8)
    for corners in result.excluded_px:  # one at a time, since two that overlap would cancel
        cv2.fillPoly(excluded, [np.array(corners).round().astype(np.int32)], 1)
    return excluded.view(bool)


def undecided_mask(result: AssessedInput, mask: Mask) -> Mask:
    """Round the candidates that are still open, but not on the cracks' own `mask`."""
    undecided = np.zeros(mask.shape, np.uint8)
    for candidate in result.candidates:
        lines = [np.array(branch.points_px).round().astype(np.int32) for branch in candidate.branches]
        cv2.polylines(undecided, lines, False, 1, round(2 * candidate.mask_width_px) + _UNDECIDED_PX)
    return np.asarray(undecided.view(bool) & ~mask)


def corrected_mask(mask: Mask, result: AssessedInput) -> Mask:
    """Without the rejected cracks and the excluded areas, and with the drawn lines at their measured width."""
    corrected, cracks = mask.astype(np.uint8), (*result.cracks, *result.under_minimum)
    if result.rejected:
        rejected = _points(result.rejected)
        rows, columns = np.nonzero(mask)
        nearest = cKDTree(np.vstack([rejected, _points(cracks)])).query(np.column_stack([columns, rows]))[1]
        # A speck that was never a crack stays, however near a rejected one it lies.
        labels = cv2.connectedComponents(corrected)[1]
        x, y = np.clip(rejected.round().astype(int), 0, np.array(mask.shape[::-1]) - 1).T
        near_line = np.zeros(mask.shape, np.uint8)
        near_line[y, x] = 1
        touched = np.unique(labels[cv2.dilate(near_line, np.ones((5, 5), np.uint8)) > 0])
        erased = (nearest < len(rejected)) & np.isin(labels[rows, columns], touched)
        corrected[rows[erased], columns[erased]] = 0
    by_hand = [crack for crack in cracks if crack.review in BY_HAND]
    return np.asarray(drawn_mask(corrected, by_hand) & ~excluded_mask(result, mask.shape))


def drawn_mask(canvas: Pixels, cracks: Sequence[Crack]) -> Mask:
    """The canvas of 0 and 1, with the cracks drawn into it at their measured width."""
    for crack in cracks:
        for branch in crack.branches:
            points = (np.array(branch.points_px) * 2**_SUBPIXEL_BITS).round().astype(int).tolist()
            steps = zip(points, points[1:], branch.widths_px or [0.0] * len(points), strict=False)
            for start, end, width in compress(steps, ~hidden(branch)):
                # OpenCV's pen of thickness n paints about n + 1 pixels.
                cv2.line(canvas, start, end, 1, max(_THINNEST_PX, round(width - 1)), shift=_SUBPIXEL_BITS)
    return canvas.view(bool)


def _points(cracks: tuple[AssessedCrack, ...]) -> Points:
    return np.vstack([np.empty((0, 2)), *(branch.points_px for crack in cracks for branch in crack.branches)])

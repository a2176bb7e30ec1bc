"""Whether two pictures show the same grain of the surface, cell by cell, near a guessed homography.

Joints, bolts, tie holes and printed cards repeat, and match under a wrong guess as well. Pores and grit do not. So
lines, edges and print are blanked, and a cell counts only if it finds its twin where its neighbours find theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackline.geometry import Floats, Mask, Pixels, Points, frame_grid, project
from crackline.io.pyramid import within
from crackline.register.motion import inside

_CELL_PX, _REACH_PX, _MOST_CELLS = 24, 6, 240
_LEAST_PEAK, _SAME_SHIFT_PX, _LEAST_NEIGHBOURS = 0.25, 1.5, 2
_FLAT_LEVELS = 0.12  # of band-passed grey. Less is a clipped or blank part
_PRINT_LEVELS, _SOFT_LEVELS, _PLAIN_LEVELS, _PLAIN_AT_PX = 5, 0.3, 0.5, 280
_ROUGHNESS_AT_PX = 480


@dataclass(frozen=True)
class Sample:
    """A picture, grey and perhaps shrunk."""

    grey: Pixels
    size_px: tuple[int, int]
    """Of the full-size picture, whose pixels all points are in."""
    px_each: float = 1
    """How many of those each of its own stands for, along a side."""
    surface: Mask | None = None
    """Of any size."""
    targets: Sequence[Points] = ()
    """The corners of each one's black square."""


@dataclass(frozen=True)
class Cells:
    """Those of the shared part that have texture in both pictures."""

    first: Points
    second: Points
    """Where each cell of the first was found, or else expected."""
    agrees: Mask
    px_each: float
    """The size of the pixels that were compared, in the second picture's."""
    step_px: float
    """Between cells, in the second picture."""
    brighter: float = 0
    """The logarithm of the second's grey levels over the first's."""
    is_soft: bool = False
    """One of them holds no detail this fine, not even noise: it is blurred, or was smoothed."""


def shared_outline(first: Sample, second: Sample, homography: Floats) -> Points:
    """Points all over what the two share, in the second."""
    theirs, mine = frame_grid(second.size_px, 24), project(homography, frame_grid(first.size_px, 24))
    is_shared = inside(project(np.linalg.inv(homography), theirs), first.size_px)
    return np.vstack([theirs[is_shared], mine[inside(mine, second.size_px)]])


def zoom_at(homography: Floats, point: Floats) -> float:
    """How much it enlarges things there. NaN if it mirrors them, or they lie beyond its horizon."""
    depth = homography[2] @ (*point, 1)
    area = np.linalg.det(homography) / depth**3 if depth > 0 else np.nan
    return float(np.sqrt(area)) if area > 0 else np.nan


def compare(first: Sample, second: Sample, homography: Floats, most_pixels: float) -> Cells | None:
    """At the finest detail that both show, unless the shared part would then have more pixels than these."""
    outline = shared_outline(first, second, homography)
    if len(outline) < 8:
        return None
    back = np.linalg.inv(homography)
    zoom, area = 1 / zoom_at(back, outline.mean(axis=0)), cv2.contourArea(cv2.convexHull(outline.astype(np.float32)))
    px_each = max(second.px_each, first.px_each * zoom, np.sqrt(area / most_pixels))
    if not (0.05 < zoom < 20 and area > (3 * _CELL_PX * px_each) ** 2):
        return None
    low = outline.min(axis=0)
    size = tuple((np.ptp(outline, axis=0) / px_each + 1).astype(int).tolist())
    if min(size) < 2 * _CELL_PX:
        return None
    to_second = np.array([[px_each, 0, low[0]], [0, px_each, low[1]], [0, 0, 1]])
    mine, is_mine = resampled(first, back @ to_second, size, px_each / zoom)
    theirs, is_theirs = resampled(second, to_second, size, px_each)
    is_shared = cv2.erode(is_mine * is_theirs, np.ones((5, 5), np.uint8)) > 0
    if not is_shared.any():
        return None
    step = max(_CELL_PX * 3 // 4, round(np.sqrt(np.count_nonzero(is_shared) / _MOST_CELLS)))
    (my_grain, my_strength), (their_grain, their_strength) = _grain(mine, is_shared), _grain(theirs, is_shared)
    centres, shifts, agrees = _cells(my_grain, their_grain, step)
    levels = [np.median(each[::4, ::4][is_shared[::4, ::4]] if agrees.any() else 0) + 4 for each in (mine, theirs)]
    here, there = project(back @ to_second, centres), project(to_second, centres + shifts * agrees[:, None])
    brighter = float(np.log(levels[1] / levels[0]))
    return Cells(
        here, there, agrees, px_each, step * px_each, brighter, min(my_strength, their_strength) < _SOFT_LEVELS
    )


def resampled(sample: Sample, to_picture: Floats, size: tuple[int, ...], px_each: float) -> tuple[Floats, Pixels]:
    """The picture on another grid, whose pixels are about `px_each` of its full size's; and where that is surface."""
    grey, shrink = sample.grey, px_each / sample.px_each
    if (whole := int(min(shrink + 0.3, *grey.shape))) > 1:
        grey = grey[: grey.shape[0] // whole * whole, : grey.shape[1] // whole * whole]
        grey = cv2.resize(grey, None, fx=1 / whole, fy=1 / whole, interpolation=cv2.INTER_AREA)
    surface = np.ones((64, 64), np.uint8) if sample.surface is None else sample.surface.view(np.uint8)

    def warped(plane: Pixels, zooms: Floats, flags: int, border: int) -> Pixels:
        shrinking = np.array([[zooms[0], 0, (zooms[0] - 1) / 2], [0, zooms[1], (zooms[1] - 1) / 2], [0, 0, 1]])
        flags |= cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(plane, shrinking @ to_picture, size, flags=flags, borderMode=border)

    zooms = np.full(2, 1 / sample.px_each / max(1, whole))
    return (
        warped(grey.astype(np.float32), zooms, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE),
        warped(surface, np.divide(surface.shape[::-1], sample.size_px), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT),
    )


def is_plain(sample: Sample) -> bool:
    """Whether it has too little texture for a disagreement to mean anything, as on smooth paint."""
    grey = within(sample.grey, _PLAIN_AT_PX).astype(np.float32)
    return bool(np.quantile(_detail(grey)[1], 0.2) < _PLAIN_LEVELS)


def roughness(sample: Sample) -> Sample:
    """The strength of its grain as a picture, in which a grain that is half as strong again is a tenth lighter."""
    grey = within(sample.grey, _ROUGHNESS_AT_PX)
    levels = cv2.convertScaleAbs(np.sqrt(np.sqrt(_detail(grey.astype(np.float32))[1] + _FLAT_LEVELS)), alpha=100)
    return replace(sample, grey=levels, px_each=sample.px_each * max(sample.grey.shape) / max(grey.shape))


def _detail(grey: Floats) -> tuple[Floats, Floats]:
    """Band-passed, and the strength of that round each pixel."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.9)
    detail = smooth - cv2.blur(smooth, (7, 7))
    return detail, cv2.blur(np.abs(detail), (9, 9))


def _grain(grey: Floats, is_shared: Mask) -> tuple[Floats, float]:
    """Fine texture at one strength, but 0 along strong lines and edges, and on print. Also its usual strength."""
    detail, strength = _detail(grey)
    across, down = (cv2.Sobel(detail, -1, dx, 1 - dx, ksize=1) for dx in (1, 0))
    xx, yy, xy = (cv2.blur(product, (11, 11)) for product in (across * across, down * down, across * down))
    is_lined = (xx - yy) ** 2 + 4 * xy**2 > (0.6 * (xx + yy)) ** 2
    faint, usual = np.quantile(strength[::3, ::3][is_shared[::3, ::3] | ~is_shared[::3, ::3].any()], (0.25, 0.5))
    is_made = (is_lined & (strength > 1.5 * usual)) | (strength > max(_PRINT_LEVELS, 4 * faint))
    return detail / (strength + _FLAT_LEVELS) * (is_shared & ~is_made & (strength > _FLAT_LEVELS)), float(usual)


def _cells(first: Floats, second: Floats, step: int) -> tuple[Points, Points, Mask]:
    """The centres of the cells with texture, how far off each is found in the second, and which of them to believe."""
    filled = cv2.blur(((first != 0) & (second != 0)).astype(np.float32), (_CELL_PX, _CELL_PX))
    tops, lefts = (np.arange((side - _CELL_PX) % step // 2, side - _CELL_PX + 1, step) for side in first.shape)
    has_texture = filled[np.ix_(tops + _CELL_PX // 2, lefts + _CELL_PX // 2)] > 0.45
    second, span = np.pad(second, _REACH_PX), _CELL_PX + 2 * _REACH_PX
    shifts = np.full((len(tops), len(lefts), 2), np.nan)
    for row, column in np.argwhere(has_texture).tolist():
        top, left = tops[row], lefts[column]
        cell = first[top : top + _CELL_PX, left : left + _CELL_PX]
        scores = cv2.matchTemplate(second[top : top + span, left : left + span], cell, cv2.TM_CCORR_NORMED)
        _, peak, _, (x, y) = cv2.minMaxLoc(scores)
        if peak > _LEAST_PEAK and 0 < x < 2 * _REACH_PX and 0 < y < 2 * _REACH_PX:
            shifts[row, column] = x + _vertex(*scores[y, x - 1 : x + 2]), y + _vertex(*scores[y - 1 : y + 2, x])
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(shifts, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan), (3, 3), axis=(0, 1)
    )
    alike = np.linalg.norm(around - shifts[..., None, None], axis=2) < _SAME_SHIFT_PX
    agrees = alike.sum(axis=(2, 3)) > _LEAST_NEIGHBOURS
    centres = np.stack(np.meshgrid(lefts, tops), axis=-1) + (_CELL_PX - 1) / 2
    return centres[has_texture], np.nan_to_num(shifts[has_texture] - _REACH_PX), agrees[has_texture]


def _vertex(before: float, peak: float, after: float) -> float:
    return float((before - after) / min(2 * (before - 2 * peak + after), -1e-6))

"""Finding cracks in a picture and in shrunken copies of it, with any source of the segmenter's two maps."""

import cv2
import numpy as np

from crackline.find.decide import SHRINK, Decided, Level, decide
from crackline.find.marks import Judge
from crackline.find.protocol import Found, Segment
from crackline.geometry import Mask, Pixels
from crackline.models.card import Thresholds
from crackline.skeleton import thin
from crackline.tiling import Window, grown

_SMALLEST_COARSE_PX = 96
_WIDE_PX = 5  # the network is taught cracks up to 26 px; a coarser view answers only for what is about that wide
_WIDE_LENGTH_PX = 50
_LONGEST_GAP_PX, _SURROUNDINGS_PX = 100, 8
_DEEPER_THAN_GRAIN = 1.5  # sound rendered concrete reaches this, and most gaps in training photos pass it
_SURE_SOFT, _SOFT_AREA_PX, _SOFT_SEEN_SHARE, _BROAD_PX = 0.9, 100, 0.2, 4


def pyramid(rgb: Pixels, segment: Segment) -> list[Level]:
    """At full size, at a quarter and at a sixteenth."""
    views = [rgb]
    for _ in range(2):
        height, width = (max(1, side // SHRINK) for side in views[-1].shape[:2])
        views.append(
            cv2.resize(views[-1][: height * SHRINK, : width * SHRINK], (width, height), interpolation=cv2.INTER_AREA)
        )
    return [Level(view, *segment(view)) for view in views]


def close_gaps(near: Pixels, coarse: Level) -> None:
    """In a soft photo a crack drops out at full size where the coarser view still sees it. Draw it across, in place.

    Only between two pieces that the full size believes in: past a tip, the coarser view merely overshoots.
    And only along a dark line, since it also runs on across sound concrete. Other gaps are left for a bridge.
    """
    height, width = coarse.near.shape
    shrunk = cv2.resize(near[: height * SHRINK, : width * SHRINK], (width, height), interpolation=cv2.INTER_AREA)
    _, pieces = cv2.connectedComponents((shrunk > 64).view(np.uint8))
    seen = np.isin(pieces, pieces[shrunk > 127])
    line = np.zeros_like(seen)
    line[tuple(thin(coarse.near > 127).T[::-1])] = True
    _, gaps, stats, _ = cv2.connectedComponentsWithStats((line & ~seen).view(np.uint8))
    for label, (x, y, across, down, _) in enumerate(stats[1:], 1):
        left, top = max(0, x - 3), max(0, y - 3)
        window = slice(top, y + down + 3), slice(left, x + across + 3)
        around = cv2.dilate((gaps[window] == label).view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
        links_pieces = len(np.unique(pieces[window][around & seen[window]])) > 1
        if max(across, down) <= _LONGEST_GAP_PX and links_pieces and _is_dark_line(coarse.rgb, gaps, label, window):
            for row, column in np.argwhere(around & line[window]) + np.array([top, left]):
                spot = near[tuple(slice(max(0, SHRINK * at - 1), SHRINK * at + 5) for at in (row, column))]
                np.maximum(spot, coarse.near[row, column] // 4 * 3, out=spot)


def _is_dark_line(rgb: Pixels, gaps: np.ndarray, label: int, window: Window) -> bool:
    window = grown(window, _SURROUNDINGS_PX, (rgb.shape[1], rgb.shape[0]))
    logs = np.log(rgb[window][..., 1].astype(np.float32) + 12)
    depths = cv2.dilate(
        cv2.morphologyEx(logs, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8)), np.ones((3, 3), np.uint8)
    )
    return bool(np.median(depths[gaps[window] == label]) > _DEEPER_THAN_GRAIN * np.median(depths))


def cracks_in(levels: list[Level], thresholds: Thresholds, judge: Judge | None) -> Found:
    fine = decide(levels[0], levels[1].near, thresholds, judge)
    mask, candidates, probability = fine.mask, fine.candidates, fine.probability
    for level, shrink in zip(levels[1:], (SHRINK, SHRINK**2), strict=True):
        if min(level.near.shape) >= _SMALLEST_COARSE_PX:
            coarser = levels[2].near if shrink == SHRINK else np.ascontiguousarray(level.near[::SHRINK, ::SHRINK])
            coarse = decide(level, coarser, thresholds, judge)
            wide_cracks = _wide_parts(coarse.mask) | (shrink == SHRINK and _soft_cracks(coarse, mask))
            for marks, wide in ((mask, wide_cracks), (candidates, _wide_parts(coarse.candidates))):
                if wide.any():
                    enlarged = cv2.resize(np.where(wide, level.body, np.uint8(0)), None, fx=shrink, fy=shrink)
                    added = np.divmod(np.flatnonzero(enlarged > int(255 * thresholds.body)), enlarged.shape[1])
                    is_judged = (mask[added] | marks[added]) & (probability[added] > 0)
                    probability[added] = np.where(is_judged, probability[added], np.median(coarse.probability[wide]))
                    marks[added] = True
    candidates[mask] = False
    return Found(mask, probability, candidates=candidates)


def _soft_cracks(coarse: Decided, fine_mask: Mask) -> Mask:
    """What the coarser view is sure of, and is too blurred for the full size: a crack, or the rest of a broad one."""
    if not (sure := coarse.mask & (coarse.probability > 255 * _SURE_SOFT)).any():
        return sure
    count, labels = cv2.connectedComponents((coarse.probability > 0).view(np.uint8))
    rows, columns = np.divmod(np.flatnonzero(fine_mask), fine_mask.shape[1])
    shrunk = np.zeros(np.add(sure.shape, 1), np.uint8)  # the fine view may reach into one more row and column
    shrunk[rows // SHRINK, columns // SHRINK] = 1
    seen = cv2.dilate(shrunk, np.ones((3, 3), np.uint8))[:-1, :-1] > 0
    pieces = np.asarray(labels, int)
    areas, seen_areas = (np.bincount(pieces[each], minlength=count) for each in (sure, sure & seen))
    lengths = np.bincount(pieces[tuple(thin(sure).T[::-1])], minlength=count)
    is_missed = (areas > _SOFT_AREA_PX) & (seen_areas < _SOFT_SEEN_SHARE * areas)
    is_cut_short = (areas - seen_areas > _SOFT_AREA_PX) & (areas > _BROAD_PX * lengths)
    return np.asarray((is_missed | is_cut_short)[pieces] & sure)


def _wide_parts(mask: Mask) -> Mask:
    if not mask.any():
        return mask
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_WIDE_PX, _WIDE_PX))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc))
    long_enough = stats[:, 2:4].max(axis=1) >= _WIDE_LENGTH_PX
    long_enough[0] = False
    return np.asarray(cv2.dilate(long_enough[labels].view(np.uint8), disc).view(bool) & mask)

"""Straight edges that cross a whole picture: where a wall may step forward or back.

A step changes the tone from one side to the other, since it hides some of the sky or lies nearer to the flash. A joint,
a formwork line, a cable or a crack is a thin line with one tone on both sides, and is no edge.
"""

from collections.abc import Iterator

import cv2
import numpy as np
import shapely
from scipy.ndimage import median_filter

from crackline.geometry import Floats, Points, heading
from crackline.io.pyramid import within
from crackline.register.texture import Sample

_WORKING_PX, _PIECE_PX, _LINE_PX = 256, 16, 5
_TURNS, _LEANS = 24, 9
_BESIDE_PX, _PEAK = 31, 0.6
_LEAST_PIECES, _BROKEN_SHARE = 8, 0.3
_LEAST_TIMES, _LEAST_CONTRAST = 3, 0.015  # of the usual change of tone, and in the logarithm of grey levels
_LEAST_AREA, _MOST_EDGES, _SAME_PX = 0.05, 8, 8


def edges_in(sample: Sample) -> list[Points]:
    """The two ends of each, in the full-size picture's pixels, the strongest first."""
    tones = np.log(within(sample.grey, _WORKING_PX) + np.float32(8))
    if sample.surface is not None:
        tones[cv2.resize(sample.surface.view(np.uint8), tones.shape[::-1]) == 0] = np.nan
    frame, kept = shapely.box(0, 0, *tones.shape[::-1]), list[shapely.LineString]()
    for _, ends in sorted(_lines(tones), key=lambda each: -each[0]):
        line = shapely.LineString(ends) & frame
        if len(kept) < _MOST_EDGES and not any(line.hausdorff_distance(other) < _SAME_PX for other in kept):
            parts = shapely.get_parts(frame - shapely.LineString(ends).buffer(0.1))
            kept += [line] * bool(len(parts) > 1 and shapely.area(parts).min() > _LEAST_AREA * frame.area)
    zoom = np.divide(sample.size_px, tones.shape[::-1])
    return [shapely.get_coordinates(line) * zoom - 0.5 for line in kept]


def _lines(tones: Floats) -> Iterator[tuple[float, Floats]]:
    """Each with its strength. The picture is turned a few ways, and short pieces are then added up at each lean."""
    count = int(np.ceil(np.hypot(*tones.shape) / _PIECE_PX))
    side, middle = count * _PIECE_PX, np.divide(tones.shape[::-1], 2)
    axes = [np.column_stack([heading(turn), heading(turn + 90)]) for turn in np.arange(_TURNS) * 180 / _TURNS]
    leans = np.tan(np.pi / _TURNS * (np.arange(_LEANS) - _LEANS // 2) / _LEANS)
    shifts = np.rint(np.outer(leans, np.arange(count) - (count - 1) / 2) * _PIECE_PX).astype(int)
    columns = (np.arange(side)[:, None] + shifts[:, None]).clip(0, side - 1)
    for own in axes:
        changes = _sharp(_changes(tones, own, middle - own.sum(axis=1) * side / 2, count))
        pieces = changes[np.arange(count), columns]
        seen = np.isfinite(pieces).sum(axis=2)
        agreeing = np.maximum((pieces > 0).sum(axis=2), (pieces < 0).sum(axis=2))
        is_edge = (seen >= _LEAST_PIECES) & (agreeing >= (1 - _BROKEN_SHARE) * seen)
        strengths = (is_edge * np.nansum(np.sqrt(np.abs(pieces)), axis=2)).astype(np.float32)
        is_peak = is_edge & (strengths == cv2.dilate(strengths, np.ones((2 * _LEANS - 1, _SAME_PX + 1), np.uint8)))
        for lean, column in np.argwhere(is_peak):
            ends = np.array([column + 0.5 - side / 2, 0]) + np.outer((-side, side), (leans[lean], 1))
            yield float(strengths[lean, column]), middle + ends @ own.T


def _changes(tones: Floats, axes: Floats, corner: Floats, count: int) -> Floats:
    """How much the tone changes from left to right across each upright piece of the turned picture. NaN outside it."""
    side, warp = count * _PIECE_PX, np.column_stack([axes, corner + axes.sum(axis=1) / 2 - 0.5])
    turned = cv2.warpAffine(
        tones, warp, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=np.nan
    )
    pieces = turned.reshape(count, _PIECE_PX, side).mean(axis=1)
    is_out = cv2.dilate(np.isnan(pieces).view(np.uint8), np.ones((1, 2 * _LINE_PX + 5), np.uint8)).view(bool)
    # A median takes away thin lines, dark or light, and leaves an edge as it is.
    level = _medians(pieces, 2 * _LINE_PX + 1)
    return np.where(is_out, np.nan, np.roll(level, -2, axis=1) - np.roll(level, 2, axis=1))


def _sharp(changes: Floats) -> Floats:
    """0 for those that do not stand out from the ones beside them, as on a rough wall or at the rim of a stain."""
    sizes = np.abs(np.nan_to_num(changes))
    is_peak = sizes >= _PEAK * cv2.dilate(sizes, np.ones((1, _SAME_PX + 1), np.uint8))
    least = np.maximum(_LEAST_CONTRAST, _LEAST_TIMES * _medians(sizes, _BESIDE_PX))
    return np.asarray(changes * (is_peak & (sizes > least)))


def _medians(rows: Floats, length: int) -> Floats:
    """Of the rows laid end to end, which is many times quicker. Their ends lie outside the picture."""
    return np.asarray(median_filter(np.nan_to_num(rows).ravel(), length).reshape(rows.shape))

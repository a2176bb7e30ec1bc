"""What is kept of a picture to find it again in others, and which of two pictures' landmarks go together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from crackline.geometry import Floats, Ints, Mask, Pixels, Points

# The side that SIFT is given, which it doubles, by the picture's: the time must stay a small share of inspecting's.
_WORKING_PX = (0, 160, 400, 640, 1200, 1700, 3400), (0, 160, 170, 235, 440, 560, 1000)
_THOROUGH_PX = (0, 256, 480, 800, 1700, 3400), (0, 256, 280, 540, 620, 1000)
ALWAYS_THOROUGH_PX = 3400
"""A picture this long gains nothing by `is_thorough`."""
_LEAST_SIDE_PX = 48
_ROW = np.dtype([("points", "<f4", 2), ("frames", "<c8"), ("descriptors", "u1", 128)])
_PX_EACH, _THOROUGH_PX_EACH, _MOST_LANDMARKS = 110, 75, 1800
_CELLS_A_SIDE = 6
_RATIO, _MOST_MATCHES, _LEAST_ZOOM = 0.88, 400, 2.8
_TURN_AND_ZOOM, _SKEW = 0.4, 0.35  # what opposite tilts of 30 degrees and SIFT's own errors leave between two matches


@dataclass(frozen=True)
class Landmarks:
    points: Points
    """In the pixels of the full-size picture."""
    frames: Floats
    """Each one's size and direction, as a complex number."""
    descriptors: Pixels
    """SIFT's, as their square roots: Arandjelović and Zisserman's RootSIFT."""

    def to_bytes(self) -> bytes:
        """Bare rows after their count, since they are read again for every pair."""
        rows = np.empty(len(self.points), _ROW)
        for name, column in vars(self).items():
            rows[name] = column
        return len(rows).to_bytes(4, "little") + rows.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError if they are cut short."""
        rows = np.frombuffer(content, _ROW, int.from_bytes(content[:4], "little"), offset=4)
        return cls(rows["points"].copy(), rows["frames"].copy(), rows["descriptors"].copy())


def landmarks_of(
    grey: Pixels, size_px: tuple[int, int], surface: Mask | None = None, *, is_thorough: bool = True
) -> Landmarks:
    """`grey` shows the whole of a picture of `size_px`, and may be shrunk. `surface` may be of any size.

    Being thorough takes longer on a small picture, and lets it be the overview of a close-up five times as fine.
    """
    longest_px = min(np.interp(max(size_px), *(_THOROUGH_PX if is_thorough else _WORKING_PX)), max(grey.shape))
    working = [max(1, round(side * longest_px / max(grey.shape))) for side in grey.shape[::-1]]
    found: list[cv2.KeyPoint] = []
    descriptors = np.empty((0, 128), np.float32)
    if min(working) >= _LEAST_SIDE_PX:
        texture = _evened(cv2.resize(grey, working, interpolation=cv2.INTER_AREA))
        allowed = None if surface is None else cv2.resize(surface.view(np.uint8), working)
        sift = cv2.SIFT.create(contrastThreshold=0.03, enable_precise_upscale=True)
        count = min(_MOST_LANDMARKS, texture.size // (_THOROUGH_PX_EACH if is_thorough else _PX_EACH))
        if found := _spread(list(sift.detect(texture, allowed)), working, count):
            descriptors = np.asarray(sift.compute(texture, found)[1])
    zoom = np.divide(size_px, working)
    points = (np.array([each.pt for each in found]).reshape(-1, 2) + 0.5) * zoom - 0.5
    frames = np.array([each.size * zoom[0] * np.exp(1j * np.radians(each.angle)) for each in found], np.complex64)
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    return Landmarks(points.astype(np.float32), frames, np.minimum(512 * roots, 255).astype(np.uint8))


def _evened(grey: Pixels) -> Pixels:
    """One contrast everywhere. It keeps the broad stains, which are all that an overview shares with a close-up."""
    reach = (max(grey.shape) // 8 | 1,) * 2
    detail = np.log(grey.astype(np.float32) + 16)
    detail -= cv2.blur(detail, reach)
    detail /= cv2.blur(np.abs(detail), reach) + 0.004
    return np.asarray(127.5 + 127 * np.tanh(detail / 4), np.uint8)


def _spread(found: list[cv2.KeyPoint], size: list[int], count: int) -> list[cv2.KeyPoint]:
    """The best of each part of the picture, since an overlap may be a strip along one edge. Large ones last longer."""
    x, y, sizes, responses = np.array([(*each.pt, each.size, each.response) for each in found]).reshape(-1, 4).T
    cells = x * _CELLS_A_SIDE // size[0] + _CELLS_A_SIDE * (y * _CELLS_A_SIDE // size[1])
    order = np.lexsort((y, x, -responses * np.sqrt(sizes), cells))
    ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return [found[index] for index in order[np.argsort(ranks, kind="stable")[:count]]]


def unit_rows(descriptors: Pixels) -> Floats:
    """So that a dot product is a likeness, 1 at most."""
    rows = descriptors.astype(np.float32)
    return np.asarray(rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None])


def matches(first: Landmarks, second: Landmarks) -> Iterator[Ints]:
    """Lists of (n, 2) indices, of which many are wrong.

    The first has those that are each other's nearest by a margin. The others take one picture for a close-up inside the
    other: so few of its landmarks are broad enough to show there that each gets its nearest, with no margin asked.
    """
    if min(len(first.points), len(second.points)) < 2:
        return
    likeness = unit_rows(first.descriptors) @ unit_rows(second.descriptors).T
    rows, nearest = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    is_mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = -1
    ratios = np.sqrt(np.maximum(1 - best, 0) / np.maximum(1 - likeness.max(axis=1), 1e-6))
    likeness[rows, nearest] = best
    kept = np.flatnonzero(is_mutual & (ratios < _RATIO))
    kept = kept[np.argsort(ratios[kept], kind="stable")[:_MOST_MATCHES]]
    yield np.column_stack([kept, nearest[kept]])
    yield _as_close_up(first, second, likeness)
    yield _as_close_up(second, first, likeness.T)[:, ::-1]


def _as_close_up(near: Landmarks, far: Landmarks, likeness: Floats) -> Ints:
    sizes, theirs = (np.abs(each.frames) / np.abs(each.frames).min() for each in (near, far))
    broad = np.flatnonzero(sizes > _LEAST_ZOOM)
    fitting = likeness[broad] * (theirs * _LEAST_ZOOM < sizes[broad, None])
    kept = np.argsort(-fitting.max(axis=1), kind="stable")[: _MOST_MATCHES // 2]
    return np.column_stack([broad, fitting.argmax(axis=1)])[kept]


def largest_accord(first: Landmarks, second: Landmarks, pairs: Ints) -> Ints:
    """The rows of `pairs` that follow the turn, zoom and shift of the one that most of them follow.

    One match says where every other should lie, so this works where RANSAC would need millions of draws.
    """
    if not len(pairs):
        return np.empty(0, int)
    mine, theirs = pairs.T
    here, there = (own.points[kept].view(np.complex64)[:, 0] for own, kept in ((first, mine), (second, theirs)))
    turns = second.frames[theirs] / first.frames[mine]
    expected, got = (here - here[:, None]) * turns[:, None], there - there[:, None]
    follows = np.abs(got - expected) <= _SKEW * np.abs(expected)
    follows &= np.abs(turns - turns[:, None]) <= _TURN_AND_ZOOM * np.abs(turns[:, None])
    followers = np.flatnonzero(follows[follows.sum(axis=1).argmax()])
    return np.asarray(followers[np.unique(there[followers], return_index=True)[1]])  # SIFT may give a spot twice

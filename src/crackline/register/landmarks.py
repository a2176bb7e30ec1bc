"""What is kept of a picture to find it again in others, and which of two pictures' landmarks go together."""

import io
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from crackline.geometry import Floats, Ints, Mask, Pixels, Points
from crackline.io.arrays import ONE_AT_A_TIME

_SHRINK, _LEAST_WORKING_PX, _MOST_WORKING_PX = 2.4, 280, 1000  # SIFT doubles what it is given
_LEAST_SIDE_PX = 48
_PX_EACH, _MOST_LANDMARKS = 100, 2400
_CELLS_A_SIDE = 6
_RATIO, _MOST_MATCHES = 0.88, 400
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
        np.savez(stream := io.BytesIO(), **vars(self))
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with ONE_AT_A_TIME, np.load(io.BytesIO(content)) as stored:
            return cls(**stored)


def landmarks_of(grey: Pixels, size_px: tuple[int, int], surface: Mask | None = None) -> Landmarks:
    """`grey` shows the whole of a picture of `size_px`, and may be shrunk. `surface` may be of any size."""
    longest_px = min(np.clip(max(size_px) / _SHRINK, _LEAST_WORKING_PX, _MOST_WORKING_PX), max(grey.shape))
    working = [max(1, round(side * longest_px / max(grey.shape))) for side in grey.shape[::-1]]
    found: list[cv2.KeyPoint] = []
    descriptors = np.empty((0, 128), np.float32)
    if min(working) >= _LEAST_SIDE_PX:
        texture = _evened(cv2.resize(grey, working, interpolation=cv2.INTER_AREA))
        allowed = None if surface is None else cv2.resize(surface.view(np.uint8), working)
        sift = cv2.SIFT.create(contrastThreshold=0.03, enable_precise_upscale=True)
        if found := _spread(list(sift.detect(texture, allowed)), working):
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


def _spread(found: list[cv2.KeyPoint], size: list[int]) -> list[cv2.KeyPoint]:
    """The best of each part of the picture, since an overlap may be a strip along one edge. Large ones last longer."""
    x, y, sizes, responses = np.array([(*each.pt, each.size, each.response) for each in found]).reshape(-1, 4).T
    cells = x * _CELLS_A_SIDE // size[0] + _CELLS_A_SIDE * (y * _CELLS_A_SIDE // size[1])
    order = np.lexsort((y, x, -responses * np.sqrt(sizes), cells))
    ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    count = min(_MOST_LANDMARKS, size[0] * size[1] // _PX_EACH)
    return [found[index] for index in order[np.argsort(ranks, kind="stable")[:count]]]


def unit_rows(descriptors: Pixels) -> Floats:
    """So that a dot product is a likeness, 1 at most."""
    rows = descriptors.astype(np.float32)
    return np.asarray(rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None])


def matches(first: Landmarks, second: Landmarks) -> Ints:
    """(n, 2) indices of those that are each other's nearest by a margin, the clearest first. Many are still wrong."""
    if min(len(first.points), len(second.points)) < 2:
        return np.empty((0, 2), int)
    likeness = unit_rows(first.descriptors) @ unit_rows(second.descriptors).T
    rows, nearest = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    is_mutual = best >= likeness.max(axis=0)[nearest]
    likeness[rows, nearest] = -1
    ratios = np.sqrt(np.maximum(1 - best, 0) / np.maximum(1 - likeness.max(axis=1), 1e-6))
    kept = np.flatnonzero(is_mutual & (ratios < _RATIO))
    kept = kept[np.argsort(ratios[kept], kind="stable")[:_MOST_MATCHES]]
    return np.column_stack([kept, nearest[kept]])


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

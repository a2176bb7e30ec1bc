"""Array types and polyline arithmetic.

Points are (x, y) with pixel centres on integers and y pointing down. Images are RGB.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs give every result an open dtype, so these names document the dtype and do not enforce it.
Pixels = NDArray[Any]  # uint8, (height, width, 3) or (height, width)
Mask = NDArray[Any]  # bool
Floats = NDArray[Any]
Ints = NDArray[Any]
Points = NDArray[Any]  # float, (n, 2)


def arc_lengths(points: Points) -> Floats:
    """Distance along a polyline at each of its points.

    >>> arc_lengths(np.array([[0, 0], [3, 4], [3, 5]])).tolist()
    [0.0, 5.0, 6.0]
    """
    steps = np.subtract(points[1:], points[:-1], dtype=float)
    return np.concatenate([[0.0], np.sqrt(np.einsum("ij,ij->i", steps, steps)).cumsum()])


def median(values: Floats) -> float:
    """Of values that hold no NaN. On a few hundred, `np.median` spends ten times as long on its own checks."""
    ordered = np.sort(values, axis=None)
    return (float(ordered[len(ordered) // 2]) + float(ordered[(len(ordered) - 1) // 2])) / 2


def polyline_length(points: Points) -> float:
    return float(arc_lengths(points)[-1])


def resample(points: Points, step: float, along: Floats | None = None) -> Points:
    """Evenly spaced points, about `step` apart, from one end of a polyline to the other.

    With its distances given as `along`, further columns of `points` may hold any values that go with them.
    """
    along = arc_lengths(points) if along is None else along
    stations = np.linspace(0, along[-1], max(2, round(along[-1] / step) + 1))
    return np.column_stack([np.interp(stations, along, column) for column in points.T])


def smooth_line(points: Points, sigma: float) -> Points:
    """Evenly spaced points under a Gaussian of `sigma` samples. The ends stay put, and a straight line stays whole."""
    reach = min(int(3 * sigma), len(points) - 1)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    mirrored = np.vstack([2 * points[0] - points[reach:0:-1], points, 2 * points[-1] - points[::-1][1 : reach + 1]])
    return np.column_stack([np.convolve(column, kernel / kernel.sum(), "valid") for column in mirrored.T])


def along(values: Floats, sigma: float) -> Floats:
    """Gaussian smoothing of values that go with a line's points."""
    row = np.ascontiguousarray(values, np.float32)[None]
    return np.asarray(
        cv2.sepFilter2D(row, -1, _gaussian(sigma), np.ones(1, np.float32), borderType=cv2.BORDER_REFLECT)[0]
    )


@lru_cache(maxsize=32)
def _gaussian(sigma: float) -> Floats:
    """OpenCV takes longer to work it out than to apply it."""
    return cv2.getGaussianKernel(2 * int(3 * sigma) + 1, sigma, cv2.CV_32F)


def fill(values: Floats, known: Mask) -> Floats:
    """Interpolate the unknown values from the known ones, if there are any."""
    index = np.arange(len(values))
    return np.interp(index, index[known], values[known]) if known.any() else values


def unit(vectors: Floats) -> Floats:
    """Vectors along the last axis scaled to length 1; zero stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def normals(points: Points) -> Points:
    """Unit normals of a polyline."""
    return unit(np.gradient(points, axis=0))[:, ::-1] * (-1, 1)


def project(homography: Floats, points: Points) -> Points:
    """Points through a 3x3 homography; NaN for those at or beyond its horizon, where the third row is not positive."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan))


def bow(flat: Floats, middle: Floats, foot: Floats, height: Floats | float, curvature: Floats) -> Floats:
    """From where a camera's rays cross a surface's tangent plane at `middle` to where they meet it, unrolled.

    `curvature` has the terms in xx, xy and yy. The camera is `height` above its `foot` on that plane.
    """
    matrix, moved = curvature[[[0, 1], [1, 2]]], np.zeros(2)
    for _ in range(2):
        slopes = (offsets := flat + moved - middle) @ matrix
        depths = (slopes * offsets).sum(axis=-1, keepdims=True) / 2
        moved = depths * (flat - foot) / height
    return np.asarray(moved + depths * slopes / 3)  # the last is an arc's length over its chord's


def heading(angle_deg: float) -> Floats:
    """The unit vector that is seen at `angle_deg` counter-clockwise from the horizontal."""
    return np.array([np.cos(np.radians(angle_deg)), -np.sin(np.radians(angle_deg))])


def chord_angle_deg(start: Floats, end: Floats) -> float:
    """Angle of a chord, counter-clockwise from the horizontal as seen, in [0, 180).

    >>> chord_angle_deg(np.array([0, 10]), np.array([10, 0]))
    45.0
    """
    # Rounding may reach 180, which is 0 again.
    return round(float(np.degrees(np.arctan2(start[1] - end[1], end[0] - start[0]))) % 180, 2) % 180


@lru_cache(maxsize=32)
def frame_grid(size: tuple[int, int], count: int, inset: float = 0.0) -> Points:
    """`count` x `count` points over a frame, kept `inset` of its sides from its edges. Shared: do not change it."""
    shares = np.linspace(inset, 1 - inset, count)
    return np.stack(np.meshgrid(shares * (size[0] - 1), shares * (size[1] - 1)), axis=-1).reshape(-1, 2)

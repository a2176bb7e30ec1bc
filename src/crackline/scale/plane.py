"""Scales for a flat surface: one homography, after the lens's distortion is undone."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Points, project, unit
from crackline.results import Lens, ScaleRecord

CLICK_SD_PX = 1.0
SQUARE_ON_SD = 0.01
"""Allowed wherever the camera is merely assumed to be square-on: the effect of about 10 degrees of tilt."""
_USELESS_SD = 0.2


@dataclass(frozen=True)
class PlaneScale:
    record: ScaleRecord
    """Enough to rebuild the scale: `PlaneScale(result.scale)`."""

    def to_surface(self, points_px: Points) -> Points:
        surface = project(np.array(self.record.homography), undistort(points_px, self.record.lens))
        if self.record.corners_px:
            surface[~(self.relative_sd(points_px) < _USELESS_SD)] = np.nan
        return surface

    def relative_sd(self, points_px: Points) -> Floats:
        if not self.record.corners_px:
            return np.full(len(points_px), self.record.relative_sd)
        points = undistort(points_px, self.record.lens)
        homography, corners = np.array(self.record.homography), np.array(self.record.corners_px)
        targets = project(homography, corners)
        # Nudge each of the eight coordinates in turn: far from a small target, its errors are magnified.
        nudges = self.record.corner_sd_px * np.eye(8).reshape(8, 4, 2)
        size = _stretch(homography, points)
        changes = [_stretch(_through(corners + nudge, targets), points) / size - 1 for nudge in nudges]
        return np.asarray(np.sqrt(np.square(changes).sum(axis=0).max(axis=1) + self.record.relative_sd**2))


def undistort(points_px: Points, lens: Lens | None) -> Points:
    if lens is None or not len(points_px):
        return points_px
    matrix = np.array(lens.matrix)
    flat = np.ascontiguousarray(points_px, float).reshape(-1, 1, 2)
    precise = (cv2.TERM_CRITERIA_COUNT, 30, 0.0)
    return cv2.undistortPoints(flat, matrix, np.array(lens.distortion), P=matrix, criteria=precise).reshape(-1, 2)


def uniform(mm_per_px: tuple[float, float], source: str, relative_sd: float, lens: Lens | None = None) -> PlaneScale:
    """Millimetres for a pixel across and a pixel down, the same everywhere.

    >>> uniform((0.1, 0.2), "given", 0.01).to_surface(np.array([[10.0, 10.0]])).tolist()
    [[1.0, 2.0]]
    """
    homography = np.diag([*mm_per_px, 1.0]).tolist()
    typical = float(np.sqrt(np.prod(mm_per_px)))
    record = ScaleRecord(source=source, mm_per_px=typical, relative_sd=relative_sd, homography=homography, lens=lens)
    return PlaneScale(record)


def between_points(points_px: Points, distance_mm: float, lens: Lens | None = None) -> PlaneScale:
    apart_px = float(np.linalg.norm(np.diff(undistort(points_px, lens), axis=0)))
    relative_sd = float(np.hypot(SQUARE_ON_SD, np.sqrt(2) * CLICK_SD_PX / apart_px))
    return uniform((distance_mm / apart_px,) * 2, "two points", relative_sd, lens)


def from_rectangle(
    corners_px: Points,
    size_mm: Sequence[float],
    source: str,
    corner_sd_px: float,
    size_px: tuple[int, int],
    lens: Lens | None = None,
) -> PlaneScale:
    """Corners in order round a rectangle, the first two spanning `size_mm[0]`. They are free of lens distortion."""
    if not cv2.isContourConvex(corners_px.astype(np.float32)):
        raise NoScaleError("the rectangle's corners do not run in order round it")
    homography = _through(corners_px, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size_mm)
    centre = corners_px.mean(axis=0)
    homography *= np.sign(homography[2] @ (*centre, 1))
    stretches = np.linalg.svd(_jacobian(homography, centre), compute_uv=False)
    # Turn the surface so that the picture's horizontal is its x axis, however the rectangle hangs.
    level = _jacobian(homography, (np.array(size_px) - 1) / 2)
    level = level if np.isfinite(level).all() else _jacobian(homography, centre)
    right = unit(level[:, 0])
    turn = np.eye(3)
    turn[:2, :2] = [right, np.sign(np.linalg.det(level)) * np.array([-right[1], right[0]])]
    record = ScaleRecord(
        source=source,
        mm_per_px=float(np.sqrt(stretches.prod())),
        relative_sd=float(np.hypot(0.003, 0.2 / min(size_mm))),  # a wall is not quite flat; a rule reads to 0.2 mm
        tilt_deg=round(float(np.degrees(np.arccos(stretches[1] / stretches[0]))), 1),
        homography=(turn @ homography).tolist(),
        lens=lens,
        corners_px=corners_px.tolist(),
        corner_sd_px=corner_sd_px,
    )
    return PlaneScale(record)


def _through(corners_px: Points, targets: Points) -> Floats:
    homography = cv2.getPerspectiveTransform(corners_px.astype(np.float32), targets.astype(np.float32))
    return np.asarray(homography * np.sign(homography[2] @ (*corners_px.mean(axis=0), 1)))


def _jacobian(homography: Floats, point: Floats) -> Floats:
    steps = np.eye(2) / 2
    return np.asarray((project(homography, point + steps) - project(homography, point - steps)).T)


def _stretch(homography: Floats, points: Points) -> Floats:
    """(n, 2): the surface length of a pixel across, and of a pixel down."""
    here = project(homography, points)
    return np.column_stack([np.linalg.norm(project(homography, points + step) - here, axis=1) for step in np.eye(2)])

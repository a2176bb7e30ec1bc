"""Between pixels and rays, and from a rig's two pictures to a pair whose rows line up."""

from functools import lru_cache

import cv2
import numpy as np

from crackline.geometry import Floats, Pixels, Points, frame_grid
from crackline.io.rigs import Eye, Rig, Size

WORKING_WIDTH_PX = 800
"""Wider pictures are shrunk for depth alone: a surface has few unknowns, and does not need their detail."""

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)


def rays(eye: Eye, points_px: Points) -> Floats:
    """(n, 3) directions in the camera's frame, with z = 1."""
    if not len(points_px):
        return np.empty((0, 3))
    points = np.ascontiguousarray(points_px, float).reshape(-1, 1, 2)
    flat = cv2.undistortPoints(points, eye.matrix, eye.distortion, criteria=_UNTIL_EXACT).reshape(-1, 2)
    return np.column_stack([flat, np.ones(len(flat))])


def pixels(eye: Eye, size: Size, points: Floats) -> Points:
    """Where (n, 3) points of the camera's frame are seen. NaN well outside the frame, where distortion folds back."""
    seen = np.linalg.norm(points[:, :2], axis=1) < 1.15 * _widest_ray(eye, size) * points[:, 2]
    found = np.full((len(points), 2), np.nan)
    if seen.any():
        projected, _ = cv2.projectPoints(points[seen], np.zeros(3), np.zeros(3), eye.matrix, eye.distortion)
        found[seen] = projected.reshape(-1, 2)
    return found


@lru_cache(maxsize=8)
def _widest_ray(eye: Eye, size: Size) -> float:
    return float(np.linalg.norm(rays(eye, frame_grid(size, 2))[:, :2], axis=1).max())


class Rectifier:
    """Both eyes turned to look the same way through one distortion-free lens. Each keeps its own view centred."""

    def __init__(self, rig: Rig, size: Size) -> None:
        self.rig, self.size = rig, size
        self.zoom = min(1.0, WORKING_WIDTH_PX / size[0])
        self.working_size = (round(size[0] * self.zoom), round(size[1] * self.zoom))
        self._zooms = np.divide(self.working_size, size)
        eyes = (rig.left, rig.right)
        shift_mm = rig.translation_mm.reshape(3, 1)
        self.turns = cv2.stereoRectify(*rig.left.arrays, *rig.right.arrays, size, rig.rotation, shift_mm)[:2]
        self.focal_px = float(rig.left.matrix[0, 0] * self.zoom)
        middle = (np.array([size]) - 1) / 2
        looks = np.vstack([rays(eye, middle) @ turn.T for eye, turn in zip(eyes, self.turns, strict=True)])
        self.centres = (np.array(self.working_size) - 1) / 2 - self.focal_px * looks[:, :2] / looks[:, 2:]
        self.centres[:, 1] = self.centres[:, 1].mean()
        self.offset_px = float(self.centres[1, 0] - self.centres[0, 0])
        """Added to a shift between the rectified pictures, it gives Eq 1's disparity."""
        self._maps = [self._map(index, eye) for index, eye in enumerate(eyes)]
        self.covered = [cv2.inRange(at, np.zeros(2), np.array(self.working_size) - 1.0) > 0 for at in self._maps]

    def _map(self, index: int, eye: Eye) -> Floats:
        shrunk = eye.matrix * [*self._zooms[:, None], [1]]
        shrunk[:2, 2] += (self._zooms - 1) / 2
        x, y = self.centres[index]
        ideal = np.array([[self.focal_px, 0, x], [0, self.focal_px, y], [0, 0, 1]])
        arguments = (shrunk, eye.distortion, self.turns[index], ideal, self.working_size, cv2.CV_32F)
        return np.dstack(cv2.initUndistortRectifyMap(*arguments))

    def rectify(self, index: int, picture: Pixels) -> Pixels:
        """The left (0) or right (1) picture, grey and at the working size."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
        grey = cv2.resize(grey, self.working_size, interpolation=cv2.INTER_AREA)
        x, y = cv2.split(self._maps[index])
        return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def left_pixels(self, columns: Floats, rows: Floats) -> Points:
        """Where whole pixels of the rectified left picture lie in the camera's own."""
        return np.asarray((self._maps[0][rows, columns] + 0.5) / self._zooms - 0.5)

    def left_rays(self, columns: Floats, rows: Floats) -> Floats:
        """In the left camera's own frame, and as long as to be the point at Eq 1's depth of 1."""
        flat = (np.column_stack([columns, rows]) - self.centres[0]) / self.focal_px
        return np.asarray(np.column_stack([flat, np.ones(len(flat))]) @ self.turns[0])


rectifier_for = lru_cache(maxsize=2)(Rectifier)

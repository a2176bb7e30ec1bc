"""A keyframe in its place on the wall."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crackline.geometry import Floats, Mask, Points, frame_grid, project
from crackline.io.rigs import Eye, Size
from crackline.pipeline.video.keyframes import Keyframe
from crackline.scale.stereo.optics import pixels, rays
from crackline.scale.stereo.scale import SurfaceScale


@dataclass(frozen=True, eq=False)
class FlatChart:
    """A frame without depth of its own, laid on the wall by a homography once its lens is undone."""

    eye: Eye | None
    size: Size
    homography: Floats
    sd: float
    """Of its scale, as a share. Infinite where its units are not millimetres."""

    def undistorted(self, points_px: Points) -> Points:
        return project(self.eye.matrix, rays(self.eye, points_px)[:, :2]) if self.eye else points_px

    def to_surface(self, points_px: Points) -> Points:
        return project(self.homography, self.undistorted(points_px))

    def to_pixels(self, flat: Points) -> Points:
        ideal = project(np.linalg.inv(self.homography), flat)
        if self.eye is None:
            return ideal
        return pixels(
            self.eye, self.size, np.column_stack([ideal, np.ones(len(ideal))]) @ np.linalg.inv(self.eye.matrix).T
        )

    def relative_sd(self, points_px: Points) -> Floats:
        return np.full(len(points_px), self.sd)


@dataclass(frozen=True, eq=False)
class View:
    keyframe: Keyframe
    chart: SurfaceScale | FlatChart
    placement: Floats
    """From the chart's flat coordinates to the wall's: 3x3, with no perspective."""

    def to_wall(self, points_px: Points) -> Points:
        return project(self.placement, self.chart.to_surface(points_px))

    def to_pixels(self, wall: Points) -> Points:
        return self.chart.to_pixels(project(np.linalg.inv(self.placement), wall))

    def moved(self, transform: Floats) -> "View":
        return replace(self, placement=transform @ self.placement)

    def jacobians(self, points_px: Points) -> Floats:
        steps = np.array([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])
        right, left, below, above = self.to_wall((points_px + steps[:, None]).reshape(-1, 2)).reshape(4, -1, 2)
        return np.stack([right - left, below - above], axis=2)

    def pitches(self, points_px: Points) -> Floats:
        """Wall units to a pixel."""
        (a, b), (c, d) = self.jacobians(points_px).transpose(1, 2, 0)
        return np.asarray(np.sqrt(np.abs(a * d - b * c)))

    @cached_property
    def pitch(self) -> float:
        """At the middle of the frame."""
        return float(self.pitches(np.array([self.keyframe.size]) / 2)[0])

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest corner of what it shows, less any part that lies far off towards a horizon."""
        grid = frame_grid(self.keyframe.size, 9)
        near = self.to_wall(grid)[self.pitches(grid) < 3 * self.pitch]
        return np.array([near.min(axis=0), near.max(axis=0)])

    def off_surface(self, points_px: Points) -> Mask:
        elsewhere = self.keyframe.elsewhere
        if elsewhere is None:
            return np.zeros(len(points_px), bool)
        cells = np.array(elsewhere.shape[::-1])
        x, y = np.clip(np.nan_to_num(points_px) / self.keyframe.size * cells, 0, cells - 1).astype(int).T
        return np.asarray(elsewhere[y, x])

    def merits(self, points_px: Points) -> Floats:
        """How well it shows each point: sharp, close and away from the frame's edges. 0 outside the frame."""
        offsets = 2 * (points_px + 0.5) / self.keyframe.size - 1
        central = np.sqrt(np.clip(1 - np.nan_to_num(offsets, nan=1) ** 2, 0, 1).prod(axis=1))
        return np.asarray(central * np.sqrt(self.keyframe.sharpness) / self.pitch)

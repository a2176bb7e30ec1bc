"""A fitted surface as a scale."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from crackline.geometry import Floats, Points, unit
from crackline.io.rigs import Eye, Size
from crackline.results import Lens, ScaleRecord, StereoSurface
from crackline.scale.stereo.optics import pixels, rays
from crackline.scale.stereo.surface import Surface

_LEAST_FACING = np.cos(np.radians(75))  # nearer to edge-on, a crack's own walls hide its width


@dataclass(frozen=True, eq=False)
class SurfaceScale:
    """From the left camera's own pixels, so that widths are read from a picture that nothing has resampled."""

    eye: Eye
    size: Size
    surface: Surface
    depth_sd: float
    """As a share of the depth."""
    tilt_sd: float
    """In radians."""
    source: str = "stereo rig"
    origin_mm: Floats = field(default_factory=lambda: np.zeros(2))
    """Where the surface's origin lies once it is flat."""

    @classmethod
    def of(cls, record: ScaleRecord) -> "SurfaceScale":
        lens, fit = record.lens, record.surface
        if lens is None or fit is None:
            raise ValueError(f"{record.source} is not a stereo surface")
        eye = Eye(np.array(lens.matrix), np.array(lens.distortion))
        surface = Surface(np.array(fit.origin_mm), np.array(fit.axes), fit.curvature_per_mm)
        source = record.source.partition(", cylinder")[0]
        return cls(
            eye, lens.size_px, surface, fit.relative_depth_sd, fit.tilt_sd_rad, source, np.array(fit.flat_origin_mm)
        )

    def points(self, points_px: Points) -> Floats:
        """(n, 3) millimetres in the camera's frame."""
        directions = rays(self.eye, points_px)
        return np.asarray(directions * self.surface.reach(directions)[:, None])

    def to_surface(self, points_px: Points) -> Points:
        points = self.points(points_px)
        flat = self.surface.flatten(points) + self.origin_mm
        return np.where(self.facing(points)[:, None] > _LEAST_FACING, flat, np.nan)

    def to_pixels(self, flat_mm: Points) -> Points:
        points = self.surface.lift(flat_mm - self.origin_mm)
        return np.where(self.facing(points)[:, None] > _LEAST_FACING, pixels(self.eye, self.size, points), np.nan)

    def relative_sd(self, points_px: Points) -> Floats:
        """A length goes as the depth, and at worst as one over the cosine of the tilt."""
        facing = np.clip(np.nan_to_num(self.facing(self.points(points_px))), _LEAST_FACING, 1)
        return np.asarray(np.hypot(self.depth_sd, np.tan(np.arccos(facing)) * self.tilt_sd + self.tilt_sd**2 / 2))

    def aligned_with(self, other: "SurfaceScale", point_px: Points) -> "SurfaceScale":
        """Moved along the flat surface so that both put this point in the same place."""
        gap = np.nan_to_num(other.to_surface(point_px[None]) - self.to_surface(point_px[None]))[0]
        return replace(self, origin_mm=self.origin_mm + gap)

    def shifted(self, corner_px: Points) -> "SurfaceScale":
        """For its picture set into a larger one, with its top left corner there."""
        matrix = self.eye.matrix + np.outer([*corner_px, 0], [0, 0, 1])
        return replace(self, eye=Eye(matrix, self.eye.distortion))

    @property
    def record(self) -> ScaleRecord:
        origin, axes, curvature = self.surface.origin, self.surface.axes, self.surface.curvature
        middle = cv2.projectPoints(origin[None], np.zeros(3), np.zeros(3), self.eye.matrix, self.eye.distortion)[0][0]
        # A pixel's sides. Unlike `to_surface`, this has a value however nearly edge-on the origin is seen.
        sides = [
            np.subtract(*self.surface.flatten(self.points(middle + np.outer([1, -1], step)))) for step in np.eye(2) / 2
        ]
        return ScaleRecord(
            source=f"{self.source}, cylinder of {1e-3 / abs(curvature):.1f} m radius" if curvature else self.source,
            mm_per_px=round(float(np.sqrt(abs(np.linalg.det(sides)))), 5),
            relative_sd=round(float(self.relative_sd(middle)[0]), 5),
            tilt_deg=round(float(np.degrees(np.arccos(min(1, -axes[2, 2])))), 1),
            homography=None if curvature else self._homography().tolist(),
            lens=Lens(size_px=self.size, matrix=self.eye.matrix.tolist(), distortion=self.eye.distortion.tolist()),
            surface=StereoSurface(
                origin_mm=origin.tolist(),
                axes=axes.tolist(),
                curvature_per_mm=curvature,
                flat_origin_mm=self.origin_mm.tolist(),
                relative_depth_sd=self.depth_sd,
                tilt_sd_rad=self.tilt_sd,
            ),
        )

    def _homography(self) -> Floats:
        axes, origin = self.surface.axes, self.surface.origin
        corner = origin - self.origin_mm @ axes[:2]
        return np.linalg.inv(self.eye.matrix @ np.column_stack([axes[0], axes[1], corner]))

    def facing(self, points: Floats) -> Floats:
        """The cosine of the angle between the line of sight and the normal."""
        return np.asarray(-(self.surface.normals(points) * unit(points)).sum(axis=1))

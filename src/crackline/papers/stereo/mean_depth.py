"""The stereo paper's Eq 4: the wall is taken to be square to the camera, at its mean depth."""

from dataclasses import fields

import numpy as np

from crackline.geometry import Mask, Pixels, Points
from crackline.io.rigs import Rig
from crackline.scale.stereo.depth import Depth, find_depth
from crackline.scale.stereo.scale import SurfaceScale
from crackline.scale.stereo.surface import Surface

_LEAST_SAMPLES = 30


class MeanDepth(Depth):
    @property
    def overall(self) -> SurfaceScale:
        return self._square_on(np.ones(len(self.rays), bool))

    def around(self, crack_px: Points) -> SurfaceScale:
        band, _ = self.band(crack_px)
        return self._square_on(band) if band.sum() >= _LEAST_SAMPLES else self.overall

    def _square_on(self, chosen: Mask) -> SurfaceScale:
        """It reads wrong on a tilted wall, so the tilt that a fit finds is carried as its uncertainty."""
        fitted = self._fitted(chosen)
        chosen = chosen & self._on(fitted)
        depths = self.rays[chosen, 2] * self._focal_baseline / self.disparities[chosen]
        surface = Surface.plane(np.array([0, 0, depths.mean()]), np.array([0, 0, -1.0]))
        foreshortening = 1 / max(0.1, -fitted.surface.axes[2, 2]) - 1
        depth_sd = float(np.linalg.norm([fitted.depth_sd, depths.std() / depths.mean(), foreshortening]))
        return SurfaceScale(fitted.eye, fitted.size, surface, depth_sd, 0.0, "stereo rig, mean depth")


def find_mean_depth(rig: Rig, left: Pixels, right: Pixels, *, broadly: bool = False) -> Depth:
    depth = find_depth(rig, left, right, broadly=broadly)
    return MeanDepth(**{field.name: getattr(depth, field.name) for field in fields(Depth)})

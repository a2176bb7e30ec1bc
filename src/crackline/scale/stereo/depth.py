"""From a stereo pair to the scales that its cracks are measured through."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Ints, Mask, Pixels, Points, unit
from crackline.io.rigs import Rig
from crackline.results import ScaleRecord
from crackline.scale.stereo.diagnose import are_swapped, stale_calibration
from crackline.scale.stereo.disparity import match
from crackline.scale.stereo.fit import fit_surface, tolerance_px
from crackline.scale.stereo.optics import Rectifier, rectifier_for
from crackline.scale.stereo.scale import SurfaceScale
from crackline.scale.stored import with_regions

MOST_ROW_ERROR_PX = 1.0
MOST_RELATIVE_SD = 0.05
DISPARITY_SD_PX = 0.25
"""What a good calibration leaves in every disparity alike, and no amount of averaging removes."""

_STEP_PX = 4
_LEAST_MATCHED = 0.04
_BAND_PX = 56  # each side of a crack, at the working size
_LEAST_SPREAD_PX = 14  # matches along one line leave the surface free to turn about it
_TILT_SD = np.radians(0.5)
_FILLING_SHARE, _ONE_SURFACE_SHARE = 0.9, 0.95
_MOST_SURFACES = 4
_COLUMN_RADIUS_MM, _RIM_FACING = 1000, np.cos(np.radians(50))


@dataclass(frozen=True, eq=False)
class Depth:
    """The trusted disparities of one pair, on a grid over the left picture."""

    rectifier: Rectifier
    textures: tuple[Pixels, Pixels]
    cells: Ints
    """Each sample's column and row in the rectified left picture."""
    points_px: Points
    """The same place in the camera's own."""
    rays: Floats
    disparities: Floats
    row_error_px: float
    row_offset_px: float
    swapped: bool = False
    """The pictures were given right first, and were read the other way round."""

    @property
    def _focal_baseline(self) -> float:
        return self.rectifier.focal_px * self.rectifier.rig.baseline_mm

    @property
    def matched_share(self) -> float:
        return float(len(self.rays) * _STEP_PX**2 / np.prod(self.rectifier.working_size))

    @cached_property
    def main_surface(self) -> SurfaceScale:
        """The surface that fills most of the view."""
        scale = self._fitted(np.ones(len(self.rays), bool))
        if self._on(scale).mean() * self.matched_share < _LEAST_MATCHED:
            raise NoScaleError("no flat or evenly curved surface could be matched between the two views")
        if self._spread_px(self._on(scale)) < 1.5 * _LEAST_SPREAD_PX:
            raise NoScaleError("the surface has too little texture: the two views match only along one line")
        return scale

    @property
    def overall(self) -> SurfaceScale:
        """The one scale that stands for the whole view."""
        return self.main_surface

    @cached_property
    def main_share(self) -> float:
        """Of all that was matched, how much lies on the main surface."""
        return float(self._on(self.main_surface).mean())

    def elsewhere(self, scale: SurfaceScale) -> Mask:
        """A coarse map of the left picture, True where something other than that surface was seen."""
        return cv2.blur(self._votes(self._on(scale)), (3, 3)) < -2

    def record(self) -> ScaleRecord:
        """The picture's scale. Where the view holds more, each surface has its region."""
        main = self.main_surface
        record = self.overall.record
        is_wall = not _is_column(main)
        if is_wall and self.main_share > _ONE_SURFACE_SHARE and not self.elsewhere(main).any():
            return record
        surfaces, left = [main], ~self._on(main)
        with suppress(NoScaleError):
            while len(surfaces) < _MOST_SURFACES and left.mean() * self.matched_share > _LEAST_MATCHED / 2:
                scale = self._fitted(left)
                on = left & self._on(scale)
                left &= ~on
                if self._spread_px(on) < _LEAST_SPREAD_PX:
                    break
                surfaces.append(scale.aligned_with(main, np.median(self.points_px[on], axis=0)))
        regions = []
        for scale in surfaces:
            on = self._on(scale)
            if _is_column(scale):  # towards its rim, a small error in the radius is a large one in size
                on &= scale.facing(scale.points(self.points_px)) > _RIM_FACING
            votes = self._votes(on)
            # As in `around`, a wall that fills the view carries on where nothing could be matched.
            least = -2 if scale is main and is_wall and self.main_share > _FILLING_SHARE else 1
            held = ((votes >= 0) & (cv2.blur(votes, (3, 3)) > least)).astype(np.uint8)
            # A strip, such as the rim of a column, does not show which way it faces.
            broad = cv2.morphologyEx(held, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8), borderValue=0)
            regions.append((scale.record, broad > 0))
        return with_regions(record, regions, self.rectifier.size)

    def _votes(self, on: Mask) -> Floats:
        """In coarse cells of the left picture, how many more samples lie on a surface than off it."""
        size = np.array(self.rectifier.size)
        cells = np.maximum(1, np.array(self.rectifier.working_size) // (4 * _STEP_PX))
        x, y = np.clip(self.points_px / size * cells, 0, cells - 1).astype(int).T
        votes = np.zeros(cells[::-1], np.float32)
        np.add.at(votes, (y, x), np.where(on, 1, -1))
        return votes

    def band(self, crack_px: Points) -> tuple[Mask, Mask]:
        """The samples on both sides of a crack, and the closest of them."""
        band_px = _BAND_PX / self.rectifier.zoom
        distances, _ = cKDTree(crack_px).query(self.points_px, distance_upper_bound=band_px)
        return distances < band_px, distances < band_px / 3

    def around(self, crack_px: Points) -> SurfaceScale:
        """The scale for one crack, from the band of surface on both sides of it."""
        (band, close), band_px = self.band(crack_px), _BAND_PX / self.rectifier.zoom
        if close.sum() >= 30:
            scale = self._fitted(band, close)
            supported, contradicted = self._support(scale, band, crack_px, band_px / 2)
            if contradicted > 0.1:
                raise NoScaleError("it does not lie on one flat or evenly curved surface")
            if supported > 0.75 and self._spread_px(band & self._on(scale)) > _LEAST_SPREAD_PX:
                return scale.aligned_with(self.main_surface, crack_px[len(crack_px) // 2])
        # Along the left edge, which the right eye cannot see, a wall that fills the rest of the view carries on.
        if self.main_share > _FILLING_SHARE and self._support(self.main_surface, band, crack_px, band_px / 2)[1] <= 0.1:
            return self.main_surface
        raise NoScaleError("the surface beside it has too little texture, or only one eye sees it")

    def _fitted(self, chosen: Mask, pull: Mask | None = None) -> SurfaceScale:
        rig, disparities = self.rectifier.rig, self.disparities[chosen]
        fit = fit_surface(self.rays[chosen], disparities, self._focal_baseline, None if pull is None else pull[chosen])
        # A rig that has moved a little up has probably moved as much sideways, which no picture can show.
        disparity_sd = np.linalg.norm([DISPARITY_SD_PX, self.row_error_px, fit.noise_px / 3])
        depth_sd = float(np.hypot(rig.baseline_sd, disparity_sd / np.median(disparities)))
        scale = SurfaceScale(rig.left, self.rectifier.size, fit.surface, depth_sd, np.hypot(fit.tilt_sd, _TILT_SD))
        middle = np.median(self.points_px[chosen], axis=0, keepdims=True)
        if not np.isfinite(scale.to_surface(middle)).all():
            raise NoScaleError("the surface is seen almost edge-on")
        if (sd := scale.relative_sd(middle)[0]) > MOST_RELATIVE_SD:
            raise NoScaleError(
                f"at {np.linalg.norm(fit.surface.origin) / 1000:.1f} m this rig's scale is uncertain by {sd:.0%}",
                "Move closer, or use a wider rig",
            )
        return scale

    def _on(self, scale: SurfaceScale) -> Mask:
        expected = self._focal_baseline / scale.surface.reach(self.rays)
        return np.asarray(np.abs(expected - self.disparities) < tolerance_px(self.disparities))

    def _spread_px(self, chosen: Mask) -> float:
        """The standard deviation of the samples' places, the narrower way, at the working size."""
        return float(np.sqrt(np.linalg.eigvalsh(np.cov(self.cells[chosen].T))[0].clip(0))) if chosen.sum() > 2 else 0.0

    def _support(self, scale: SurfaceScale, band: Mask, crack_px: Points, reach_px: float) -> tuple[float, float]:
        """The shares of the crack where the samples nearby bear the surface out, and where they gainsay it."""
        on = self._on(scale)
        if (doubters := band & ~on).any():
            on[doubters] = self._also_match(scale, doubters)
        agreeing, others = (
            cKDTree(self.points_px[chosen]).query_ball_point(crack_px, reach_px, return_length=True)
            for chosen in (band & on, band & ~on)
        )
        contradicted = others > np.maximum(2 * agreeing, 8)
        return float(np.mean((agreeing >= 4) & ~contradicted)), float(np.mean(contradicted))

    def _also_match(self, scale: SurfaceScale, chosen: Mask) -> Mask:
        """Whether the surface suits these samples too. On tiles or a mesh, SGBM may have slipped by a period."""
        steps = np.stack(np.meshgrid(*[np.arange(-8, 9, 2)] * 2), axis=-1).reshape(-1, 2)
        columns, rows = (self.cells[chosen][:, None] + steps).reshape(-1, 2).T
        disparities = self._focal_baseline / scale.surface.reach(self.rectifier.left_rays(columns, rows))
        shifts = np.nan_to_num(disparities) - self.rectifier.offset_px
        left, right = (
            map_coordinates(texture, [rows, at], float, order=1, cval=128).reshape(-1, len(steps)) - 128
            for texture, at in zip(self.textures, (columns, columns - shifts), strict=True)
        )
        return np.asarray((unit(left) * unit(right)).sum(axis=1) > 0.7)


class FindDepth(Protocol):
    def __call__(self, rig: Rig, left: Pixels, right: Pixels, *, broadly: bool = False) -> Depth: ...


def _is_column(scale: SurfaceScale) -> bool:
    return scale.surface.curvature < -1 / _COLUMN_RADIUS_MM


def find_depth(rig: Rig, left: Pixels, right: Pixels, *, broadly: bool = False) -> Depth:
    """Match a pair, in whichever order its eyes are. Raises NoScaleError, with the cause, if it cannot be trusted.

    `broadly` is quicker, and serves where only the main surface is wanted.
    """
    rectifier = rectifier_for(rig, (left.shape[1], left.shape[0]))
    depth = _depth(rectifier, left, right, broadly)
    if depth.matched_share > 0.3 and depth.row_error_px <= MOST_ROW_ERROR_PX:
        return depth
    # A repeating pattern matches a little at the wrong place, so a thin match needs a second opinion.
    if are_swapped(rig, left, right, MOST_ROW_ERROR_PX / rectifier.focal_px):
        depth = replace(_depth(rectifier, right, left, broadly), swapped=True)
    if depth.matched_share < _LEAST_MATCHED:
        raise NoScaleError("the two views could not be matched: the surface has too little texture, or is too close")
    if depth.row_error_px > MOST_ROW_ERROR_PX:
        raise stale_calibration(depth.row_error_px / rectifier.zoom)
    return depth


def _depth(rectifier: Rectifier, left: Pixels, right: Pixels, broadly: bool) -> Depth:
    matches = match(rectifier.rectify(0, left), rectifier.rectify(1, right), -rectifier.offset_px, broadly=broadly)
    usable = (matches.shift_px + rectifier.offset_px > 1) & rectifier.covered[0]
    rows, columns = (_STEP_PX * np.argwhere(usable[::_STEP_PX, ::_STEP_PX])).T
    shifts = matches.shift_px[rows, columns].astype(float)
    both = rectifier.covered[1][rows, np.clip(columns - shifts, 0, usable.shape[1] - 1).astype(int)]
    rows, columns = rows[both], columns[both]
    where = np.column_stack([columns, rows]), rectifier.left_pixels(columns, rows), rectifier.left_rays(columns, rows)
    disparities = shifts[both] + rectifier.offset_px
    return Depth(rectifier, matches.textures, *where, disparities, matches.row_error_px, matches.row_offset_px)

"""A scene that is stitched from many shots. Whoever places them, the rest is the same."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from crackline.errors import NoScaleError
from crackline.geometry import Floats, Points, project
from crackline.io.photos import Photo
from crackline.io.rigs import Eye, Size
from crackline.register.sheet import Sheet
from crackline.register.views import sights_of
from crackline.results import Kind
from crackline.scale.plane import PlaneScale, uniform
from crackline.scale.stereo.optics import pixels, rays
from crackline.scale.stored import by_uncertainty
from crackline.sources.scene import Given, InMemory, Scene
from crackline.trace import Network

_MOST_OFF_SURFACE = 0.2
_CELL_PX = 32


@dataclass(frozen=True, eq=False)
class FlatChart:
    """A shot without depth of its own, laid on the wall by a homography once its lens is undone."""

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
        directions = np.column_stack([ideal, np.ones(len(ideal))]) @ np.linalg.inv(self.eye.matrix).T
        return pixels(self.eye, self.size, directions)

    def relative_sd(self, points_px: Points) -> Floats:
        return np.full(len(points_px), self.sd)


def stitched_scene(given: Given, kind: Kind, sheet: Sheet, scale_source: str) -> Scene:
    picture = InMemory(Photo(sheet.rgb, sheet.seen, tone=given.options["tone"]))
    if sheet.mm_per_px is None:
        return Scene(given, kind, picture, views=sheet.views)
    scale = partial(uniform, (sheet.mm_per_px, sheet.mm_per_px), scale_source)
    sds = np.array([view.chart.relative_sd(np.array([view.shot.size]) / 2)[0] for view in sheet.views])
    typical = scale(round(float(np.median(sds[np.isfinite(sds)])), 5)).record
    record = by_uncertainty(typical, _sd_map(sheet), picture.size_px)

    def scale_along(network: Network) -> PlaneScale:
        return scale(_sd_along(sheet, np.vstack([line.points[::8] for line in network])))

    return Scene(given, kind, picture, record, scale_along, views=sheet.views)


def _sd_along(sheet: Sheet, points: Points) -> float:
    """That of the worst of the views that show these points best."""
    sights = sights_of(sheet.views, points)
    best = np.argmax([merit for _, _, merit in sights] + [np.full(len(points), 1e-12)], axis=0)
    shown = [(view, there[best == index]) for index, (view, there, _) in enumerate(sights) if (best == index).any()]
    sd = max((float(view.chart.relative_sd(there).max()) for view, there in shown), default=np.inf)
    off_surface = sum(np.count_nonzero(view.off_surface(there)) for view, there in shown)
    if not np.isfinite(sd) or off_surface > _MOST_OFF_SURFACE * sum(len(there) for _, there in shown):
        raise NoScaleError("they lie off the main surface, or too far from any frame that has a scale")
    return sd


def _sd_map(sheet: Sheet) -> Floats:
    """In coarse cells, that of the best view's scale: infinite where it has none, and NaN where no view reaches."""
    size_px = np.array(sheet.seen.shape[::-1])
    cells = -(-size_px // _CELL_PX)
    sds, best = np.full(cells[::-1], np.nan), np.zeros(cells[::-1])
    for view in sheet.views:
        (left, top), (right, bottom) = np.clip(view.bounds / size_px * cells, 0, cells - 1).astype(int)
        y, x = np.mgrid[top : bottom + 1, left : right + 1].reshape(2, -1)
        there = view.to_pixels((np.column_stack([x, y]) + 0.5) * size_px / cells - 0.5)
        merits = view.merits(there)
        if (wins := merits > best[y, x]).any():
            best[y[wins], x[wins]] = merits[wins]
            sds[y[wins], x[wins]] = np.where(view.off_surface(there[wins]), np.inf, view.chart.relative_sd(there[wins]))
    return sds

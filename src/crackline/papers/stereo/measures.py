"""The stereo paper's own measures: one mean depth, and all else read off the mask (its sections 2.4 to 2.7)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Floats, Ints, Mask, Pixels, Points, chord_angle_deg
from crackline.io.rigs import Rig
from crackline.measure.cracks import assemble
from crackline.results import Branch, Crack, Station
from crackline.scale.protocol import Scale, jacobians
from crackline.scale.stereo.depth import Depth, find_depth
from crackline.scale.stereo.scale import SurfaceScale
from crackline.scale.stereo.surface import Surface
from crackline.skeleton import neighbours, thin
from crackline.trace import Line, Network

_LEAST_SAMPLES = 30
PaperWidth = Literal["plumb-line", "min-distance"]


class MeanDepth(Depth):
    """Eq 4: the wall is taken to be square to the camera, at its mean depth."""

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


def to_mm(steps_px: Floats, depth_mm: float, fx_px: float, fy_px: float) -> Floats:
    """Eq 7: the length of (..., 2) steps across and down, on a surface square to the camera.

    >>> float(to_mm(np.array([3, 4]), 1000, 500, 500))
    10.0
    """
    return np.asarray(depth_mm * np.linalg.norm(np.asarray(steps_px) / (fx_px, fy_px), axis=-1))


def skeleton(mask: Mask) -> tuple[Ints, Ints]:
    """Section 2.5: the skeleton's (x, y) pixels, and the (n, 2, 2) start and end of each one-pixel step along it.

    The paper keeps each row's deepest pixel. That cannot follow a level crack, so for one we take columns; nor a
    branched one, so where rows and columns both cross the crack twice we thin it.
    """
    crossings = [np.count_nonzero(np.diff(np.pad(mask, 1).view(np.int8), axis=axis) == 1, axis) for axis in (1, 0)]
    twice = [np.count_nonzero(runs > 1) / np.count_nonzero(runs) for runs in crossings]
    by_columns = mask.shape[1] > mask.shape[0]
    if twice[by_columns] > 0.1:
        pixels = thin(mask)
        adjacent = neighbours(pixels)
        start, slot = np.nonzero(adjacent > np.arange(len(pixels))[:, None])
        return pixels, np.stack([pixels[start], pixels[adjacent[start, slot]]], axis=1)
    upright = np.pad(mask.T if by_columns else mask, 1).astype(np.uint8)
    depth = cv2.distanceTransform(upright, cv2.DIST_L2, cv2.DIST_MASK_5)
    rows = np.flatnonzero(depth.any(axis=1))
    tied = depth[rows] == depth[rows].max(axis=1, keepdims=True)
    middle = (np.cumsum(tied, axis=1) >= tied.sum(axis=1, keepdims=True) / 2).argmax(axis=1)
    pixels = (np.column_stack([middle, rows]) - 1)[:, :: -1 if by_columns else 1]
    # A jump of several pixels between rows is one diagonal step and some straight ones.
    stations = np.r_[0, np.cumsum(np.abs(np.diff(pixels, axis=0)).max(axis=1))]
    path = np.column_stack([np.interp(np.arange(stations[-1] + 1), stations, column) for column in pixels.T]).round()
    return pixels, np.stack([path[:-1], path[1:]], axis=1).astype(int)


def edge_pixels(mask: Mask) -> Ints:
    """Section 2.6: crack pixels with a neighbour that is not crack."""
    inner = cv2.erode(np.pad(mask, 1).astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1]
    return np.argwhere(mask & (inner == 0))[:, ::-1]


def half_widths(mask: Mask, spine: Ints, method: PaperWidth) -> tuple[Ints, Ints]:
    """Section 2.6: skeleton pixels, and from each a step to the edge that is half a width long.

    "min-distance" goes from every skeleton pixel to its nearest edge pixel. "plumb-line" goes from every edge pixel
    to its nearest skeleton pixel, and so reaches into a short, abrupt widening.
    """
    edge = edge_pixels(mask)
    if method == "min-distance":
        return spine, edge[cKDTree(edge).query(spine)[1]] - spine
    feet = spine[cKDTree(spine).query(edge)[1]]
    return feet, edge - feet


def chord(mask: Mask) -> tuple[Ints, Ints]:
    """Section 2.7 and Eq 12: the first and last crack pixels, in reading order; by columns for a level crack."""
    pixels = np.argwhere(mask)[:, ::-1]
    if np.ptp(pixels[:, 0]) > np.ptp(pixels[:, 1]):
        pixels = np.argwhere(mask.T)
    return pixels[0], pixels[-1]


@dataclass(frozen=True)
class PaperMeasures:
    name: PaperWidth

    def __call__(self, mask: Mask, networks: Sequence[Network], scales: Sequence[Scale | None]) -> tuple[Crack, ...]:
        """A crack for each network. The paper gives no intervals, so there are none."""
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        cracks = []
        for number, (network, scale) in enumerate(zip(networks, scales, strict=True), 1):
            points = np.vstack([line.points for line in network]).round().astype(int)
            x, y = np.clip(points, 0, np.array(mask.shape[::-1]) - 1).T
            own = np.setdiff1d(labels[y, x], [0])
            corner, end = stats[own, :2].min(axis=0), (stats[own, :2] + stats[own, 2:4]).max(axis=0)
            region = np.isin(labels[corner[1] : end[1], corner[0] : end[0]], own)
            crack = assemble(number, [_as_traced(line) for line in network], scale)
            figures = _figures(region, corner, scale if crack.length_mm else None, self.name)
            cracks.append(crack.model_copy(update=figures))
        return tuple(cracks)


def _as_traced(line: Line) -> Branch:
    stations = "".join(np.where(line.gaps, Station.GAP, Station.SKIPPED))
    return Branch(nodes=line.nodes, points_px=line.points.round(2).tolist(), stations=stations)


def _figures(region: Mask, corner: Ints, scale: Scale | None, method: PaperWidth) -> dict[str, object]:
    spine, steps = skeleton(region)
    feet, halves = half_widths(region, spine, method)
    ends = np.array(chord(region), float) + corner
    figures: dict[str, object] = {
        "angle_deg": chord_angle_deg(*(scale.to_surface(ends) if scale else ends)),  # Eq 8, but defined when plumb
        "max_width_at_px": tuple((feet[np.linalg.norm(halves, axis=1).argmax()] + corner).astype(float).tolist()),
        "width_quality": "from mask",
        "median_width_quality": "from mask",
    }

    def lengths(starts: Ints, vectors: Ints, unit: str) -> Floats:
        # For a square-on camera the Jacobian is diag(Z0 / fx, Z0 / fy), which makes this Eq 7.
        if scale and unit == "mm":
            vectors = np.einsum("nij,nj->ni", jacobians(scale, (starts + corner).astype(float)), vectors)
        return np.asarray(np.linalg.norm(vectors, axis=1))

    for unit in ("px", "mm") if scale else ("px",):
        widths = 2 * lengths(feet, halves, unit)
        figures[f"length_{unit}"] = round(float(lengths(steps[:, 0], steps[:, 1] - steps[:, 0], unit).sum()), 3)
        figures[f"median_width_{unit}"] = round(float(np.median(widths)), 4)
        figures[f"max_width_{unit}"] = round(float(widths.max()), 4)
    return figures

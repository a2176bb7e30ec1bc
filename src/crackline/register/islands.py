"""A card, a gauge or a slate that was carried from shot to shot has a grain of its own, which agrees as a wall's does.

What gives it away is that it ends. A pier runs out of the picture on two sides at least, a lens or a curve lets the
agreement drift off, and what is only out of focus still agrees in coarser pixels.
"""

import cv2
import numpy as np
import shapely

from crackline.geometry import Floats, Points, project
from crackline.register.texture import Cells

_CLOSED_SIDES, _CLOSED_SHARE, _SOLID = 3, 0.5, 0.8
_DRIFT_PX = 1.5
_COARSE_CELLS, _COARSE_SHARE = 4, 0.3
_ON_IT, _MARGIN = 0.9, 0.1


def is_island(cells: Cells, coarse: Cells | None, homography: Floats) -> bool:
    """Whether what agrees is one flat patch, with other texture on three sides of it or more."""
    spots, others = cells.second[cells.agrees], cells.second[~cells.agrees]
    patch = shapely.multipoints(spots).convex_hull
    drifts = np.linalg.norm(project(homography, cells.first[cells.agrees]) - spots, axis=1)
    is_solid = cells.agrees[shapely.intersects_xy(patch, cells.second)].mean() > _SOLID
    if not is_solid or np.quantile(drifts, 0.95) > _DRIFT_PX * cells.px_each:
        return False
    if coarse:
        beyond = coarse.agrees[~shapely.intersects_xy(patch.buffer(coarse.step_px), coarse.second)]
        if beyond.sum() >= max(_COARSE_CELLS, _COARSE_SHARE * len(beyond)):
            return False
    return _closed_sides(spots, others, cells.step_px) >= _CLOSED_SIDES


def _closed_sides(spots: Points, others: Points, step_px: float) -> int:
    """How many sides of the box round the spots have others beyond most of their length."""
    turn = np.exp(-1j * np.radians(cv2.minAreaRect(spots.astype(np.float32))[2]))
    closed = 0
    for way in turn * 1j ** np.arange(4) / step_px:
        own, rest = spots @ (1, 1j) * way, others @ (1, 1j) * way
        places = np.arange(own.imag.min(), own.imag.max() + 0.5)
        beyond = rest.imag[rest.real > np.quantile(own.real, 0.97) + 0.5]
        closed += (np.abs(places[:, None] - beyond) < 0.75).any(axis=1).mean() > _CLOSED_SHARE
    return int(closed)


def lie_on(spots: Points, island: Points) -> bool:
    """Whether a photo's spots are those of an island that was found in it."""
    patch = shapely.multipoints(island).convex_hull
    return bool(shapely.intersects_xy(patch.buffer(_MARGIN * np.sqrt(patch.area)), spots).mean() > _ON_IT)

"""A card, a gauge or a slate that was carried from shot to shot has a grain of its own, which agrees as a wall's does.

What gives it away is that it ends. A pier runs out of the picture on two sides at least, a lens or a curve lets the
agreement drift off, and what is only out of focus still agrees in coarser pixels.
"""

import cv2
import numpy as np
import shapely

from crackline.geometry import Floats, Points, project
from crackline.register.motion import inside
from crackline.register.texture import Cells, Sample

_CLOSED_SIDES, _CLOSED_SHARE, _SOLID = 3, 0.5, 0.8
_DRIFT_PX = 1.5
_COARSE_CELLS, _COARSE_SHARE = 4, 0.3
_AHEAD_CELLS, _LEAST_TONES, _LEAST_CONTRAST = 40, 20, 0.1  # the last in the logarithm of grey levels
_ON_IT, _MARGIN = 0.9, 0.1


def is_island(cells: Cells, coarse: Cells | None, homography: Floats, samples: tuple[Sample, Sample]) -> bool:
    """Whether what agrees is one flat patch that is seen to end on three sides or more."""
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
    turn = np.exp(-1j * np.radians(cv2.minAreaRect(spots.astype(np.float32))[2]))
    ways, spots, others = turn * 1j ** np.arange(4) / cells.step_px, spots @ (1, 1j), others @ (1, 1j)
    closed = [_is_closed(spots * way, others * way) for way in ways]
    if sum(closed) >= _CLOSED_SIDES:
        return True
    views = (samples[0], np.linalg.inv(homography)), (samples[1], np.eye(3))
    return any(
        all(any(_ends(spots, ways[side], onward, *view) for view in views) for onward in (1, -1))
        for side in np.flatnonzero(closed)
    )


def _is_closed(spots: Floats, others: Floats) -> bool:
    """Whether there are others beyond most of the spots' right side. Both are complex numbers, in cells."""
    places = np.arange(spots.imag.min(), spots.imag.max() + 0.5)
    beyond = others.imag[others.real > np.quantile(spots.real, 0.97) + 0.5]
    return bool((np.abs(places[:, None] - beyond) < 0.75).any(axis=1).mean() > _CLOSED_SHARE)


def _ends(spots: Floats, way: complex, onward: int, sample: Sample, to_picture: Floats) -> bool:
    """Whether the patch's tone gives way to that of its closed side, `onward` along that side in one picture.

    That shows where a card ends although the other picture does not reach so far. A beam or a pier keeps its tone.
    """
    own = spots * way
    (left, right), (near, far) = np.quantile([own.real, onward * own.imag], (0, 1), axis=1).T
    within, beside = np.linspace(left, right, 13)[3:-3], right + np.linspace(1.5, 3, 7)

    def tones(across: Floats, along: Floats) -> Floats:
        places = (across + 1j * onward * along[:, None]).ravel() / way
        points = project(to_picture, np.column_stack([places.real, places.imag]))
        x, y = (points[inside(points, sample.size_px)] / sample.px_each).astype(int).T
        levels = sample.grey[y.clip(0, len(sample.grey) - 1), x.clip(0, sample.grey.shape[1] - 1)]
        return np.asarray(np.log(levels + 4.0))

    here, ahead = np.linspace(near, far, 12), far + np.arange(2, _AHEAD_CELLS)
    found = [tones(across, along) for along in (here, ahead) for across in (within, beside)]
    if min(map(len, found)) < _LEAST_TONES:
        return False
    patch, flank, beyond, flank_beyond = map(np.median, found)
    is_gone = max(abs(beyond - flank_beyond), abs(patch - flank) - abs(patch - beyond)) < abs(patch - flank) / 2
    return bool(is_gone and abs(patch - flank) > _LEAST_CONTRAST)


def lie_on(spots: Points, island: Points) -> bool:
    """Whether a photo's spots are those of an island that was found in it."""
    patch = shapely.multipoints(island).convex_hull
    return bool(shapely.intersects_xy(patch.buffer(_MARGIN * np.sqrt(patch.area)), spots).mean() > _ON_IT)

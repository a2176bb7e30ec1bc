"""A card, a gauge or a slate that was carried from shot to shot has a grain of its own, which agrees as a wall's does.

What gives it away is that it ends. A pier runs out of the picture on two sides at least, a lens or a curve lets the
agreement drift off, and what is only out of focus still agrees in coarser pixels.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from crackline.geometry import Floats, Mask, Points, project
from crackline.register.surroundings import Surroundings
from crackline.register.targets import may_be_a_targets_sheet
from crackline.register.texture import Cells, Sample, roughness

_CLOSED_SIDES, _CLOSED_SHARE, _SOLID = 3, 0.5, 0.8
_DRIFT_PX = 1.5
_COARSE_CELLS, _COARSE_SHARE = 4, 0.3
_NEXT_CELLS, _STRAY_SHARE = 2.3, 0.15
_ON_IT, _MARGIN = 0.9, 0.1


def is_island(cells: Cells, coarse: Cells | None, homography: Floats, samples: tuple[Sample, Sample]) -> bool:
    """Whether what agrees is one patch that ends, rather than a part of the wall.

    At the rims of two pictures it may fill all that they share. Each then shows one of its ends.
    """
    is_on = _without_strays(cells)
    if may_be_a_targets_sheet(samples, (cells.first[is_on], cells.second[is_on]), homography):
        return True
    turn = np.exp(-1j * np.radians(cv2.minAreaRect(cells.second[is_on].astype(np.float32))[2])) / cells.step_px
    spots, others = (each @ (1, 1j) * turn for each in (cells.second[is_on], cells.second[~cells.agrees]))
    closed = [side for side in range(4) if _is_closed(spots * 1j**side, others * 1j**side)]
    closed *= bool(closed) and _is_one_flat_patch(cells, is_on, coarse, homography)
    if len(closed) >= _CLOSED_SIDES:
        return True
    views = tuple(zip(samples, (np.linalg.inv(homography), np.eye(3)), strict=True))
    tones = [Surroundings.of(sample, to_picture, spots, turn) for sample, to_picture in views]
    grains = [Surroundings.of(roughness(sample), to_picture, spots, turn) for sample, to_picture in views]
    return any(_stops_short(side, tones, grains) for side in closed) or _has_two_ends(tones, grains)


def _stops_short(side: int, *looks: Sequence[Surroundings]) -> bool:
    """Where the grain disagrees beside it, as beside a beam, it must be seen to run on both ways as a beam does."""
    for mirrored in range(2):
        ends = [
            [each.turned(side).mirrored() if picture == mirrored else each.turned(side) for each in own]
            for picture, own in enumerate(zip(*looks, strict=True))
        ]
        if all(own[0].has_room for own in ends) and not all(any(each.runs_on for each in own) for own in ends):
            return True
    return False


def _has_two_ends(*looks: Sequence[Surroundings]) -> bool:
    """Whether one picture shows a corner of it, and only the other an edge opposite that."""
    return any(
        (side + 2) % 4 in other.edges.keys() - one.edges.keys()
        for own, others in product(looks, repeat=2)
        for one, other in zip(own, others[::-1], strict=True)
        for side in one.corner_sides()
    )


def _without_strays(cells: Cells) -> Mask:
    """Those that agree, but for a few that do so by chance, away from the rest."""
    spots, is_on = cells.second[cells.agrees], cells.agrees.copy()
    _, groups = connected_components(cdist(spots, spots) < _NEXT_CELLS * cells.step_px, directed=False)
    is_on[cells.agrees] = (sizes := np.bincount(groups))[groups] >= _STRAY_SHARE * sizes.max()
    return is_on


def _is_one_flat_patch(cells: Cells, is_on: Mask, coarse: Cells | None, homography: Floats) -> bool:
    patch = shapely.multipoints(cells.second[is_on]).convex_hull
    drifts = np.linalg.norm(project(homography, cells.first[is_on]) - cells.second[is_on], axis=1)
    is_solid = cells.agrees[shapely.intersects_xy(patch, cells.second)].mean() > _SOLID
    if not is_solid or np.quantile(drifts, 0.95) > _DRIFT_PX * cells.px_each:
        return False
    if coarse is None:
        return True
    beyond = coarse.agrees[~shapely.intersects_xy(patch.buffer(coarse.step_px), coarse.second)]
    return bool(beyond.sum() < max(_COARSE_CELLS, _COARSE_SHARE * len(beyond)))


def _is_closed(spots: Floats, others: Floats) -> bool:
    """Whether there are others beyond most of the spots' right side. Both are complex numbers, in cells."""
    places = np.arange(spots.imag.min(), spots.imag.max() + 0.5)
    beyond = others.imag[others.real > np.quantile(spots.real, 0.97) + 0.5]
    return bool((np.abs(places[:, None] - beyond) < 0.75).any(axis=1).mean() > _CLOSED_SHARE)


def lie_on(spots: Points, island: Points) -> bool:
    """Whether a photo's spots are those of an island that was found in it."""
    patch = shapely.multipoints(island).convex_hull
    return bool(shapely.intersects_xy(patch.buffer(_MARGIN * np.sqrt(patch.area)), spots).mean() > _ON_IT)

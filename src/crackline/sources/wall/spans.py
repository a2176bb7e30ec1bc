"""Which straight edges in a wall's photos may be steps. One whose two sides agree from two spots is none."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.geometry import Points, normals
from crackline.results import Point, WallPhoto
from crackline.scale.placement import are_from_one_spot, to_wall

_LEAST_SPOTS = 4  # on each side, since a few cells agree by chance
_POINTS = 5  # of an edge, which a lens or a curve bends on the wall


class Spans:
    def __init__(self, overlaps: Iterable[tuple[WallPhoto, WallPhoto, Points]]) -> None:
        """Those that the wall bears out: the two photos, and the spots in the first."""
        self._spots_px = [to_wall(one, spots) for one, other, spots in overlaps if not are_from_one_spot(one, other)]
        self._hulls = shapely.STRtree([shapely.multipoints(each).convex_hull for each in self._spots_px])

    def unspanned(self, photo: WallPhoto, edges_px: Sequence[Points]) -> Iterator[tuple[Point, ...]]:
        """From the photo's pixels to the wall's."""
        for line in (to_wall(photo, np.linspace(ends[0], ends[-1], _POINTS)) for ends in edges_px):
            crossed = self._hulls.query(shapely.LineString(line), "intersects")
            if not any(_lie_on_both_sides(self._spots_px[index], line) for index in crossed):
                yield tuple(map(tuple, line.round(1).tolist()))


def _lie_on_both_sides(spots: Points, line: Points) -> bool:
    """A cell that straddles the line agrees by either side of it, and does not count."""
    cell = np.median(cKDTree(spots).query(spots, [2])[0])
    asides = (spots - line.mean(axis=0)) @ normals(line)[_POINTS // 2]
    return bool(min((asides < -cell / 2).sum(), (asides > cell / 2).sum()) >= _LEAST_SPOTS)

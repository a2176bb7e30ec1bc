"""Where each crack's number stands on a sheet of the PDF. Sizes are in pens, the width of a drawn line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from crackline.geometry import Floats
from crackline.grade.assessed import AssessedCrack

_HEIGHT, _MARGIN, _LETTER = 13, 7, 6
_GAPS = (2, 14, 28, 44)
_TURNS = np.radians([-45, -135, 45, 135, 0, 180, -90, 90])


class Tag(NamedTuple):
    words: str
    middle_px: Floats
    leader: shapely.Geometry
    """From the crack's ring."""


def ring_of(crack: AssessedCrack, pen: float) -> shapely.Geometry:
    return shapely.Point(crack.place_px).buffer(5 * pen + (crack.max_width_px or 0) / 2)


def placed(named: Sequence[tuple[AssessedCrack, str]], size_px: Floats, strips: int, pen: float) -> list[Tag]:
    """Each takes the nearest place that covers no ring and no earlier tag, and if it can no crack, or is left out."""
    rings = [ring_of(crack, pen) for crack, _ in named]
    lines = [shapely.LineString(branch.points_px).simplify(pen) for crack, _ in named for branch in crack.branches]
    cracks, taken, tags = shapely.STRtree(lines), list(rings), []
    ways, strip_px = np.c_[np.cos(_TURNS), np.sin(_TURNS)], size_px[0] / strips
    for (crack, words), ring in zip(named, rings, strict=True):
        place, half = np.array(crack.place_px), pen * np.array([_MARGIN + _LETTER * len(words), _HEIGHT]) / 2
        radius = ring.bounds[2] - place[0]
        middles = np.vstack([place + ways * (radius + gap * pen) + np.sign(ways.round(3)) * half for gap in _GAPS])
        boxes = shapely.box(*(middles - half).T, *(middles + half).T)
        left = np.clip(place[0] // strip_px, 0, strips - 1) * strip_px
        is_free = shapely.within(boxes, shapely.box(left, 0, left + strip_px, size_px[1]))
        is_free[shapely.STRtree(taken).query(boxes, "intersects")[0]] = False
        if is_free.any():
            is_clear = is_free.copy()
            is_clear[cracks.query(boxes, "intersects")[0]] = False
            best = (is_clear if is_clear.any() else is_free).argmax()
            leader = shapely.LineString([place, middles[best]]) - ring
            taken += [boxes[best], leader]
            tags.append(Tag(words, middles[best], leader))
    return tags

"""Finding the crack that an edit was made on, in a result that may come from another model."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
import shapely

from crackline.edits.model import Anchor
from crackline.results import Candidate, Crack, Point

_MIN_REACH_PX = 6.0
_HALF, _MOSTLY, _WHOLLY = 0.5, 0.7, 0.98
_SAME_LINE_PX = 1.0
_NEARBY_REACHES = 16
_STRAYS_TIMES = 2  # where a wall comes from a distant photo, two tracings lie many of its pixels apart


def geometry(lines_px: Iterable[Sequence[Point]]) -> shapely.MultiLineString:
    """Stored records and anchors may hold a line of equal points, which GEOS refuses."""
    kept = (line for line in lines_px if any(point != line[0] for point in line))
    flat = (np.fromiter(chain.from_iterable(line), float) for line in kept)  # several times quicker than from pairs
    return shapely.MultiLineString([shapely.linestrings(line.reshape(-1, 2)) for line in flat])


def centre_lines(crack: Crack | Candidate) -> shapely.MultiLineString:
    return geometry(branch.points_px for branch in crack.branches)


def reach_px(crack: Crack | Candidate) -> float:
    """How far apart two tracings of this crack may lie."""
    return max(_MIN_REACH_PX, crack.mask_width_px if isinstance(crack, Candidate) else crack.median_width_px or 0)


def anchor(crack: Crack | Candidate) -> Anchor:
    lines = shapely.get_parts(centre_lines(crack).simplify(_SAME_LINE_PX / 2))
    lines_px = [shapely.get_coordinates(line).tolist() for line in lines]
    return Anchor(lines_px=lines_px, reach_px=reach_px(crack), at_px=crack.place_px)


def share_along(lines: shapely.Geometry, other: shapely.Geometry, reach: float) -> float:
    """How much of `lines` runs within `reach` of `other`."""
    shapely.prepare(other)
    points = shapely.points(shapely.get_coordinates(shapely.segmentize(lines, 2.5)))
    return float(np.mean(shapely.dwithin(other, points, reach)))


def cracks_along(anchored: Anchor, cracks: Mapping[int, shapely.Geometry]) -> list[int]:
    """The crack itself, or else the cracks that lie mostly along it, as when a new model finds it in two pieces.

    A longer crack that merely includes it is no match: rejecting a stain must not remove a crack that joins it.
    """
    lines = geometry(anchored.lines_px)
    near = _within(lines, cracks, anchored.reach_px)
    # Nearest first, since a crack that was drawn again lies on the rejected one.
    for number in sorted(near, key=lambda number: lines.hausdorff_distance(cracks[number])):
        if lines.hausdorff_distance(cracks[number]) <= _SAME_LINE_PX / 2:  # as most are, and it is quick to tell
            return [number]
        pairs = (cracks[number], lines), (lines, cracks[number])
        if all(share_along(one, other, _SAME_LINE_PX) >= _WHOLLY for one, other in pairs):
            return [number]
    return [number for number in near if share_along(cracks[number], lines, anchored.reach_px) >= _MOSTLY]


def crack_at(anchored: Anchor, cracks: Mapping[int, shapely.Geometry]) -> list[int]:
    """The one crack at the anchor's place, which is where a gauge reading or a note belongs.

    It is a part of the anchored crack, or has that as a part. One that merely passes the place is another crack.
    """
    place, lines, reach = shapely.Point(anchored.at_px), geometry(anchored.lines_px), anchored.reach_px
    # A widest place that was read off the mask may lie beside the centre line.
    near = _within(place, cracks, reach + place.distance(lines))
    for number in sorted(near, key=lambda number: place.distance(cracks[number])):
        if max(share_along(cracks[number], lines, reach), share_along(lines, cracks[number], reach)) >= _HALF:
            return [number]
    return []


def crack_through(anchored: Anchor, cracks: Mapping[int, shapely.Geometry]) -> list[int]:
    """For an edit at one point: its crack, or else one that runs the same way there, wherever it goes on to."""
    if numbers := crack_at(anchored, cracks):
        return numbers
    nearby = geometry(anchored.lines_px) & shapely.Point(anchored.at_px).buffer(_NEARBY_REACHES * anchored.reach_px)
    lines_px = [shapely.get_coordinates(line).tolist() for line in shapely.get_parts(nearby) if line.length]
    local = anchored.model_copy(update={"lines_px": lines_px, "reach_px": _STRAYS_TIMES * anchored.reach_px})
    return crack_at(local, cracks) if lines_px else []


def cracks_beyond(anchors: Sequence[Anchor], cracks: Mapping[int, shapely.Geometry]) -> list[int]:
    """The cracks that do not lie mostly along these."""
    lines = geometry(line for anchored in anchors for line in anchored.lines_px)
    reach = max((anchored.reach_px for anchored in anchors), default=_MIN_REACH_PX)
    return [number for number, crack in cracks.items() if share_along(crack, lines, reach) < _MOSTLY]


def still_open(
    candidates: Sequence[Candidate], settled: Sequence[shapely.Geometry], areas: Sequence[Sequence[Point]]
) -> tuple[Candidate, ...]:
    """Those that lie neither mostly along the settled lines, nor mostly in the areas."""
    if not candidates:
        return ()
    tree = shapely.STRtree([*settled, *(shapely.make_valid(shapely.Polygon(corners)) for corners in areas)])

    def is_open(candidate: Candidate) -> bool:
        points = shapely.points(np.vstack([branch.points_px for branch in candidate.branches]))
        return len(set(tree.query(points, "dwithin", reach_px(candidate))[0])) < _MOSTLY * len(points)

    return tuple(filter(is_open, candidates))


def is_on(earlier: Anchor, later: Anchor) -> bool:
    """Whether the earlier edit lay on the crack of the later one, as the inspector then saw it."""
    return bool(crack_at(earlier, {0: geometry(later.lines_px)}))


def _within(shape: shapely.Geometry, cracks: Mapping[int, shapely.Geometry], reach: float) -> list[int]:
    shapely.prepare(shape)
    near = shapely.dwithin(shape, np.array(list(cracks.values()), object), reach)
    return [number for number, is_near in zip(cracks, near, strict=True) if is_near]

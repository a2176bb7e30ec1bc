"""Adding a line to a picture's trails: onto the tip or the side of one that it meets, or else as one of its own."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.branches import fresh_nodes, runs
from crackline.changes.trails import Strand, Trail
from crackline.changes.visits import Picture
from crackline.geometry import Mask, Points, resample
from crackline.measure.following import UNITS_A_WIDTH
from crackline.results import Station

_BESIDE_PX, _MEETS_PX, _SHORTEST_PX = 2, 14, 6  # in the pixels that were compared
_REJECTED_PX = 6
_BROADER = 2


def is_apart(picture: Picture, points_px: Points, width_px: float, pitch: float) -> Mask:
    """Which points of a line lie on none of its trails, nor on a line that its visit knew of and left out."""
    is_free = np.asarray(np.isfinite(points_px).all(axis=1))
    is_free[is_free] = ~shapely.dwithin(picture.traced, shapely.points(points_px[is_free]), _REJECTED_PX + width_px)
    for trail in _near(picture, points_px[is_free], width_px + _MEETS_PX * pitch):
        distances, nearest = cKDTree(trail.points_px).query(points_px[is_free])
        is_free[is_free] = distances > np.maximum(width_px, trail.widths_px[nearest]) / 2 + _BESIDE_PX * pitch
    return is_free


def graft(picture: Picture, points_px: Points, width_px: float, pitch: float) -> None:
    """`pitch` is the picture's pixels to one of those that were compared."""
    for run in runs(is_apart(picture, points_px, width_px, pitch)):
        if len(run) >= _SHORTEST_PX:
            _add(picture, points_px[run], width_px, width_px + _MEETS_PX * pitch)


def add_candidates(picture: Picture) -> None:
    """Each as a trail of its own. One that meets a crack may be its new tip, which is left for the search to find."""
    marks = [Trail.of_candidate(each, picture.scale) for each in picture.candidates]
    picture.trails += [mark for mark in marks if not _meets_a_trail(picture, mark)]


def _meets_a_trail(picture: Picture, mark: Trail) -> bool:
    reach_px, tree = mark.widths_px[0] + _MEETS_PX, cKDTree(mark.points_px)
    return any(tree.query(each.points_px)[0].min() < reach_px for each in _near(picture, mark.points_px, reach_px))


def _near(picture: Picture, points_px: Points, reach_px: float) -> list[Trail]:
    low, high = points_px.min(axis=0, initial=np.inf) - reach_px, points_px.max(axis=0, initial=-np.inf) + reach_px
    return [each for each in picture.trails if ((low < each.points_px) & (each.points_px < high)).all(axis=1).any()]


def _add(picture: Picture, line: Points, width_px: float, reach_px: float) -> None:
    options = [
        (distances.min(), trail, int(distances.argmin()), own)
        for trail in _near(picture, line, reach_px)
        for own in (line, line[::-1])
        if (distances := np.linalg.norm(trail.points_px - own[0], axis=1)).min() < reach_px
    ]
    if not options:
        picture.trails.append(
            Trail([Strand((0, 1), line, np.full(len(line), Station.SKIPPED), width_px)], picture.scale, None)
        )
        return
    _, trail, station, line = min(options, key=lambda each: each[0])
    line = resample(np.vstack([trail.points_px[station], line]), 1.0)
    strands = _with_line(trail, station, line, width_px)
    picture.trails[picture.trails.index(trail)] = Trail(
        strands, trail.scale, trail.crack, candidate_id=trail.candidate_id
    )


def _with_line(trail: Trail, station: int, line: Points, width_px: float) -> list[Strand]:
    """The line starts at that station."""
    number = next(number for number, part in enumerate(trail.branches) if station < part.stop)
    strands, at = list(trail.strands), station - trail.branches[number].start
    own, fresh = strands.pop(number), fresh_nodes(each.nodes for each in trail.strands)
    if at == 0:
        own, at = (
            Strand(own.nodes[::-1], own.points_px[::-1], own.letters[::-1], own.width_px),
            len(own.points_px) - 1,
        )
    is_end, letters = at == len(own.points_px) - 1, np.full(len(line), Station.SKIPPED)
    # A strand is read at one zoom, which a far broader line would overflow.
    if (
        is_end
        and width_px < max(_BROADER * own.width_px, UNITS_A_WIDTH)
        and sum(each.nodes.count(own.nodes[1]) for each in trail.strands) == 1
    ):
        points_px, letters = np.vstack([own.points_px, line[1:]]), np.append(own.letters, letters[1:])
        return [*strands, replace(own, points_px=points_px, letters=letters)]
    node = own.nodes[1] if is_end else next(fresh)
    parts = [((own.nodes[0], node), slice(at + 1)), *[((node, own.nodes[1]), slice(at, None))] * (not is_end)]
    strands += [Strand(nodes, own.points_px[part], own.letters[part], own.width_px) for nodes, part in parts]
    return [*strands, Strand((node, next(fresh)), line, letters, width_px)]

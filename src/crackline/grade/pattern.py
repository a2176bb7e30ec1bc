"""How cracks lie: against the structure's axis, and beside each other."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import shapely

from crackline.geometry import Floats, Ints, arc_lengths, resample, unit
from crackline.grade.remembered import remembered
from crackline.results import Branch, Crack

ORIENTATIONS = ("longitudinal", "circumferential", "horizontal", "vertical", "oblique", "mesh")
_ALONG_DEG = 30.0
_LEAST_AGREEMENT = 0.1  # 1 for a straight line, and 0 for an X
_MESH_SHARE, _MESH_JUNCTIONS, _MESH_SPANS, _CELL_WIDTHS = 0.25, 3, 3, 2
_RAYS_A_CRACK, _CHORDS_A_BRANCH = 201, 8
_PARALLEL = np.cos(np.radians(45))
_STRAND_WIDTHS = 10  # closer than this, two lines are strands of one crack
_REACH_LENGTHS = 2
_SHORTEST_MM = 50  # anything less is a speck or a twig


@remembered
def orientation(crack: Crack, axis_deg: float | None) -> str:
    """By the way that its length runs, over all branches. Without an axis, the names refer to the picture."""
    if _is_mesh(crack):
        return "mesh"
    along, across = ("horizontal", "vertical") if axis_deg is None else ("longitudinal", "circumferential")
    chords, _ = _chords(crack.branches)
    runs = (chords[:, 1] - chords[:, 0]) @ (1, -1j)
    # A line has no forwards, so directions are averaged with their angles doubled.
    summed = (np.abs(runs) * np.exp(2j * (np.angle(runs) - np.radians(axis_deg or 0)))).sum()
    if abs(summed) <= _LEAST_AGREEMENT * np.abs(runs).sum():
        return "oblique"
    off_axis = round(abs(np.angle(summed, deg=True)) / 2, 2)
    return along if off_axis <= _ALONG_DEG else across if off_axis >= 90 - _ALONG_DEG else "oblique"


@remembered
def _is_mesh(crack: Crack) -> bool:
    """Whether it covers an area, and much of it closes round blocks. One line that parts and rejoins does not."""
    nodes = {node: b.points_px[end] for b in crack.branches for node, end in zip(b.nodes, (0, -1), strict=True)}
    if crack.junctions < _MESH_JUNCTIONS or len(crack.branches) < len(nodes):
        return False
    # Branches that share a node close a cell, even if their ends lie a little apart.
    joined = ([nodes[b.nodes[0]], *b.points_px[1:-1], nodes[b.nodes[1]]] for b in crack.branches)
    lines = shapely.simplify([shapely.linestrings(points) for points in joined], 1.0)
    length_px = shapely.length(lines).sum()
    if length_px < _MESH_SPANS * _span(shapely.get_coordinates(lines)):
        return False
    cells = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.union_all(lines, grid_size=0.5))))
    blocks = cells[2 * shapely.area(cells) > _CELL_WIDTHS * (crack.median_width_px or 1) * shapely.length(cells)]
    return bool(shapely.length(blocks).sum() >= _MESH_SHARE * length_px)


def _span(points: Floats) -> float:
    """The diameter of the smallest circle round them."""
    return 2 * float(shapely.minimum_bounding_radius(shapely.LineString(points).convex_hull))


def _chords(branches: Sequence[Branch]) -> tuple[Floats, Ints]:
    """(n, 2, 2) chords that follow the run and not the jags, in millimetres if there are any; and their end nodes."""
    lines = [np.array(branch.points_mm or branch.points_px) for branch in branches]
    along = [arc_lengths(line) for line in lines]
    step = max((distances[-1] for distances in along), default=0) / _CHORDS_A_BRANCH
    corners = [resample(line, step, at) for line, at in zip(lines, along, strict=True) if step]
    chords = np.concatenate([np.empty((0, 2, 2)), *(np.stack([line[:-1], line[1:]], axis=1) for line in corners)])
    nodes = [branch.nodes for branch, line in zip(branches, corners, strict=False) for _ in line[1:]]
    return chords, np.array(nodes, int).reshape(-1, 2)


def spacings_mm(cracks: Sequence[Crack], picture_mm: float = math.inf) -> list[float | None]:
    """For each crack, the median distance, square to it, to the nearest line that runs the same way.

    None where most of the crack has no such neighbour within twice the length of the shorter of the two: two short
    cracks far apart are no pattern. Nor are two branches that meet, such as the arms of a fork. Specks and twigs
    neither have a spacing nor give one. `picture_mm` is the picture's longer side.
    """
    shortest_mm = min(_SHORTEST_MM, picture_mm / 2)  # a close-up cuts real cracks short
    pieces = [_real_chords(crack, shortest_mm) for crack in cracks]
    owners = np.repeat(np.arange(len(cracks)), [len(own) for own, _ in pieces])
    if not len(owners):
        return [None] * len(cracks)
    chords, nodes = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
    reaches = _REACH_LENGTHS * np.array([crack.length_mm or 0 for crack in cracks])[owners]
    tree = shapely.STRtree(np.asarray(shapely.linestrings(chords)))

    def spacing_mm(number: int, crack: Crack) -> float | None:
        own = np.arange(*np.searchsorted(owners, (number, number + 1)))
        if not len(own):
            return None
        along = np.linalg.norm(chords[own, 1] - chords[own, 0], axis=1).cumsum()
        evenly = (np.arange(_RAYS_A_CRACK) + 0.5) / _RAYS_A_CRACK * along[-1]
        origins, votes = np.unique(own[np.searchsorted(along, evenly)], return_counts=True)
        strand = (_CELL_WIDTHS if _is_mesh(crack) else _STRAND_WIDTHS) * (crack.median_width_mm or 1)
        nearest = np.full(len(origins), np.inf)
        # Short rays first: in a mesh, one of the whole reach would be tried against most of the lines.
        for reach in np.minimum(reaches[own[0]], np.array([16 * along[-1] / len(own), np.inf])):
            ray, met = tree.query(_rays(chords[origins], reach), "intersects")
            origin = origins[ray]
            distances = _crossings(chords[origin], chords[met])
            meets = (nodes[origin, :, None] == nodes[met, None]).any(axis=(1, 2)) & (owners[met] == number)
            counted = ~meets & (distances > strand) & (distances <= np.minimum(reach, reaches[met]))
            np.minimum.at(nearest, ray[counted], distances[counted])
            if np.isfinite(middle := np.sort(np.repeat(nearest, votes))[_RAYS_A_CRACK // 2]):
                return round(float(middle), 1)
        return None

    return [spacing_mm(number, crack) for number, crack in enumerate(cracks)]


@remembered
def _real_chords(crack: Crack, shortest_mm: float) -> tuple[Floats, Ints]:
    """As `_chords`, less twigs; and none for a speck, or for a crack without millimetres."""
    meeting = Counter(chain.from_iterable(branch.nodes for branch in crack.branches))
    chords, nodes = _chords(
        [
            branch
            for branch in crack.branches
            if branch.length_mm and (branch.length_mm >= shortest_mm or min(meeting[n] for n in branch.nodes) > 1)
        ]
    )
    return (chords, nodes) if len(chords) and _span(chords.reshape(-1, 2)) >= shortest_mm else _chords([])


def _rays(chords: Floats, reach: float) -> Floats:
    """A line square through the middle of each chord, out to `reach` on both sides."""
    middles, aside = chords.mean(axis=1), reach * unit(chords[:, 1] - chords[:, 0])[:, ::-1] * (-1, 1)
    return np.asarray(shapely.linestrings(np.stack([middles - aside, middles + aside], axis=1)))


def _crossings(origins: Floats, targets: Floats) -> Floats:
    """For pairs of chords: how far the first's normal goes to meet the second, if that runs its way, or NaN."""
    runs = unit(origins[:, 1] - origins[:, 0])
    offsets = targets - origins.mean(axis=1, keepdims=True)
    ahead, aside = (np.einsum("nek,nk->ne", offsets, way) for way in (runs, runs[:, ::-1] * (-1, 1)))
    is_parallel = np.abs((runs * unit(targets[:, 1] - targets[:, 0])).sum(axis=1)) > _PARALLEL
    share = ahead[:, 0] / np.where(is_parallel & (ahead[:, 0] * ahead[:, 1] <= 0), ahead[:, 0] - ahead[:, 1], np.nan)
    return np.asarray(np.abs(aside[:, 0] + share * (aside[:, 1] - aside[:, 0])))

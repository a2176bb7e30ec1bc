"""Cutting, joining and shifting branches, for windows, marks and edits alike.

Each function works in pixels. `measure.assemble` then works out the figures again.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from crackline.geometry import Floats, Ints, Mask, fill, polyline_length
from crackline.results import HIDDEN_PX, WIDTH_FIELDS, Branch, Station

Nodes = tuple[int, int]


def fresh_nodes(taken: Iterable[Nodes]) -> Iterator[int]:
    return count(1 + max((node for nodes in taken for node in nodes), default=-1))


def runs(wanted: Mask) -> list[Ints]:
    """The indices of each unbroken run.

    >>> [run.tolist() for run in runs(np.array([1, 1, 0, 1], bool))]
    [[0, 1], [3]]
    """
    return [np.arange(*edges) for edges in np.flatnonzero(np.diff(np.r_[False, wanted, False])).reshape(-1, 2)]


def hidden(branch: Branch) -> Mask:
    """Which points lie on a long bridge."""
    is_hidden = np.zeros(len(branch.stations), bool)
    for run in re.finditer(f"{Station.GAP}{{2,}}", branch.stations):
        is_hidden[slice(*run.span())] = polyline_length(np.array(branch.points_px[slice(*run.span())])) > HIDDEN_PX
    return is_hidden


def nodes_of_run(run: Ints, nodes: Nodes, points: int, fresh: Iterator[int]) -> Nodes:
    """For a run of a line's `points` points: the line's own node at an end that it keeps, and a new one at a cut."""
    return nodes[0] if run[0] == 0 else next(fresh), nodes[1] if run[-1] == points - 1 else next(fresh)


def stretch(branch: Branch, kept: Ints, nodes: Nodes) -> Branch:
    """Some of a branch's points."""
    columns = (*WIDTH_FIELDS, "photos")
    widths = {name: tuple(values[i] for i in kept) for name in columns if (values := getattr(branch, name))}
    points, stations = tuple(branch.points_px[i] for i in kept), "".join(branch.stations[i] for i in kept)
    return Branch(nodes=nodes, points_px=points, stations=stations, **widths)


def backwards(branch: Branch) -> Branch:
    return stretch(branch, np.arange(len(branch.points_px))[::-1], branch.nodes[::-1])


def end_to_end(pieces: Sequence[Branch]) -> Branch:
    """One branch from its pieces in order. Where a piece has no widths, they are filled in and count for nothing."""
    if len(pieces) == 1:
        return pieces[0]
    kept = [slice(1 if index else 0, None) for index in range(len(pieces))]
    stations = "".join(piece.stations[part] for piece, part in zip(pieces, kept, strict=True))
    widths = {}
    if any(piece.widths_px for piece in pieces):
        for name in WIDTH_FIELDS:
            rows = (getattr(piece, name) or (np.nan,) * len(piece.stations) for piece in pieces)
            values = np.concatenate([row[part] for row, part in zip(rows, kept, strict=True)])
            widths[name] = fill(values, np.isfinite(values)).round(3).tolist()
    if any(piece.photos for piece in pieces):
        photos = (piece.photos or (-1,) * len(piece.stations) for piece in pieces)
        widths["photos"] = [photo for row, part in zip(photos, kept, strict=True) for photo in row[part]]
    points = [point for piece, part in zip(pieces, kept, strict=True) for point in piece.points_px[part]]
    return Branch(nodes=(pieces[0].nodes[0], pieces[-1].nodes[1]), points_px=points, stations=stations, **widths)


def shifted(branch: Branch, by_px: Floats) -> Branch:
    return branch.model_copy(update={"points_px": tuple(map(tuple, (branch.points_px + by_px).round(2).tolist()))})

"""Taking pen strokes and stains off a crack that they touch."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from crackline.geometry import fill
from crackline.results import COUNTED_STATIONS, WIDTH_FIELDS, Branch, Station


def without_marks(branches: Sequence[Branch]) -> list[Branch]:
    """Drop the branches that are mostly a mark, and those without a reading that then lead nowhere.

    A mark is known by the plain crack beside it. Where most of the rest has no reading either, everything stays.
    """
    marks = {index for index, branch in enumerate(branches) if _is_mark(branch)}
    rest = "".join(branch.stations for index, branch in enumerate(branches) if index not in marks)
    if not marks or 2 * _readings(rest) <= len(rest):
        return list(branches)
    graph = nx.MultiGraph([(*branch.nodes, index) for index, branch in enumerate(branches)])
    doubted, touched = set(marks), set[int]()
    while (spare := next((i for i in sorted(doubted) if _is_spare(graph, branches[i], i)), None)) is not None:
        ends = branches[spare].nodes
        graph.remove_edge(*ends, spare)
        doubted.remove(spare)
        doubted |= {key for *_, key in graph.edges(ends, keys=True) if not _readings(branches[key].stations)}
        touched.update(ends)
    kept = [branch for index, branch in enumerate(branches) if graph.has_edge(*branch.nodes, index)]
    for node in sorted(touched):
        meeting = [branch for branch in kept if node in branch.nodes]
        if len(meeting) == graph.degree[node] == 2:
            before, after = (_reversed(b) if b.nodes[end] == node else b for end, b in enumerate(meeting))
            kept = [*(branch for branch in kept if node not in branch.nodes), end_to_end([before, after])]
    return kept


def _readings(stations: str) -> int:
    return sum(map(stations.count, COUNTED_STATIONS))


def _is_mark(branch: Branch) -> bool:
    others = _readings(branch.stations) + sum(map(branch.stations.count, (Station.BLURRED, Station.CHIPPED)))
    return branch.stations.count(Station.MARK) > max(2 * others, len(branch.stations) / 4)


def _is_spare(graph: nx.MultiGraph, branch: Branch, key: int) -> bool:
    """Whether the crack is still one piece without it."""
    if min(graph.degree[node] for node in branch.nodes) == 1:
        return True
    return _is_mark(branch) and nx.has_path(nx.restricted_view(graph, [], [(*branch.nodes, key)]), *branch.nodes)


def _reversed(branch: Branch) -> Branch:
    ordered = {name: getattr(branch, name) for name in ("nodes", "points_px", "stations", *WIDTH_FIELDS)}
    return Branch(**{name: values and values[::-1] for name, values in ordered.items()})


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
    points = [point for piece, part in zip(pieces, kept, strict=True) for point in piece.points_px[part]]
    return Branch(nodes=(pieces[0].nodes[0], pieces[-1].nodes[1]), points_px=points, stations=stations, **widths)

"""Taking pen strokes and stains off a crack that they touch."""

from collections.abc import Sequence

import networkx as nx

from crackline.branches import backwards, end_to_end
from crackline.results import COUNTED_STATIONS, Branch, Station

_MESH_CELLS = 4


def without_marks(branches: Sequence[Branch]) -> list[Branch]:
    """Drop the branches that are mostly a mark, and those without a reading that then lead nowhere.

    A mark is known by the plain crack beside it. Where most of the rest has no reading either, everything stays.
    """
    marks = {index for index, branch in enumerate(branches) if _is_mark(branch)}
    rest = "".join(branch.stations for index, branch in enumerate(branches) if index not in marks)
    if not marks or 2 * _readings(rest) <= len(rest):
        return list(branches)
    graph = nx.MultiGraph([(*branch.nodes, index) for index, branch in enumerate(branches)])
    if len(branches) - len(graph) >= _MESH_CELLS:  # the straight sides of map cracking are not pen strokes
        marks = {index for index in marks if min(graph.degree[node] for node in branches[index].nodes) == 1}
    doubted, touched = set(marks), set[int]()
    while (spare := next((i for i in sorted(doubted) if _is_spare(graph, branches[i], i)), None)) is not None:
        ends = branches[spare].nodes
        graph.remove_edge(*ends, spare)
        doubted.remove(spare)
        doubted |= {key for *_, key in graph.edges(ends, keys=True) if not _readings(branches[key].stations)}
        touched.update(ends)
    kept = [_scarred(branch, touched) for index, branch in enumerate(branches) if graph.has_edge(*branch.nodes, index)]
    for node in sorted(touched):
        meeting = [branch for branch in kept if node in branch.nodes]
        if len(meeting) == graph.degree[node] == 2:
            before, after = (backwards(b) if b.nodes[end] == node else b for end, b in enumerate(meeting))
            kept = [*(branch for branch in kept if node not in branch.nodes), end_to_end([before, after])]
    return kept


def _scarred(branch: Branch, nodes: set[int]) -> Branch:
    """An end at which a mark was dropped says so, or the mark would vanish unrecorded."""
    first, last = (Station.MARK if branch.nodes[end] in nodes else branch.stations[end] for end in (0, -1))
    return branch.model_copy(update={"stations": first + branch.stations[1:-1] + last})


def _readings(stations: str) -> int:
    return sum(map(stations.count, COUNTED_STATIONS))


def _is_mark(branch: Branch) -> bool:
    others = _readings(branch.stations) + sum(map(branch.stations.count, (Station.BLURRED, Station.CHIPPED)))
    return branch.stations.count(Station.MARK) > max(2 * others, len(branch.stations) / 4)


def _is_spare(graph: nx.MultiGraph, branch: Branch, key: int) -> bool:
    """Whether the crack is still one piece without it."""
    if min(graph.degree[node] for node in branch.nodes) == 1:
        return True
    is_no_crack = _is_mark(branch) or not branch.stations.strip(Station.MARK + Station.UNSEEN)
    return is_no_crack and nx.has_path(nx.restricted_view(graph, [], [(*branch.nodes, key)]), *branch.nodes)

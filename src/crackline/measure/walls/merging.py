"""From the photos' tracings to a wall's networks and candidates."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.geometry import Floats, Ints, Mask, Points, arc_lengths, fill, polyline_length
from crackline.measure.cracks import rounded
from crackline.measure.walls.covers import bridges_at_seams
from crackline.measure.walls.lines import lay_lines
from crackline.measure.walls.readings import Readings, read_points
from crackline.measure.walls.tracings import Tracing
from crackline.results import BOUNDED_STATIONS, WIDTH_FIELDS, Branch, Candidate, Point, Station
from crackline.trace import Line
from crackline.trace.between import Surroundings

LEAST_CONFIDENCE = 0.4
"""A mark that the other views leave with less is only a candidate."""
OFF_PLANE = "they lie on another surface than the wall's"
_OFF_PLANE_LOOSENESS = 6
_MOSTLY, _SHORTEST_PX = 0.6, 12
_SURE, _LONG_PX = 0.8, 150  # in its own photo. No grain or noise makes such a mark


@dataclass(frozen=True)
class Merged:
    branches: list[Branch]
    confidence: float | None
    is_off_plane: bool
    disputed_px: set[Point]
    """Where two good views do not agree on its width."""
    only_in: tuple[str, ...]
    """The photos that show a long stretch of it plainly, where most others show nothing."""

    @property
    def length_px(self) -> float:
        return sum(polyline_length(np.array(branch.points_px)) for branch in self.branches)


def merge(tracings: Sequence[Tracing], around: Surroundings | None = None) -> tuple[list[Merged], list[Candidate]]:
    """Longest first, and surest first. With the wall's picture `around` them, lines are joined across covers."""
    is_off = [shapely.intersects_xy(tracing.elsewhere, tracing.cracks.points) for tracing in tracings]
    only_off = [
        own & ~_is_on_the_wall(tracing, own, tracings, is_off) for tracing, own in zip(tracings, is_off, strict=True)
    ]
    cracks, outvoted = list[Merged](), list[Merged]()
    for wanted, looseness in (([~own for own in is_off], 1), (only_off, _OFF_PLANE_LOOSENESS)):
        if pieces := lay_lines(tracings, wanted, looseness):
            pieces += list(bridges_at_seams(pieces, tracings, around)) if around and wanted is not only_off else []
            points, starts = np.vstack([each.points for each in pieces]), np.cumsum([0, *(len(p.rows) for p in pieces)])
            photos = np.repeat([each.photo for each in pieces], np.diff(starts))
            readings = read_points(tracings, points, photos, np.concatenate([each.rows for each in pieces]))
            is_guessed = np.repeat([each.is_guessed for each in pieces], np.diff(starts))
            readings.letters[is_guessed], readings.photos[is_guessed] = Station.GAP, -1
            graph, numbers = nx.MultiGraph(), dict[Hashable, int]()
            for piece, start, stop in zip(pieces, starts, starts[1:], strict=False):
                first, last = (numbers.setdefault(end, len(numbers)) for end in piece.ends)
                graph.add_edge(first, last, first=first, rows=np.arange(start, stop), piece=piece)
            doubted = _without_outvoted(graph, points, readings)
            only_in = np.full(len(points), "", object)
            for first, last, key, edge in list(_plain_to_see(doubted, tracings)):
                doubted.remove_edge(first, last, key)
                graph.add_edge(first, last, **edge)
                only_in[edge["rows"][1:-1]] = tracings[edge["piece"].photo].photo.source
            only_in[is_guessed] = ""
            doubted.remove_edges_from([edge for *edge, own in doubted.edges(keys=True, data="piece") if own.is_guessed])
            doubted.remove_nodes_from(list(nx.isolates(doubted)))
            for found, own in ((cracks, graph), (outvoted, doubted)):
                found += _networks(own, points, readings, only_in, is_off_plane=wanted is only_off)
    cracks.sort(key=lambda crack: -crack.length_px)
    return cracks, _candidates(tracings, cracks, outvoted)


def _is_on_the_wall(tracing: Tracing, asked: Mask, tracings: Sequence[Tracing], is_off: Sequence[Mask]) -> Mask:
    """Which of the `asked` points of its cracks another photo has a line along, at a place that it takes for wall."""
    own, found = tracing.cracks, np.zeros(len(asked), bool)
    for other, theirs in zip(tracings, is_off, strict=True) if asked.any() else ():
        if other is not tracing and tracing.is_near(other) and not theirs.all():
            rows = np.flatnonzero(asked & shapely.intersects_xy(other.surface, own.points))
            distances, nearest = cKDTree(other.cracks.points[~theirs]).query(own.points[rows])
            runs_along = np.abs((other.cracks.tangents[~theirs][nearest] * own.tangents[rows]).sum(axis=1)) > _MOSTLY
            reach_px = max(tracing.reach_px, other.reach_px)
            found[rows] |= distances < reach_px * np.where(runs_along, _OFF_PLANE_LOOSENESS, 1)
    return found


def as_line(branch: Branch) -> Line:
    points, gaps = np.array(branch.points_px), np.array(list(branch.stations)) == Station.GAP
    return Line(branch.nodes, (False, False), points, np.ones(len(points)), gaps)


def _confidence(stretches: Sequence[Ints], points: Points, readings: Readings) -> float | None:
    """The mean by length. A bridge has no say."""
    rows = np.concatenate(stretches)
    lengths = np.concatenate([np.gradient(arc_lengths(points[own])) for own in stretches])
    lengths *= np.isfinite(confidences := readings.confidences[rows]) & (readings.letters[rows] != Station.GAP)
    return round(float(np.nan_to_num(confidences) @ lengths / lengths.sum()), 3) if lengths.any() else None


def _without_outvoted(graph: nx.MultiGraph, points: Points, readings: Readings) -> nx.MultiGraph:
    """Takes them off the graph and returns them: first out of loops, then from the tips inwards, so that no crack is
    broken in two."""
    doubted = nx.MultiGraph()
    edges = [
        (_confidence([edge["rows"]], points, readings) or 1, a, b, key)
        for a, b, key, edge in graph.edges(keys=True, data=True)
    ]
    for _, first, last, key in sorted(edge for edge in edges if edge[0] < LEAST_CONFIDENCE):
        if nx.has_path(nx.restricted_view(graph, [], [(first, last, key)]), first, last):
            doubted.add_edge(first, last, **graph.edges[first, last, key])
            graph.remove_edge(first, last, key)
    tips = [node for node, degree in graph.degree if degree == 1]
    while tips:
        if graph.degree[tip := tips.pop()] == 1:
            ((_, base, edge),) = graph.edges(tip, data=True)
            confidence = _confidence([edge["rows"]], points, readings)
            is_left_bridge = tip in doubted and (readings.letters[edge["rows"]] == Station.GAP).mean() > _MOSTLY
            if is_left_bridge or (confidence is not None and confidence < LEAST_CONFIDENCE):
                graph.remove_edge(tip, base)
                doubted.add_edge(tip, base, **edge)
                tips.append(base)
    return doubted


def _plain_to_see(
    doubted: nx.MultiGraph, tracings: Sequence[Tracing]
) -> Iterator[tuple[int, int, int, dict[str, Any]]]:
    """The edges of marks that no vote may take away: the other photos may be older, or something may cover them."""
    for nodes in nx.connected_components(doubted):
        edges, sure_px = list(doubted.edges(sorted(nodes), keys=True, data=True)), 0.0
        for piece in (edge["piece"] for *_, edge in edges if not edge["piece"].is_guessed):
            tracing = tracings[piece.photo]
            is_sure = (tracing.cracks.confidences[piece.rows] >= _SURE) & ~tracing.cracks.is_hidden[piece.rows]
            sure_px += is_sure.mean() * polyline_length(piece.points) / tracing.pitch
        if sure_px >= _LONG_PX:
            yield from edges


def _networks(
    graph: nx.MultiGraph, points: Points, readings: Readings, only_in: np.ndarray, *, is_off_plane: bool
) -> Iterator[Merged]:
    for node in list(graph):  # a seam is no junction
        if graph.degree[node] == 2 and not graph.has_edge(node, node):
            (_, first, before), (_, last, after) = graph.edges(node, data=True)
            outward = [edge["rows"][:: 1 if edge["first"] == node else -1] for edge in (before, after)]
            graph.remove_node(node)
            graph.add_edge(first, last, first=first, rows=np.concatenate([outward[0][::-1], outward[1][1:]]))
    for nodes in nx.connected_components(graph):
        edges = [
            (edge["first"], a + b - edge["first"], edge["rows"]) for a, b, edge in graph.edges(sorted(nodes), data=True)
        ]
        stretches, numbers = [rows for *_, rows in edges], {node: number for number, node in enumerate(sorted(nodes))}
        if sum(polyline_length(points[rows]) for rows in stretches) >= _SHORTEST_PX:
            branches = [_branch((numbers[a], numbers[b]), rows, points, readings) for a, b, rows in edges]
            rows = np.concatenate(stretches)
            disputed = set(map(tuple, points[rows[readings.is_disputed[rows]]].round(2).tolist()))
            sources = tuple(sorted(set(only_in[rows]) - {""}))
            yield Merged(branches, _confidence(stretches, points, readings), is_off_plane, disputed, sources)


def _branch(nodes: tuple[int, int], rows: Ints, points: Points, readings: Readings) -> Branch:
    stations, widths = "".join(readings.letters[rows]), {}
    if set(stations) & set(BOUNDED_STATIONS):
        filled = (rounded(fill(column, np.isfinite(column)), 3) for column in readings.widths[rows].T)
        widths = dict(zip(WIDTH_FIELDS, filled, strict=True))
    photos = readings.photos[rows].tolist()
    return Branch(nodes=nodes, points_px=points[rows].round(2).tolist(), stations=stations, photos=photos, **widths)


def _candidates(tracings: Sequence[Tracing], cracks: Sequence[Merged], outvoted: Sequence[Merged]) -> list[Candidate]:
    """Those that were outvoted, and each photo's own unless it runs along a crack, or a finer photo has it too."""
    found: list[tuple[float | None, float, list[Branch]]] = []
    for each in outvoted:
        widths_px = np.concatenate([branch.widths_px or (3,) for branch in each.branches])
        lines = [_unread(b.nodes, np.array(b.points_px), np.array(list(b.stations))) for b in each.branches]
        found.append((each.confidence, float(np.median(widths_px)), lines))
    taken = [np.array(branch.points_px) for each in (*cracks, *outvoted) for branch in each.branches]
    laid = np.vstack([np.empty((0, 2)), *taken])
    for tracing in sorted(tracings, key=lambda tracing: tracing.finest_px):
        lines_of: dict[int, list[tuple[tuple[int, int], Ints]]] = {}
        for number, nodes, rows in (own := tracing.candidates).branches:
            lines_of.setdefault(number, []).append((nodes, rows))
        is_known = cKDTree(laid[tracing.rows_near(laid)]).query(own.points)[0] < tracing.reach_px
        kept = [laid]
        for branches in lines_of.values():
            rows = np.concatenate([rows for _, rows in branches])
            if is_known[rows].mean() < _MOSTLY:
                lines = [_unread(nodes, own.points[rows], own.letters[rows]) for nodes, rows in branches]
                found.append((float(own.confidences[rows[0]]), float(np.median(own.widths[rows, 0])), lines))
                kept.append(own.points[rows])
        laid = np.vstack(kept)
    found.sort(key=lambda each: -(each[0] or 0))
    return [
        Candidate(
            candidate_id=number,
            confidence=confidence if confidence == confidence else None,
            length_px=round(sum(polyline_length(np.array(line.points_px)) for line in lines), 1),
            mask_width_px=round(width_px, 1),
            branches=lines,
        )
        for number, (confidence, width_px, lines) in enumerate(found, 1)
    ]


def _unread(nodes: tuple[int, int], points: Points, letters: Floats) -> Branch:
    stations = "".join(np.where(letters == Station.GAP, Station.GAP, Station.SKIPPED))
    return Branch(nodes=nodes, points_px=points.round(2).tolist(), stations=stations)

"""Joining pieces of one crack that the mask leaves apart. One small network judges every link.

recipes/fit_joins.py fits its weights, which are in joins.json.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, pairwise
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.special import expit

from crackline.geometry import Floats
from crackline.trace.between import SIGNS, Surroundings, signs_between
from crackline.trace.graph import GAP, RADIUS, CrackGraph
from crackline.trace.links import Lines, Links

WEIGHTS_FILE = Path(__file__).with_name("joins.json")
LEAST_ODDS = 0.35  # just under where F1 peaks on held-out scenes, which hold far more near misses than a wall does
_RIVAL_ODDS = 0.15
_MOST_PAIRED = 40  # pairing takes cubic time, so in a thicket of tips the surest link simply comes first

Odds = dict[tuple[int, int], float]
"""Of each link, by its two rows, the surest first."""
Judge = Callable[[Floats, Floats, Floats], Floats]
"""From the links' starts, ends and evidence to the probability that the crack runs along each."""


@cache
def _layers() -> list[Floats]:
    return [np.array(layer) for layer in json.loads(WEIGHTS_FILE.read_bytes())]


def _by_weights(_starts: Floats, _ends: Floats, evidence: Floats) -> Floats:
    hidden, output = _layers()
    return np.asarray(expit(np.tanh(evidence @ hidden[1:] + hidden[0]) @ output[1:] + output[0]))


def bridge_gaps(graph: CrackGraph, around: Surroundings | None = None, judge: Judge = _by_weights) -> list[Floats]:
    """Join tips that all but touch, then those that the photo speaks for, then tips to the sides of other pieces.

    Returns the path of each bridge.
    """
    bridges: list[Floats] = []
    if graph.links.number_of_edges() == 0:
        return bridges
    lines = Lines(graph)
    for propose, seen in [(Lines.nearby_tips, None), *[(Lines.facing_tips, around)] * 2 * bool(around)]:
        pairs = list(_tip_pairs(lines, _judged(lines, propose(lines), seen, judge), closes_rings=seen is None))
        bridges += [_bridge(graph, *pair) for pair in pairs]
        if pairs:  # the pieces are longer now, and some links have lost a rival
            lines = Lines(graph)
        elif seen:
            break
    pairs = _landings(graph, lines, _judged(lines, lines.sides(), None, judge))
    return bridges + [_bridge(graph, *pair) for pair in pairs if all(node in graph.links for node in pair)]


def tips_across_covers(graph: CrackGraph, around: Surroundings) -> list[tuple[int, int]]:
    """The second round of `bridge_gaps` alone, as pairs of nodes. The graph is left as it is."""
    lines = Lines(graph)
    return list(_tip_pairs(lines, _judged(lines, lines.facing_tips(), around, _by_weights), closes_rings=False))


def _judged(lines: Lines, links: Links, around: Surroundings | None, judge: Judge) -> Odds:
    pairs = np.column_stack([links.starts, links.ends])
    if not len(pairs):
        return {}
    starts, ends = lines.rows[links.starts], lines.rows[links.ends]
    seen = np.zeros((len(pairs), SIGNS + 2))
    if around:
        seen[:, :SIGNS] = [signs_between(around, *each) for each in zip(starts, ends, strict=True)]
        seen[:, -2], seen[:, -1] = lines.share_beside(links, around.doubtful), 1
    odds = judge(starts, ends, np.hstack([lines.shapes(links), seen]))
    return {(int(pairs[i, 0]), int(pairs[i, 1])): float(odds[i]) for i in np.argsort(-odds, kind="stable")}


def _tip_pairs(lines: Lines, odds: Odds, *, closes_rings: bool) -> Iterator[tuple[int, int]]:
    """The best pairing as a whole. Taking the surest link first would cross two cracks that run side by side."""
    rivals, joined = nx.Graph(), nx.utils.UnionFind()
    rivals.add_weighted_edges_from((*rows, own) for rows, own in odds.items() if own > _RIVAL_ODDS)
    groups = (rivals.subgraph(tips).copy() for tips in nx.connected_components(rivals))
    pairings = (nx.max_weight_matching(group) if len(group) <= _MOST_PAIRED else group.edges for group in groups)
    paired, taken = {frozenset(rows) for pairing in pairings for rows in pairing}, set[int]()
    for rows in (rows for rows, own in odds.items() if own > LEAST_ODDS and frozenset(rows) in paired):
        first, second = lines.piece_of_row[list(rows)]
        if taken.isdisjoint(rows) and (closes_rings or joined[first] != joined[second]):
            taken.update(rows)
            joined.union(first, second)
            yield lines.node_at(rows[0]), lines.node_at(rows[1])


def _landings(graph: CrackGraph, lines: Lines, odds: Odds) -> list[tuple[int, int]]:
    """Put a node wherever a tip lands on a line. Returns the pairs of nodes to join."""
    joined = nx.utils.UnionFind()
    landings: dict[int, dict[int, list[int]]] = {}
    for tip, row in (rows for rows, own in odds.items() if own > LEAST_ODDS):
        first, second = lines.piece_of_row[[tip, row]]
        if joined[first] != joined[second]:
            joined.union(first, second)
            landings.setdefault(lines.edge_of_row[row], {}).setdefault(row, []).append(lines.node_at(tip))
    fresh, pairs = count(max(graph.spots) + 1), []
    for index, landed in landings.items():
        edge = lines.edges[index]
        nodes = {row: next(fresh) for row in landed} | dict(zip(lines.bounds[index].tolist(), edge, strict=False))
        graph.links.remove_edge(*edge)
        for first, last in pairwise(sorted(nodes)):
            graph.add(nodes[first], nodes[last], lines.rows[first : last + 1])
        pairs += [(tip, nodes[row]) for row, arriving in landed.items() for tip in arriving]
    return pairs


def _bridge(graph: CrackGraph, start: int, end: int) -> Floats:
    first, last = graph.spots[start], graph.spots[end]
    distance = float(np.linalg.norm((last - first)[:RADIUS]))
    path = np.linspace(first, last, max(3, round(distance) + 1))
    along = np.linspace(0, distance, len(path))
    path[:, GAP] = (along > first[RADIUS] - 0.5) & (along < distance - last[RADIUS] + 0.5)
    path[len(path) // 2, GAP] = 1
    graph.add(start, end, path)
    graph.dissolve(start)
    graph.dissolve(end)
    return path

"""Skeleton pixels as a graph: nodes at tips and junctions, and a path of pixels on each edge."""

import networkx as nx
import numpy as np

from crackline.geometry import Floats, Ints, polyline_length
from crackline.skeleton import chains

X, Y, RADIUS, GAP = range(4)
"""The columns of a path. RADIUS is half the mask's width there, and GAP is 1 where a gap was bridged."""

Edge = tuple[int, int, int]


class CrackGraph:
    def __init__(self) -> None:
        self.links = nx.MultiGraph()
        self.spots: dict[int, Floats] = {}
        """A path row for each node."""

    def add(self, start: int, end: int, path: Floats) -> None:
        self.spots.setdefault(start, path[0])
        self.spots.setdefault(end, path[-1])
        self.links.add_edge(start, end, start=start, path=path, length=polyline_length(path[:, :RADIUS]))

    def edges(self, node: int | None = None) -> list[Edge]:
        """All edges, or those at `node`, with that node first."""
        return list(self.links.edges(node, keys=True))

    def path(self, edge: Edge) -> Floats:
        """From the edge's first node to its second."""
        stored = self.links.edges[edge]
        return np.asarray(stored["path"] if stored["start"] == edge[0] else stored["path"][::-1])

    def length(self, edge: Edge) -> float:
        return float(self.links.edges[edge]["length"])

    def degree(self, node: int) -> int:
        return int(self.links.degree[node]) if node in self.links else 0

    def tips(self) -> list[int]:
        return [node for node, degree in self.links.degree if degree == 1]

    def dissolve(self, node: int) -> None:
        """Where just two edges meet, make them one."""
        if self.degree(node) == 2 and len(edges := self.edges(node)) == 2:
            joined = np.vstack([self.path(edges[0])[::-1], self.path(edges[1])[1:]])
            self.links.remove_node(node)
            self.add(edges[0][1], edges[1][1], joined)


def skeleton_graph(pixels: Ints, adjacent: Ints, radii: Floats) -> CrackGraph:
    rows = np.column_stack([pixels, radii, np.zeros(len(pixels))])
    graph = CrackGraph()
    for chain in chains(adjacent):
        graph.add(chain[0], chain[-1], rows[chain])
    return graph

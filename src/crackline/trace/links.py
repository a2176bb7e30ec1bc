"""Where a tip might be joined to something, and what the lines on either side say about it."""

from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
from scipy.spatial import cKDTree

from crackline.geometry import Floats, Ints, Mask, unit
from crackline.trace.graph import RADIUS, CrackGraph

SHORT_PX, LONGEST_PX = 24.0, 640.0
_SIDEWAYS_PX = 32.0
_GAP_PER_LENGTH = 2  # of the shorter piece
_NEIGHBOURS, _MOST_SAMPLES = 16, 500
_COURSE_PX, TREND_PX = 80, 400
_HAIRPIN_PX, _KNOT_PX, _FAR_FROM_TIP_PX = 12, 60, 200
_SHARES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True)
class Links:
    """From tips to places on lines, both as indices into `Lines.rows`."""

    starts: Ints
    ends: Ints


class Lines:
    """A graph's paths, end to end in one table."""

    def __init__(self, graph: CrackGraph) -> None:
        self.edges = graph.edges()
        paths = [graph.path(edge) for edge in self.edges]
        sizes = np.array([len(path) for path in paths])
        self.rows = np.vstack(paths)
        self.points = self.rows[:, :RADIUS]
        self.edge_of_row = np.repeat(np.arange(len(paths)), sizes)
        self.bounds = np.column_stack([sizes.cumsum() - sizes, sizes.cumsum() - 1])
        """Each edge's first and last row."""
        self._is_tip = np.array([[graph.degree(node) == 1 for node in edge[:2]] for edge in self.edges])
        self.tips: Ints = self.bounds[self._is_tip & (sizes > 5)[:, None]]  # a speck points nowhere
        piece = {node: index for index, nodes in enumerate(nx.connected_components(graph.links)) for node in nodes}
        self.piece_of_row = np.array([piece[edge[0]] for edge in self.edges])[self.edge_of_row]
        self._piece_px = np.bincount(self.piece_of_row)[self.piece_of_row]

    def node_at(self, row: int) -> int:
        """Of an edge's first or last row."""
        edge = self.edge_of_row[row]
        return int(self.edges[edge][int(row != self.bounds[edge, 0])])

    def gaps_px(self, links: Links) -> Floats:
        """Between the masks' edges."""
        starts, ends = self.rows[links.starts], self.rows[links.ends]
        distances = np.linalg.norm((ends - starts)[:, :RADIUS], axis=1)
        return np.asarray(np.maximum(0, distances - starts[:, RADIUS] - ends[:, RADIUS]))

    def nearby_tips(self) -> Links:
        """These may also close a ring."""
        return self._without_hairpins(self._tip_pairs(SHORT_PX))

    def facing_tips(self) -> Links:
        """Of two pieces that run towards each other, with no third one along the way."""
        links = self._tip_pairs(LONGEST_PX)
        starts, ends = links.starts, links.ends
        steps = self.points[ends] - self.points[starts]
        ahead = np.minimum(_dot(self._heading(starts), unit(steps)), -_dot(self._heading(ends), unit(steps)))
        reach_px = _GAP_PER_LENGTH * np.minimum(self._piece_px[starts], self._piece_px[ends])
        kept = (
            (ahead > 0.5) & (self.gaps_px(links) <= reach_px) & (self.piece_of_row[starts] != self.piece_of_row[ends])
        )
        links = Links(starts[kept], ends[kept])
        kept = self.share_beside(links, self.points) < 0.3 if kept.any() else kept[:0]
        return Links(links.starts[kept], links.ends[kept])

    def sides(self) -> Links:
        """For each tip, the place on another piece that is nearest, with a bias to those ahead."""
        tree, found = cKDTree(self.points, balanced_tree=False), []
        reaches = _SIDEWAYS_PX + 3 * self.rows[self.tips, RADIUS]
        for tip, heading, reach in zip(self.tips, self._heading(self.tips, 12), reaches, strict=True):
            near = np.array(tree.query_ball_point(self.points[tip], reach, return_sorted=True))
            if len(near := near[self.piece_of_row[near] != self.piece_of_row[tip]]):
                steps = self.points[near] - self.points[tip]
                found.append((tip, near[(2 * np.linalg.norm(steps, axis=1) - steps @ heading).argmin()]))
        return self._without_hairpins(Links(*np.array(found, int).reshape(-1, 2).T))

    def _without_hairpins(self, links: Links) -> Links:
        """Two cracks that end side by side stay two."""
        is_parallel = _dot(self._heading(links.starts, 12), self._heading(links.ends, 12)) >= 0.7
        kept = ~(is_parallel & (self._to_tip(links.ends) < _HAIRPIN_PX))
        return Links(links.starts[kept], links.ends[kept])

    def share_beside(self, links: Links, points: Floats) -> Floats:
        """How much of each link has one of the points beside it, as far out as a crack might wander on the way."""
        starts, steps = self.points[links.starts], self.points[links.ends] - self.points[links.starts]
        from_end_px = np.outer(np.linalg.norm(steps, axis=1), np.minimum(_SHARES, 1 - _SHARES))
        distances = cKDTree(points, balanced_tree=False).query(starts[:, None] + _SHARES[:, None] * steps[:, None])[0]
        return np.asarray((distances < np.minimum(3 + 0.25 * from_end_px, 0.7 * from_end_px)).mean(axis=1))

    def shapes(self, links: Links) -> Floats:
        """A row of figures for each link, none of which changes when the picture is turned or mirrored.

        The mask's width is not among them: near a tip it says more about the finder than about the crack.
        """
        both = links.starts, links.ends
        steps = self.points[links.ends] - self.points[links.starts]
        columns = [np.log1p(self.gaps_px(links))]
        misfits_px = 5 + 0.5 * np.linalg.norm(steps, axis=1)
        for rows, towards in zip(both, (steps, -steps), strict=True):
            course = self._heading(rows)
            aside_px = np.abs(_dot(course[:, ::-1] * (-1, 1), towards))
            misfits_px += aside_px
            columns += [
                _dot(self._heading(rows, 12), unit(towards)),
                _dot(course, unit(towards)),
                _dot(self._trend(rows), unit(towards)),
                np.log1p(aside_px),
                np.log(np.minimum(self._piece_px[rows], 1000)),
            ]
        columns += [
            -_dot(self._heading(links.starts), self._heading(links.ends)),
            -_dot(self._trend(links.starts), self._trend(links.ends)),
            np.log1p(np.minimum(self._to_tip(links.ends), _FAR_FROM_TIP_PX)),
            np.log(np.minimum(np.ptp(self.bounds[self.edge_of_row[links.starts]], axis=1), 200)),
            *_leads(links, misfits_px),
        ]
        return np.column_stack(columns)

    def _tip_pairs(self, longest_px: float) -> Links:
        """Each pair once, from its longer piece."""
        tips = self.tips
        if len(tips) < 2:
            return Links(tips[:0], tips[:0])
        reach_px = longest_px + 2 * self.rows[tips, RADIUS].max()
        _, nearest = cKDTree(self.points[tips]).query(self.points[tips], _NEIGHBOURS, distance_upper_bound=reach_px)
        own, slot = np.nonzero((nearest < len(tips)) & (nearest != np.arange(len(tips))[:, None]))
        first, second = tips[np.unique(np.sort([own, nearest[own, slot]], axis=0), axis=1)]
        is_swapped = self._piece_px[first] < self._piece_px[second]
        starts, ends = np.where(is_swapped, second, first), np.where(is_swapped, first, second)
        gaps_px = self.gaps_px(Links(starts, ends))
        kept = (gaps_px <= longest_px) & ~self._would_make_a_knot(starts, ends)
        return Links(starts[kept], ends[kept])

    def _would_make_a_knot(self, starts: Ints, ends: Ints) -> Mask:
        """A stub's own ends, or the prongs of a small fork. A crack that ended in a ring could be joined no further."""
        one, other = (self.points[self._behind(tips, _KNOT_PX)] for tips in (starts, ends))
        return np.asarray((one == other).all(axis=1) | (self._behind(starts, _KNOT_PX) == ends))

    def _nearer_end(self, rows: Ints) -> tuple[Ints, Ints]:
        """0 for the first end of each row's edge and 1 for the last, and how many rows away it is."""
        away = np.abs(self.bounds[self.edge_of_row[rows]] - rows[:, None])
        return away.argmin(axis=1), away.min(axis=1)

    def _to_tip(self, rows: Ints) -> Ints:
        side, to_end = self._nearer_end(rows)
        return np.where(self._is_tip[self.edge_of_row[rows], side], to_end, _FAR_FROM_TIP_PX)

    def _behind(self, rows: Ints, count: int | Ints) -> Ints:
        first, last = self.bounds[self.edge_of_row[rows]].T
        return np.asarray(np.clip(rows + (1 - 2 * self._nearer_end(rows)[0]) * count, first, last))

    def _heading(self, rows: Ints, behind_px: int = _COURSE_PX) -> Floats:
        """Towards the nearer end of the edge. A wide crack's is taken over a longer stretch."""
        count = behind_px + (3 * self.rows[self._behind(rows, 8), RADIUS]).astype(int)
        return unit(self.points[rows] - self.points[self._behind(rows, count)])

    def _trend(self, rows: Ints) -> Floats:
        """From the middle of all that its piece has round about, which neither a fork nor a bend near the tip turns."""
        trends = np.empty((len(rows), 2))
        for index, row in enumerate(rows):
            steps = self.points[row] - self._samples[self.piece_of_row[row]]
            trends[index] = steps[np.abs(steps @ (1, 1j)) < TREND_PX].sum(axis=0)
        return unit(trends)

    @cached_property
    def _samples(self) -> list[Floats]:
        """Of each piece's points."""
        order = np.argsort(self.piece_of_row, kind="stable")
        pieces = np.split(self.points[order], np.bincount(self.piece_of_row).cumsum()[:-1])
        return [points[:: 1 + len(points) // _MOST_SAMPLES] for points in pieces]


def _leads(links: Links, misfits: Floats) -> Floats:
    """(2, links): how much better each fits than the best other one at its ends. Parallel cracks give close rivals."""
    rows, misfits = np.r_[links.starts, links.ends], np.tile(misfits, 2)
    order = np.lexsort([misfits, rows])
    ranked_rows, ranked = np.append(rows[order], -1), np.append(misfits[order], np.inf)
    best = np.searchsorted(rows[order], rows)
    rival = best + (misfits == ranked[best])
    rivals = np.where(ranked_rows[rival] == rows, ranked[rival], np.inf)
    return np.sort(np.clip(np.log(rivals / misfits), -1, 1).reshape(2, -1), axis=0)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))

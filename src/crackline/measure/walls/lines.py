"""Each line once. The finest photo's lines are laid down first, and each later one adds only what those lack."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import cKDTree

from crackline.branches import runs
from crackline.geometry import Floats, Ints, Mask, Points, arc_lengths, polyline_length, resample
from crackline.measure.walls.tracings import Tracing

_NEARING = 0.4  # a line that nears another more slowly than this already runs along it
_LOOP_REACHES, _STUB_REACHES, _BRIDGE_REACHES = 3, 2, 2
STEP_PX, _BEND = 2, 8


@dataclass(eq=False)
class Piece:
    """A stretch of one photo's line."""

    photo: int
    rows: Ints
    """Of that photo's cracks, for each point."""
    points: Points
    reach_px: float
    nodes: dict[int, Hashable] = field(default_factory=dict)
    """By point: its two ends, and where other pieces meet it."""
    is_guessed: bool = False
    """A bridge that no photo has. Its `rows` only name the tip that it starts from."""

    def part(self, first: int, last: int) -> "Piece":
        ends = {0: self.nodes[first], last - first: self.nodes[last]}
        return Piece(self.photo, self.rows[first : last + 1], self.points[first : last + 1], self.reach_px, ends)

    @property
    def ends(self) -> tuple[Hashable, Hashable]:
        return self.nodes[0], self.nodes[len(self.points) - 1]


def lay_lines(tracings: Sequence[Tracing], wanted: Sequence[Mask], looseness: float = 1) -> list[Piece]:
    """Pieces that meet only at their ends, from the `wanted` points of each photo's cracks.

    Bridges come last, since another photo may show what one could only join across.
    """
    wall = _Wall(tracings)
    order = sorted(range(len(tracings)), key=lambda photo: tracings[photo].finest_px)
    for photo in order:
        wall.lay(photo, wanted[photo] & ~tracings[photo].cracks.is_hidden, looseness, is_bridge=False)
    for photo in order:
        wall.lay(photo, wanted[photo] & tracings[photo].cracks.is_hidden, looseness * _BRIDGE_REACHES, is_bridge=True)
    return list(wall.parts())


@dataclass(frozen=True)
class _Nearest:
    """For each point of a photo's cracks, the nearest point that has been laid down."""

    pieces: list[Piece]
    piece: Ints
    place: Ints
    distances: Floats
    strays: Floats
    """The distances, over how far apart two tracings of one crack may lie."""

    def at(self, row: int) -> tuple[Piece, int]:
        return self.pieces[self.piece[row]], int(self.place[row])


class _Wall:
    def __init__(self, tracings: Sequence[Tracing]) -> None:
        self._tracings = tracings
        self._pieces: dict[int, list[Piece]] = defaultdict(list)
        self._joined = DisjointSet()
        self._seams: set[Hashable] = set()
        """The nodes at which one photo's line meets another's."""

    def lay(self, photo: int, wanted: Mask, looseness: float, *, is_bridge: bool) -> None:
        if not wanted.any():
            return
        lines, near = self._tracings[photo].cracks, self._nearest(photo, looseness)
        degrees = Counter((crack, node) for crack, nodes, _ in lines.branches for node in nodes)
        for crack, nodes, rows in lines.branches:
            forks = zip(rows[[0, -1]].tolist(), nodes, strict=True)
            junctions = {row: (photo, crack, node) for row, node in forks if degrees[crack, node] > 1}
            for line in (rows[run] for run in runs(wanted[rows]) if len(run) > 1):
                self._lay_line(photo, line, junctions, near, is_bridge=is_bridge)
                self._close_gaps(photo, line, near)

    def _lay_line(
        self, photo: int, line: Ints, junctions: Mapping[int, Hashable], near: _Nearest, *, is_bridge: bool
    ) -> None:
        """Each stretch of it that is new, unless it is only another tracing of a tip or a bend."""
        points, ends = self._tracings[photo].cracks.points, [junctions.get(int(line[end])) for end in (0, -1)]
        for run in runs(near.strays[line] > 1):
            meets, strays = (run[0] > 0, run[-1] < len(line) - 1), near.strays[line[run]].max()
            kept = line[_nearing(line, run[0], -1, points, near) : _nearing(line, run[-1], 1, points, near) + 1]
            if all(meets):
                is_new = not self._are_joined(near, kept[0], kept[-1]) or (strays > _LOOP_REACHES and not is_bridge)
            else:
                has_tip = not all(met or end for met, end in zip(meets, ends, strict=True))
                is_new = not is_bridge and not (any(meets) and has_tip and strays < _STUB_REACHES)
            if is_new:
                self._add(photo, kept, near, meets, ends)

    def _nearest(self, photo: int, looseness: float) -> _Nearest:
        tracing = self._tracings[photo]
        pieces = [each for other, own in self._pieces.items() if tracing.is_near(self._tracings[other]) for each in own]
        points = tracing.cracks.points
        if not pieces:
            nowhere = np.zeros(len(points), int)
            return _Nearest([], nowhere, nowhere, *np.full((2, len(points)), np.inf))
        distances, rows = cKDTree(np.vstack([each.points for each in pieces]), balanced_tree=False).query(points)
        starts = np.cumsum([0, *(len(each.points) for each in pieces)])
        piece = np.searchsorted(starts, rows, "right") - 1
        reaches = np.maximum(np.array([each.reach_px for each in pieces])[piece], tracing.reach_px) * looseness
        reaches += np.nan_to_num(tracing.cracks.widths[:, 0]) / 2
        return _Nearest(pieces, piece, rows - starts[piece], distances, distances / reaches)

    def _are_joined(self, near: _Nearest, row: int, other: int) -> bool:
        return bool(self._joined.connected(near.at(row)[0].nodes[0], near.at(other)[0].nodes[0]))

    def _add(self, photo: int, rows: Ints, near: _Nearest, meets: tuple[bool, bool], ends: Sequence[Hashable]) -> None:
        """An end that meets a line is bent onto it, gently enough to add no length."""
        points = self._tracings[photo].cracks.points[rows]
        nodes = [end or object() for end in ends]
        for end in (end for end in (0, -1) if meets[end]):
            piece, place = near.at(rows[end])
            own, offset = points[:: -1 if end else 1], piece.points[place] - points[end]
            bend_px = min(_BEND * float(np.linalg.norm(offset)), polyline_length(own)) + 1e-9
            own += np.clip(1 - arc_lengths(own) / bend_px, 0, 1)[:, None] * offset
            nodes[end] = self._node_on(piece, place)
        self._put(Piece(photo, rows, points, self._tracings[photo].reach_px), *nodes)

    def _close_gaps(self, photo: int, line: Ints, near: _Nearest) -> None:
        """Where this photo's line runs on from the tip of one that was laid down to another."""
        is_known = near.strays[line] <= 1
        for step in np.flatnonzero(np.diff(near.piece[line]) * is_known[:-1] * is_known[1:]):
            rows = line[step : step + 2]
            (one, here), (other, there) = map(near.at, rows)
            at_tip = (min(at, len(piece.points) - 1 - at) <= 3 for piece, at in ((one, here), (other, there)))
            if any(at_tip) and not self._are_joined(near, *rows):
                points = resample(np.array([one.points[here], other.points[there] + 1e-6]), STEP_PX)
                link = Piece(photo, np.full(len(points), rows[0]), points, self._tracings[photo].reach_px)
                self._put(link, self._node_on(one, here), self._node_on(other, there))

    def _node_on(self, piece: Piece, place: int) -> Hashable:
        node = piece.nodes.setdefault(place, object())
        self._joined.add(node)
        self._joined.merge(node, piece.nodes[0])
        self._seams.add(node)
        return node

    def _put(self, piece: Piece, first: Hashable, last: Hashable) -> None:
        piece.nodes |= {0: first, len(piece.points) - 1: last}
        self._joined.add(first)
        self._joined.add(last)
        self._joined.merge(first, last)
        self._pieces[piece.photo].append(piece)

    def parts(self) -> Iterator[Piece]:
        """Less the stub that is left where a line is carried on from just short of its tip."""
        parts: list[Piece] = []
        for piece in (piece for own in self._pieces.values() for piece in own):
            places = sorted(piece.nodes)
            parts += map(piece.part, places, places[1:])
        degrees = Counter(node for part in parts for node in part.ends)
        for part in parts:
            tip, base = sorted(part.ends, key=degrees.__getitem__)
            is_stub = degrees[tip] == 1 and degrees[base] > 2 and base in self._seams
            if is_stub and polyline_length(part.points) < _STUB_REACHES * part.reach_px:
                degrees[base] -= 1
            else:
                yield part


def _nearing(line: Ints, place: int, way: int, points: Points, near: _Nearest) -> int:
    """How far along a line to go on from a new stretch of it, to come to the line that it meets."""
    first = place
    while 0 <= place + way < len(line):
        here, ahead = line[place], line[place + way]
        gain = near.distances[here] - near.distances[ahead]
        if place != first and not gain > _NEARING * np.linalg.norm(points[here] - points[ahead]):
            break
        place += way
    return place

"""Joining a wall's lines across a cover that lies at a seam, where no one photo shows enough of both sides."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import shapely

from crackline.geometry import Points, resample
from crackline.measure.walls.lines import STEP_PX, Piece
from crackline.measure.walls.tracings import Tracing
from crackline.trace.between import Surroundings
from crackline.trace.gaps import tips_across_covers
from crackline.trace.graph import RADIUS, CrackGraph
from crackline.trace.links import TREND_PX

_HAIRLINE_PX = 3  # the width of a mask that has none of its own


def bridges_at_seams(pieces: Sequence[Piece], tracings: Sequence[Tracing], around: Surroundings) -> Iterator[Piece]:
    """Each runs from one piece's tip to another's. `around` reads the wall's picture."""
    graph, numbers, owners = CrackGraph(), dict[Hashable, int](), dict[int, tuple[Piece, int]]()
    for piece in pieces:
        widths_px = np.nan_to_num(tracings[piece.photo].cracks.widths[piece.rows, 0])
        points = resample(piece.points, 1)
        radii_px = np.full(len(points), max(_HAIRLINE_PX, np.median(widths_px)) / 2)
        first, last = (numbers.setdefault(end, len(numbers)) for end in piece.ends)
        graph.add(first, last, np.column_stack([points, radii_px, np.zeros(len(points))]))
        owners |= {first: (piece, 0), last: (piece, -1)}
    for node in list(graph.links):
        graph.dissolve(node)
    for tips in tips_across_covers(graph, around):
        ends = np.array([graph.spots[tip][:RADIUS] for tip in tips])
        if _was_seen_but_not_judged(ends, tracings):
            (one, here), (other, there) = (owners[tip] for tip in tips)
            points = resample(ends, STEP_PX)
            nodes = {0: one.ends[here], len(points) - 1: other.ends[there]}
            yield Piece(one.photo, np.full(len(points), one.rows[here]), points, one.reach_px, nodes, is_guessed=True)


def _was_seen_but_not_judged(ends: Points, tracings: Sequence[Tracing]) -> bool:
    """A photo that shows the way, and the crack's run up to either end, has already had its say."""
    way = shapely.LineString(ends)
    surfaces = [tracing.surface for tracing in tracings if tracing.surface.intersects(way)]
    run_up = shapely.LineString(ends + (ends - ends[::-1]) * min(1, TREND_PX / way.length))
    return shapely.union_all(surfaces).contains(way) and not any(surface.contains(run_up) for surface in surfaces)

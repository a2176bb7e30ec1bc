"""Taking areas out of cracks, linking cracks up, and working a changed crack's figures out again."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import networkx as nx
import numpy as np
import shapely

from crackline.branches import backwards, fresh_nodes, hidden, nodes_of_run, runs, stretch
from crackline.geometry import Ints, Mask, polyline_length
from crackline.measure.cracks import assemble
from crackline.measure.hidden import bridge
from crackline.measure.walls.merging import OFF_PLANE
from crackline.results import COUNTED_STATIONS, Branch, Crack, Point, ScaleRecord, Station
from crackline.scale.stored import record_along, scale_of
from crackline.store.format_1 import ScaleAlong

SHORTEST_PX = 8.0
_INTERVAL = ("max_width_low_px", "max_width_high_px", "max_width_low_mm", "max_width_high_mm")
_SNAP_TO_END_POINTS = 3
_SAME_SCALE = 0.05
_COVER_TIMES_WIDER, _COVER_BLUR_PX = 1.25, 2


def long_runs(branch: Branch, wanted: Mask) -> list[Ints]:
    """The indices of each unbroken run of wanted points that is long enough to be worth keeping."""
    points = np.array(branch.points_px)
    lengths = ((run, polyline_length(points[run])) for run in runs(wanted))
    return [run for run, length in lengths if length >= SHORTEST_PX or (length > 0 and len(run) == len(points))]


def with_ends_that_hold(branch: Branch, holds: Callable[[Point], bool]) -> Branch:
    """Less a bridge at either end that leads to nothing."""
    count, stations = len(branch.stations), branch.stations
    first = 0 if holds(branch.points_px[0]) else count - len(stations.lstrip(Station.GAP))
    last = count if holds(branch.points_px[-1]) else len(stations.rstrip(Station.GAP))
    return stretch(branch, np.arange(first, last), branch.nodes) if last - first > 1 else branch


def hidden_between(link: Branch, cracks: Sequence[Crack], reach_px: float) -> Branch:
    """A line from tip to tip that reads far wider than both cracks has measured what lies over the gap."""
    ends = zip(cracks, (link.points_px[0], link.points_px[-1]), strict=True)
    widest_px = max(crack.max_width_px or 0 for crack in cracks)
    if not (link.widths_px and widest_px and all(_to_tip_px(crack, end) <= reach_px for crack, end in ends)):
        return link
    widths, letters = np.array(link.widths_px), np.array(list(link.stations))
    bound_px = max(widest_px, *(crack.max_width_high_px or 0 for crack in cracks))
    for run in runs(widths > widest_px):
        if widths[run].max() > _COVER_TIMES_WIDER * bound_px + _COVER_BLUR_PX:
            letters[run] = Station.GAP
    return link.model_copy(update={"stations": "".join(letters)})


def _to_tip_px(crack: Crack, place: Point) -> float:
    meetings = Counter(node for branch in crack.branches for node in branch.nodes)
    tips = (branch.points_px[end] for branch in crack.branches for end in (0, -1) if meetings[branch.nodes[end]] == 1)
    return min((math.dist(tip, place) for tip in tips), default=math.inf)


def bridges_read_by(drawn: Branch, crack: Crack, reach_px: float) -> Iterator[list[Point]]:
    """An outline round each hidden stretch of the crack along which the drawn line has mostly found widths."""
    for branch in crack.branches:
        for run in runs(hidden(branch)):
            ends = np.array(branch.points_px)[run[[0, -1]]]
            distances = np.linalg.norm(np.array(drawn.points_px) - ends[:, None], axis=2)
            between = drawn.stations[slice(*sorted(distances.argmin(axis=1)))]
            if distances.min(axis=1).max() < reach_px and 2 * sum(map(between.count, COUNTED_STATIONS)) > len(between):
                yield list(shapely.LineString(ends).buffer(0.5, cap_style="flat").exterior.coords)


def left_out_at(branch: Branch, is_left_out: Mask) -> Branch:
    letters = np.array(list(branch.stations))
    letters[is_left_out & (letters != Station.GAP)] = Station.LEFT_OUT
    return branch.model_copy(update={"stations": "".join(letters)})


def without_loose_bridges(network: Sequence[Branch]) -> list[Branch]:
    """What is left of a bridge that was cut leads to nothing, and is no part of a crack's length."""
    meetings, kept = Counter(node for branch in network for node in branch.nodes), []
    for branch in network:
        met = [branch.points_px[end] for end in (0, -1) if meetings[branch.nodes[end]] > 1]
        if len(met) == 2 or branch.stations.strip(Station.GAP):
            kept.append(with_ends_that_hold(branch, met.__contains__))
    return kept if len(kept) == len(network) else without_loose_bridges(kept)


def outside(branches: Sequence[Branch], area: shapely.Geometry) -> list[list[Branch]]:
    """The connected pieces that are left outside an area, longest first."""
    return kept_pieces(branches, [~shapely.intersects_xy(area, np.array(branch.points_px)) for branch in branches])


def kept_pieces(branches: Sequence[Branch], is_kept: Sequence[Mask]) -> list[list[Branch]]:
    """The connected pieces that these points of each branch make, longest first."""
    nodes, left = fresh_nodes(each.nodes for each in branches), []
    for branch, wanted in zip(branches, is_kept, strict=True):
        for run in long_runs(branch, wanted):
            left.append(stretch(branch, run, nodes_of_run(run, branch.nodes, len(branch.points_px), nodes)))
    return _connected(left)


def split_at(network: Sequence[Branch], place: Point) -> list[list[Branch]] | None:
    """The pieces once the nearest branch is cut there, or taken off the junction there. None at a tip."""
    branches, nodes = list(network), fresh_nodes(each.nodes for each in network)
    nearest = int(np.argmin([np.linalg.norm(np.subtract(each.points_px, place), axis=1).min() for each in branches]))
    others, own = branches[:nearest] + branches[nearest + 1 :], [branches[nearest]]
    node, _ = _open_junction(own, place, nodes)
    if sum(each.nodes.count(node) for each in (*others, *own)) == 1:
        return None
    first, last = own[0].nodes
    own[0] = own[0].model_copy(update={"nodes": (first, next(nodes)) if last == node else (next(nodes), last)})
    return _connected(others + own)


def bridged(one: Sequence[Branch], other: Sequence[Branch], ends: tuple[Point, Point]) -> list[Branch]:
    """One network from two. The way between them was not seen, and so has no width."""
    branches = joined([one, other], [])
    nodes, sides = fresh_nodes(each.nodes for each in branches), (branches[: len(one)], branches[len(one) :])
    (first, start), (last, end) = (_open_junction(side, at, nodes) for side, at in zip(sides, ends, strict=True))
    if math.dist(start, end) > 0:
        return [*sides[0], *sides[1], bridge((first, last), np.array([start, end]))]
    met = [tuple(first if node == last else node for node in each.nodes) for each in sides[1]]
    return [*sides[0], *(each.model_copy(update={"nodes": own}) for each, own in zip(sides[1], met, strict=True))]


def _connected(left: Sequence[Branch]) -> list[list[Branch]]:
    groups = nx.connected_components(nx.Graph(branch.nodes for branch in left))
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    pieces: dict[int, list[Branch]] = {}
    for branch in left:
        pieces.setdefault(group_of[branch.nodes[0]], []).append(branch)
    return sorted(pieces.values(), key=lambda piece: -sum(polyline_length(np.array(b.points_px)) for b in piece))


def joined(networks: Sequence[Sequence[Branch]], drawn: Sequence[tuple[Branch, tuple[bool, bool]]]) -> list[Branch]:
    """One network from several and from drawn stretches, each with which of its two ends touch a network."""
    branches: list[Branch] = []
    for network in networks:
        offset = next(fresh_nodes(each.nodes for each in branches))
        branches += [b.model_copy(update={"nodes": (b.nodes[0] + offset, b.nodes[1] + offset)}) for b in network]
    nodes, added = fresh_nodes(each.nodes for each in branches), []
    for branch, touches in drawn:
        for touching in touches:
            if touching:
                node, place = _open_junction(branches, branch.points_px[0], nodes)
                branch = stretch(branch, np.r_[0, 0 : len(branch.points_px)], (node, branch.nodes[1]))
                link = {"points_px": (place, *branch.points_px[1:]), "stations": Station.SKIPPED + branch.stations[1:]}
                branch = branch.model_copy(update=link)
            first = branch.nodes[0] if touching else next(nodes)
            branch = backwards(branch).model_copy(update={"nodes": (branch.nodes[1], first)})
        added.append(branch)
    return branches + added


def _open_junction(
    branches: list[Branch], point: tuple[float, float], nodes: Iterator[int]
) -> tuple[int, tuple[float, float]]:
    """The node nearest to a point, and its place. A branch is split if the point is not near one of its ends."""
    distances = [np.linalg.norm(np.subtract(branch.points_px, point), axis=1) for branch in branches]
    nearest = int(np.argmin([each.min() for each in distances]))
    branch, at = branches[nearest], int(distances[nearest].argmin())
    last = len(branch.points_px) - 1
    if min(at, last - at) <= _SNAP_TO_END_POINTS:
        end = 0 if at < last - at else -1
        return branch.nodes[end], branch.points_px[end]
    node = next(nodes)
    branches[nearest : nearest + 1] = [
        stretch(branch, np.arange(at + 1), (branch.nodes[0], node)),
        stretch(branch, np.arange(at, last + 1), (node, branch.nodes[1])),
    ]
    return node, branch.points_px[at]


def as_one(parts: Sequence[Crack]) -> Crack:
    """What `remeasured` needs of cracks that are being joined: the first one's number, and any widths from the mask."""
    masked = [part for part in parts if part.median_width_quality == "from mask"]
    if not masked:
        return parts[0].model_copy(update={"scale": None})
    medians, lengths = zip(*((part.median_width_px, part.length_px) for part in masked), strict=True)
    return max(masked, key=lambda part: part.max_width_px or 0).model_copy(
        update={
            "crack_id": parts[0].crack_id,
            "scale": None,
            "median_width_px": float(np.quantile(medians, 0.5, weights=lengths, method="inverted_cdf")),
            "length_px": sum(lengths),
            "branches": tuple(branch for part in masked for branch in part.branches),
        }
    )


def measured(
    number: int, branches: Sequence[Branch], record: ScaleRecord | None, own: ScaleRecord | None = None
) -> Crack:
    """By its `own` scale, or else by whichever of the picture's holds where it lies."""
    own = own or (record and record_along(record, np.vstack([branch.points_px for branch in branches])))
    crack = assemble(number, branches, scale_of(own) if own else None)
    return crack if own is record else crack.model_copy(update={"scale": own})


def share_a_scale(parts: Sequence[Crack], link: Branch, record: ScaleRecord | None) -> bool:
    """Whether one of the picture's scales holds for all of them, and agrees with any that a part has of its own."""
    if record is None:
        return True
    shared = record_along(record, np.vstack([link.points_px, *(b.points_px for part in parts for b in part.branches)]))
    lengths_mm = (
        [measured(0, part.branches, record, each).length_mm or 0 for each in (part.scale, shared)]
        for part in parts
        if part.scale
    )
    return shared is not None and all(math.isclose(*pair, rel_tol=_SAME_SCALE) for pair in lengths_mm)


def remeasured(crack: Crack, branches: Sequence[Branch], record: ScaleRecord | None) -> Crack:
    """`crack` with other branches, or in a picture with another scale."""
    if crack.no_scale_cause == OFF_PLANE:  # another photo may show the wall behind it
        record = None
    again = measured(crack.crack_id, branches, record, crack.scale)
    if record and crack.length_mm is not None and not (crack.scale or record.regions or scale_of(record)):
        again = assemble(crack.crack_id, branches, ScaleAlong.of(crack, record))
    cause = crack.no_scale_cause if again.length_mm is None else ""
    again = again.model_copy(update={"confidence": crack.confidence, "time_s": crack.time_s, "no_scale_cause": cause})
    if crack.median_width_quality != "from mask" or crack.max_width_at_px is None:
        return again
    # Widths read off a mask are stored for the whole crack only. They hold as long as its widest place is left.
    points = np.vstack([branch.points_px for branch in branches])
    distances = np.linalg.norm(points - crack.max_width_at_px, axis=1)
    letter = "".join(branch.stations for branch in branches)[distances.argmin()]
    if distances.min() > (crack.max_width_px or 0) + 2 or letter == Station.LEFT_OUT:
        return again
    kept = ["median_width_px", "median_width_quality"]
    is_drawn_wider = (again.max_width_px or 0) > (crack.max_width_px or 0)
    if crack.width_quality == "from mask" and not is_drawn_wider:
        kept += ["max_width_px", "max_width_at_px", "width_quality", *_INTERVAL]
    figures = {name: getattr(crack, name) for name in kept}
    steps_per_px = crack.length_px / sum(branch.length_px for branch in crack.branches)  # the paper counts in steps
    figures["length_px"] = round(again.length_px * steps_per_px, 3)
    if again.length_mm is not None:
        for name in (name for name in ("length", "median_width", "max_width") if f"{name}_px" in figures):
            figures[f"{name}_mm"] = round(figures[f"{name}_px"] * again.length_mm / again.length_px, 4)
    return again.model_copy(update=figures)

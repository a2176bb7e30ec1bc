"""Edits to a part of a crack: a stretch is left out of its widths or deleted; it is split, or joined to another."""

from collections.abc import Sequence
from itertools import pairwise

import networkx as nx
import numpy as np
import shapely

from crackline.branches import runs
from crackline.edits import model
from crackline.edits.cracks import EditedCracks, named
from crackline.edits.matching import crack_through, geometry, reach_px, share_along
from crackline.edits.surgery import bridged, kept_pieces, left_out_at, remeasured, share_a_scale, split_at
from crackline.geometry import Mask, Points, polyline_length
from crackline.grade.assessed import BY_HAND
from crackline.results import Branch, Crack, Station

_SAME_LINE_PX, _SAME_LINE_SHARE = 1.0, 0.9
_CROSSING_REACHES, _MOSTLY = 6, 0.7  # a line that stays beside a stretch for less only crosses it


def stretch_of(crack: Crack, clicks: Points) -> model.Anchor:
    """The branch at one click, or the shortest way along the crack between two."""
    lines = [np.array(branch.points_px) for branch in crack.branches]
    places = [(number, index) for number, line in enumerate(lines) for index in range(len(line))]
    ends = [places[np.linalg.norm(np.vstack(lines) - click, axis=1).argmin()] for click in clicks]
    points = lines[ends[0][0]]
    if len(ends) > 1:
        graph = nx.Graph()
        for number, (branch, line) in enumerate(zip(crack.branches, lines, strict=True)):
            for index, (start, end) in enumerate(pairwise(line)):
                graph.add_edge((number, index), (number, index + 1), weight=np.linalg.norm(end - start))
            graph.add_edges_from(zip(branch.nodes, ((number, 0), (number, len(line) - 1)), strict=True), weight=0)
        way = [place for place in nx.shortest_path(graph, ends[0], ends[-1], "weight") if isinstance(place, tuple)]
        points = np.array([lines[number][index] for number, index in way])
    if polyline_length(points) == 0:
        raise ValueError("both clicks are at one place of the crack")
    line_px = shapely.get_coordinates(shapely.LineString(points).simplify(_SAME_LINE_PX / 2)).tolist()
    return model.Anchor(lines_px=[line_px], reach_px=reach_px(crack), at_px=points[len(points) // 2].tolist())


def apply(edit: model.OnPart | model.Join, cracks: EditedCracks) -> str | None:
    """What was done, or None if its place is not on a crack."""
    if isinstance(edit, model.Join):
        return _join(edit, cracks)
    if edit.action == "split":
        return _split(edit.crack, cracks)
    found = _stations_along(edit.crack, cracks)
    for number, is_along in found.items():
        crack = cracks.by_number[number]
        if edit.action == "leave out":
            cracks.replace(number, [list(map(left_out_at, crack.branches, is_along))], "")
        else:
            cracks.replace(number, kept_pieces(crack.branches, [~_inner(own) for own in is_along]), "trimmed")
            for branches in kept_pieces(crack.branches, is_along):
                cracks.put(remeasured(crack, branches, cracks.scale), next(cracks.new_numbers), "rejected")
    return describe(edit, named(list(found))) if found else None


def describe(edit: model.OnPart | model.Join, crack: str) -> str:
    return {
        "leave out": f"Left a stretch of {crack} out of its widths",
        "delete": f"Deleted a part of {crack}",
        "split": f"Split {crack}",
        "join": f"Joined {crack} to another",
    }[edit.action]


def _inner(is_along: Mask) -> Mask:
    """Less the points that it shares with what is left, so that the two parts add up to the whole."""
    padded = np.pad(is_along, 1, "edge")
    return np.asarray(is_along & padded[:-2] & padded[2:])


def _stations_along(stretch: model.Anchor, cracks: EditedCracks) -> dict[int, list[Mask]]:
    """By crack and branch. A branch that only meets the stretch keeps all of its own."""
    lines = geometry(stretch.lines_px)
    near = cracks.counted_near(lines, stretch.reach_px)
    same = [number for number in near if share_along(lines, cracks.lines[number], _SAME_LINE_PX) >= _SAME_LINE_SHARE]
    reach = _SAME_LINE_PX if same else stretch.reach_px
    found = {number: _along(cracks.by_number[number], lines, reach) for number in same or near}
    return {number: own for number, own in found.items() if any(each.any() for each in own)}


def _along(crack: Crack, lines: shapely.Geometry, reach: float) -> list[Mask]:
    band = lines.buffer(reach, cap_style="flat") | lines.buffer(_SAME_LINE_PX / 2)
    least_px = min(_CROSSING_REACHES * reach, _MOSTLY * lines.length)

    def along(branch: Branch) -> Mask:
        points, is_along = np.array(branch.points_px), np.zeros(len(branch.points_px), bool)
        for run in runs(shapely.intersects_xy(band, points)):
            is_whole = reach == _SAME_LINE_PX and len(run) == len(points)
            is_along[run] = is_whole or polyline_length(points[run]) >= least_px
        return is_along

    return list(map(along, crack.branches))


def not_drawn_over(number: int, cracks: EditedCracks) -> list[int]:
    """A rejected crack is about to count again, less whatever has been drawn along it since. Gives what is left."""
    crack = cracks.by_number[number]
    near = cracks.counted_near(cracks.lines[number], reach := reach_px(crack))
    if not (by_hand := [cracks.lines[other] for other in near if cracks.by_number[other].review in BY_HAND]):
        return [number]
    is_along = _along(crack, shapely.union_all(by_hand), reach)
    if not any(own.any() for own in is_along):
        return [number]
    pieces = kept_pieces(crack.branches, [~own for own in is_along])
    return cracks.replace(number, pieces, "") if pieces else []


def _counted_at(anchored: model.Anchor, cracks: EditedCracks) -> list[int]:
    near = cracks.counted_near(shapely.Point(anchored.at_px), anchored.reach_px)
    return crack_through(anchored, {number: cracks.lines[number] for number in near})


def _split(anchored: model.Anchor, cracks: EditedCracks) -> str | None:
    for number in _counted_at(anchored, cracks):
        if (pieces := split_at(cracks.by_number[number].branches, anchored.at_px)) is None:
            return f"Split {named([number])}, which ends there already"
        if len(numbers := cracks.replace(number, pieces, "split")) == 1:
            return f"Cut {named(numbers)}, which is still one crack by another way"
        return f"Split {named([number])} into {named(numbers)}"
    return None


def _join(edit: model.Join, cracks: EditedCracks) -> str | None:
    numbers: Sequence[int] = [*_counted_at(edit.crack, cracks), *_counted_at(edit.other, cracks)]
    if len(numbers) < 2:
        return None
    if numbers[0] == numbers[1]:
        return f"Joined two pieces that are found as {named(numbers[:1])} already"
    parts, ends = [cracks.by_number[number] for number in numbers], (edit.crack.at_px, edit.other.at_px)
    if not share_a_scale(parts, Branch(nodes=(0, 1), points_px=ends, stations=Station.GAP * 2), cracks.scale):
        return None
    cracks.merge(sorted(numbers), bridged(parts[0].branches, parts[1].branches, ends), "joined")
    cracks.cut_excluded()
    return f"Joined {named(sorted(numbers))}"

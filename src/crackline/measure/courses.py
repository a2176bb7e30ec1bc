"""Branches strung together through their junctions, so that a trunk reads the same with or without its twigs."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from crackline.geometry import Floats, Ints, Mask, Points, unit
from crackline.trace import Network

_STRAIGHT_ON = -0.4  # the cosine between two arms that may be one course

End = tuple[int, int]  # a line's index, and 0 for its first point or 1 for its last


@dataclass(frozen=True)
class Course:
    entries: tuple[End, ...]
    """Its lines in order, each by the end at which the course enters it."""
    cuts: Ints
    """The index among `points` of each line's start, and of the last one's end."""
    points: Points
    radii_px: Floats
    gaps: Mask
    is_tip: tuple[bool, bool]


def courses(network: Network) -> list[Course]:
    """Every line is in exactly one."""
    partners = _partners(network)
    ends = [(index, side) for index in range(len(network)) for side in (0, 1)]
    found, walked = [], set()
    for end in sorted(ends, key=lambda end: end in partners):  # rings come last, and start anywhere
        entries: list[End] = []
        entry: End | None = end
        while entry and entry[0] not in walked:
            walked.add(entry[0])
            entries.append(entry)
            entry = partners.get((entry[0], 1 - entry[1]))
        if entries:
            found.append(_course(network, entries))
    return found


def _partners(network: Network) -> dict[End, End]:
    """At each junction, the straightest pairs of arms."""
    arms: dict[int, dict[End, Floats]] = defaultdict(dict)
    for index, line in enumerate(network):
        for side, points in enumerate((line.points, line.points[::-1])):
            ahead = min(len(points) - 1, int(20 + 4 * line.radii_px[-side]))
            arms[line.nodes[side]][index, side] = unit(points[ahead] - points[0])
    partners: dict[End, End] = {}
    for meeting in arms.values():
        for cosine, one, other in sorted((meeting[a] @ meeting[b], a, b) for a, b in combinations(meeting, 2)):
            if cosine < _STRAIGHT_ON and one not in partners and other not in partners:
                partners |= {one: other, other: one}
    return partners


def _course(network: Network, entries: list[End]) -> Course:
    lines = [network[index] for index, _ in entries]
    parts = [
        np.column_stack([line.points, line.radii_px, line.gaps])[:: -1 if side else 1]
        for line, (_, side) in zip(lines, entries, strict=True)
    ]
    rows = np.vstack([parts[0][:1], *(part[1:] for part in parts)])
    is_tip = lines[0].is_tip[entries[0][1]], lines[-1].is_tip[1 - entries[-1][1]]
    cuts = np.cumsum([0, *(len(part) - 1 for part in parts)])
    return Course(tuple(entries), cuts, rows[:, :2], rows[:, 2], rows[:, 3] > 0, is_tip)

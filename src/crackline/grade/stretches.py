"""A crack cut into stretches of one width class each. Every total and every drawing by class starts from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import cKDTree

from crackline.branches import hidden
from crackline.geometry import Floats, Ints, Mask, arc_lengths, median
from crackline.grade.classes import WidthClasses
from crackline.grade.remembered import remembered
from crackline.results import COUNTED_STATIONS, Branch, Crack

_LONGEST_LINK_PX = 50
# A change of class costs as much as leaving a width 10% outside its class for 30 px, or for ten widths if that is more.
_CHANGE_SHARE, _CHANGE_PX, _CHANGE_WIDTHS = 0.1, 30, 10
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Stretch:
    first: int
    last: int
    """Points of its branch. Neighbours share one."""
    class_index: int
    """Into `WidthClasses.listed`."""
    length: float
    """In millimetres if the crack has them, and otherwise in pixels."""

    @property
    def points(self) -> slice:
        return slice(self.first, self.last + 1)


def counted_stations(branch: Branch) -> Mask:
    """Where the width is a reading, and not filled in."""
    return np.array([station in COUNTED_STATIONS for station in branch.stations])


@remembered
def stretches(crack: Crack, classes: WidthClasses) -> list[list[Stretch]]:
    """Those of each branch, in order. They add up to the crack's length, and the widest is in its maximum's class."""
    by_width = zip(crack.branches, _by_width(crack, classes), strict=True)
    return [_with_hidden(branch, own, classes.hidden_index) for branch, own in by_width]


def _with_hidden(branch: Branch, own: list[Stretch], hidden_index: int) -> list[Stretch]:
    if not (is_hidden := hidden(branch)).any():
        return own
    indices = np.repeat([each.class_index for each in own], [each.last - each.first for each in own])
    indices[is_hidden[1:] & is_hidden[:-1]] = hidden_index
    along = arc_lengths(np.array(branch.points_mm or branch.points_px))
    along *= sum(each.length for each in own) / along[-1]
    return [
        Stretch(first, last, int(indices[first]), float(along[last] - along[first]))
        for first, last in pairwise([*_run_starts(indices).tolist(), len(indices)])
    ]


def _by_width(crack: Crack, classes: WidthClasses) -> list[list[Stretch]]:
    in_mm, top = crack.length_mm is not None, classes.of_crack(crack)
    lengths = [(branch.length_mm or 0) if in_mm else branch.length_px for branch in crack.branches]
    if crack.width_quality == "from mask":  # the stereo paper has one width to a crack, and counts its length in steps
        lengths = [length * (crack.length_mm or crack.length_px) / (sum(lengths) or 1) for length in lengths]
    widest = crack.max_width_mm if in_mm else crack.max_width_px
    counted = [counted_stations(branch) & (branch.widths_px is not None) for branch in crack.branches]
    if widest is None or not any(read.any() for read in counted):
        return [[Stretch(0, len(read) - 1, top, length)] for read, length in zip(counted, lengths, strict=True)]

    edges, narrowest = classes.series(in_mm)
    owners = np.repeat(np.arange(len(counted)), [np.count_nonzero(read) for read in counted])
    numbers = np.concatenate([np.flatnonzero(read) for read in counted])
    points = [np.array(branch.points_px) for branch in crack.branches]
    places = cKDTree(np.vstack([own[read] for own, read in zip(points, counted, strict=True)]), balanced_tree=False)
    peak = places.query(crack.max_width_at_px)[1] if crack.max_width_at_px else None

    def widths_of(branch: Branch) -> Floats:
        return np.array(branch.widths_mm if in_mm else branch.widths_px).clip(max=widest)

    def cut(number: int, branch: Branch, read: Mask, length: float) -> list[Stretch]:
        end = len(read) - 1
        if not read.any():
            if branch.length_px > _LONGEST_LINK_PX:
                return [Stretch(0, end, classes.index(None, None), length)]
            nearest = places.query(points[number][end // 2])[1]
            width = widths_of(crack.branches[owners[nearest]])[numbers[nearest]]
            return [Stretch(0, end, narrowest + int(np.searchsorted(edges, width)), length)]
        widths, at = widths_of(branch), np.flatnonzero(read)
        widths = widths[at[np.searchsorted((at[1:] + at[:-1]) / 2, np.arange(end + 1))]]
        steps = (widths[1:] + widths[:-1]) / 2
        held = min(numbers[peak], end - 1) if peak is not None and owners[peak] == number else None
        if held is not None:
            steps[held] = widest
        ranks = np.searchsorted(edges, steps)
        if ranks.min() < ranks.max():
            read_px = np.diff(arc_lengths(points[number])) * (read[1:] | read[:-1])
            change_px = max(_CHANGE_PX, _CHANGE_WIDTHS * median(np.array(branch.widths_px)[read]))
            ranks = _steadied(ranks, _misfits(steps, edges) * read_px[:, None] / (_CHANGE_SHARE * change_px), held)
        if ranks.min() == ranks.max():
            return [Stretch(0, end, narrowest + int(ranks[0]), length)]
        along = arc_lengths(np.array(branch.points_mm) if in_mm else points[number])
        along *= length / (along[-1] or 1)
        return [
            Stretch(first, last, narrowest + int(ranks[first]), float(along[last] - along[first]))
            for first, last in pairwise([*_run_starts(ranks).tolist(), end])
        ]

    return [cut(number, *each) for number, each in enumerate(zip(crack.branches, counted, lengths, strict=True))]


def _run_starts(ranks: Ints) -> Ints:
    return np.flatnonzero(np.diff(ranks, prepend=-1))


def _misfits(widths: Floats, edges: Sequence[float]) -> Floats:
    """(widths, classes): how far each width lies outside each class, as the logarithm of a ratio."""
    widths = np.maximum(widths, _TIE_BREAK)[:, None]
    return np.asarray(np.abs(np.log(np.clip(widths, (0, *edges), (*edges, np.inf)) / widths)))


def _steadied(ranks: Ints, costs: Floats, held: int | None) -> Ints:
    """The cheapest classes for a line's steps if a change costs 1 (Viterbi). The run round `held` keeps its own."""
    starts = _run_starts(ranks)
    choices = np.arange(costs.shape[1])
    is_other = choices != ranks[starts, None]
    costs = np.add.reduceat(costs, starts) + _TIE_BREAK * is_other
    if held is not None:
        fixed = np.searchsorted(starts, held, "right") - 1
        costs[fixed, is_other[fixed]] = np.inf
    for run in range(1, len(starts)):
        costs[run] += np.minimum(costs[run - 1], costs[run - 1].min() + 1)
    chosen = [costs[-1].argmin()]
    for before in costs[-2::-1]:
        chosen.append((before + (choices != chosen[-1])).argmin())
    return np.repeat(chosen[::-1], np.diff(starts, append=len(ranks)))

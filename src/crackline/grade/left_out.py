"""The stretches of a crack that have no width of their own, and why."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crackline.branches import hidden, runs
from crackline.geometry import Floats, Ints, arc_lengths
from crackline.grade.remembered import remembered
from crackline.results import HIDDEN_PX, Branch, Crack, Station

REASONS: dict[str, str] = {
    Station.CHIPPED: "chipped",
    Station.CROWDED: "at another crack",
    Station.COVERED: "covered or unclear",
    Station.MARK: "pen or stain",
    Station.BLURRED: "too blurred or faint",
    Station.UNSEEN: "no dark line",
    Station.SKIPPED: "not read",
    Station.GAP: "bridged",
    Station.LEFT_OUT: "left out in review",
}
_RUNS = re.compile(rf"([{re.escape(''.join(REASONS))}])\1*")


class LeftOut(NamedTuple):
    """Its fields are the columns of left-out.csv."""

    reason: str
    length_px: float
    length_mm: float | None
    start_x_px: float
    start_y_px: float
    end_x_px: float
    end_y_px: float


@remembered
def left_out(crack: Crack) -> list[LeftOut]:
    """Each point stands for the line halfway to its neighbours. Widths that come from a mask leave nothing out."""
    return list(_left_out(crack))


def _left_out(crack: Crack) -> Iterator[LeftOut]:
    for branch in crack.branches if crack.width_quality != "from mask" else ():
        in_px = arc_lengths(np.array(branch.points_px))
        in_mm = arc_lengths(np.array(branch.points_mm)) if branch.points_mm else None
        for run in _RUNS.finditer(branch.stations):
            lengths = _length(in_px, run), None if in_mm is None else _length(in_mm, run)
            yield LeftOut(REASONS[run[1]], *lengths, *branch.points_px[run.start()], *branch.points_px[run.end() - 1])


def unread_runs(crack: Crack, branch: Branch) -> list[Ints]:
    """The points of each stretch that drawings dash for having no width. A hidden one has a class of its own."""
    if crack.width_quality == "from mask":
        return []
    along = arc_lengths(np.array(branch.points_px))
    unread = np.isin(list(branch.stations), list(REASONS)) & ~hidden(branch)
    return [run for run in runs(unread) if along[run[-1]] - along[run[0]] > HIDDEN_PX]


def _length(along: Floats, run: re.Match[str]) -> float:
    start, end = np.interp(np.array(run.span()) - 0.5, np.arange(len(along)), along)
    return round(float(end - start), 2)

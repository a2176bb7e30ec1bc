"""The stretches of a crack that have no width of their own, and why."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crackline.geometry import Floats, arc_lengths
from crackline.results import Crack, Point, Station

REASONS: dict[str, str] = {
    Station.CHIPPED: "chipped",
    Station.CROWDED: "at another crack",
    Station.COVERED: "covered",
    Station.MARK: "pen or stain",
    Station.BLURRED: "too blurred or faint",
    Station.UNSEEN: "no dark line",
    Station.SKIPPED: "not read",
    Station.GAP: "bridged",
}
_RUNS = re.compile(rf"([{re.escape(''.join(REASONS))}])\1*")


@dataclass(frozen=True)
class LeftOut:
    reason: str
    start_px: Point
    end_px: Point
    length_px: float
    length_mm: float | None


def left_out(crack: Crack) -> Iterator[LeftOut]:
    """Each point stands for the line halfway to its neighbours. Widths that come from a mask leave nothing out."""
    for branch in crack.branches if crack.width_quality != "from mask" else ():
        if not (runs := list(_RUNS.finditer(branch.stations))):
            continue
        bounds = np.array([run.span() for run in runs]) - 0.5
        in_px, in_mm = (
            _lengths(branch.points_px, bounds),
            _lengths(branch.points_mm, bounds) if branch.points_mm else None,
        )
        for index, run in enumerate(runs):
            ends = branch.points_px[run.start()], branch.points_px[run.end() - 1]
            yield LeftOut(REASONS[run[1]], *ends, in_px[index], in_mm[index] if in_mm else None)


def _lengths(points: Sequence[Point], bounds: Floats) -> list[float]:
    """Between each pair of fractional indices."""
    distances = np.interp(bounds, np.arange(len(points)), arc_lengths(np.array(points)))
    return [round(float(end - start), 2) for start, end in distances]

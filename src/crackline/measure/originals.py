"""A stitched crack's widths, read again in the original pictures that show it best.

Stitching resamples and blends, so the sheet says only where a crack runs. Widths come from untouched pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from crackline.branches import runs
from crackline.geometry import Floats, Mask, Points, arc_lengths, resample, unit
from crackline.measure.cracks import rounded
from crackline.measure.fields import with_lost_rows
from crackline.measure.networks import measure_branches
from crackline.register.views import View, sights_of
from crackline.results import COUNTED_STATIONS, Branch, Station
from crackline.tiling import in_parallel
from crackline.trace import Line

_BEST_VIEWS = 3
_LEAST_MERIT = 0.55  # of the best view's
_SHORTEST_RUN = 12
_COUNTED = list(COUNTED_STATIONS)


@dataclass(frozen=True)
class _Reading:
    """One view's widths at a crack's stations, in the sheet's pixels."""

    widths: Floats
    """(stations, 3): the width, low and high."""
    letters: np.ndarray
    weights: Floats
    """0 where it read nothing."""


def read_in_originals(views: Sequence[View], branches: Sequence[Branch]) -> list[Branch]:
    """The branches with the weighted mean of their best views' widths. What no view can read stays as it is."""
    points = np.vstack([branch.points_px for branch in branches])
    ends = np.cumsum([len(branch.points_px) for branch in branches])
    parts = [slice(end - len(branch.points_px), end) for branch, end in zip(branches, ends, strict=True)]
    sights = sights_of(views, points)
    merits = np.array([merit for _, _, merit in sights] + [np.zeros(len(points))] * _BEST_VIEWS)
    ranked = np.sort(merits, axis=0)
    least = np.maximum(ranked[-_BEST_VIEWS], np.maximum(_LEAST_MERIT * ranked[-1], 1e-9))
    best = [
        (view, there, np.where(merit >= least, merit, 0))
        for view, there, merit in sights
        if np.count_nonzero(merit >= least) >= _SHORTEST_RUN
    ]
    readings = in_parallel(lambda sight: _read(*sight, points, branches, parts), best)
    if not readings:
        return [with_lost_rows(views, branch) for branch in branches]
    weights = np.array([reading.weights for reading in readings])
    total = weights.sum(axis=0)
    widths = np.einsum("vn,vnk->nk", weights, [r.widths for r in readings]) / np.maximum(total, 1e-12)[:, None]
    letters = np.array([reading.letters for reading in readings])[weights.argmax(axis=0), np.arange(len(points))]
    fused = [_fused(b, widths[part], letters[part], total[part] > 0) for b, part in zip(branches, parts, strict=True)]
    return [with_lost_rows(views, branch) for branch in fused]


def _read(
    view: View, there: Points, merit: Floats, points: Points, branches: Sequence[Branch], parts: Sequence[slice]
) -> _Reading:
    lines: list[Line] = []
    stations = []
    for branch, part in zip(branches, parts, strict=True):
        for run in runs(merit[part] > 0) if branch.widths_px else []:
            if len(run) < _SHORTEST_RUN:
                continue
            radii = np.array(branch.widths_px)[run] / 2 / view.pitch + 0.5
            gaps = np.array(list(branch.stations))[run] == Station.GAP
            course = there[part][run]
            rows = resample(np.column_stack([course, radii, gaps]), 1.0, arc_lengths(course))
            if len(rows) >= _SHORTEST_RUN:
                nodes = (2 * len(lines), 2 * len(lines) + 1)
                lines.append(Line(nodes, (False, False), rows[:, :2], rows[:, 2], rows[:, 3] > 0.4))
                stations.append(part.start + run)
    reading = _Reading(np.zeros((len(points), 3)), np.full(len(points), Station.SKIPPED.value), np.zeros(len(points)))
    for seen, at in zip(measure_branches(view.shot.read(), tuple(lines)) if lines else [], stations, strict=True):
        if seen.widths_px is None:
            continue
        course = np.array(seen.points_px)
        tangents = np.einsum("nij,nj->ni", view.jacobians(course), unit(np.gradient(course, axis=0) + 1e-9))
        across = view.pitches(course) ** 2 / np.linalg.norm(tangents, axis=1)
        _, nearest = cKDTree(course).query(there[at])
        widths = (np.array([seen.widths_px, seen.widths_low_px, seen.widths_high_px]) * across).T[nearest]
        reading.letters[at] = np.array(list(seen.stations))[nearest]
        counted = np.isin(reading.letters[at], _COUNTED) & np.isfinite(widths).all(axis=1)
        reading.widths[at] = np.nan_to_num(widths)
        # By relative spread: by absolute spread, a view that read too narrow would count for more.
        spread = (widths[:, 2] - widths[:, 1]) / np.maximum(widths[:, 0], 1e-3)
        reading.weights[at] = np.where(counted, merit[at] ** 2 / np.maximum(spread, 0.05), 0)
    return reading


def _fused(branch: Branch, widths: Floats, letters: np.ndarray, read: Mask) -> Branch:
    own = np.array(list(branch.stations))
    # The sheet sees the whole crack, so it knows best what lies where. Its blur may be the stitching's.
    read = read & np.isin(own, [*_COUNTED, Station.BLURRED])
    if not read.any():
        return branch
    on_sheet = branch.widths_px, branch.widths_low_px, branch.widths_high_px
    middle, low, high = (rounded(values, 3) for values in np.where(read, widths.T, np.array(on_sheet)))
    stations = np.where(read, letters, np.where(np.isin(own, _COUNTED), Station.BLURRED.value, own))
    changes = {"widths_px": middle, "widths_low_px": low, "widths_high_px": high, "stations": "".join(stations)}
    return branch.model_copy(update=changes)

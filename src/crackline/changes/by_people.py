"""A change of width by what people gave at both visits. Widths from two places on a crack say nothing of growth."""

from collections.abc import Iterator, Sequence

import numpy as np

from crackline.changes.trails import Trail, View
from crackline.grade.assessed import Spot
from crackline.results import Point

_SAME_PLACE_MM, _SAME_PLACE_PX = 50, 100  # the second where neither visit has a scale


def gauged_changes_mm(later: Trail, earlier: Sequence[Trail]) -> Iterator[float]:
    """For each later reading that has an earlier one at its place. Two that were given for the whole crack may pair."""
    for station, now in _gauged(later):
        sizes = (later.mm_per_px[station, 0], later.readings.other_mm[station, 0])
        reach_px = next((_SAME_PLACE_MM / size for size in sizes if np.isfinite(size)), _SAME_PLACE_PX)
        near = [
            (apart_px, then.width_mm or 0)
            for trail in earlier
            for there, then in _gauged(trail)
            if (apart_px := np.linalg.norm(trail.readings.there_px[there] - later.points_px[station])) <= reach_px
            or not (now.is_at_point or then.is_at_point)
        ]
        if near:
            yield round((now.width_mm or 0) - min(near)[1], 4)


def given_maximum_mm(trail: Trail) -> float | None:
    """If a person gave it, at a place that the other visit shows too."""
    crack = trail.crack
    if not (crack and crack.overruled_by):
        return None
    return crack.max_width_mm if trail.readings.shown[_station_at(trail, crack.place_px)] > View.OUT_OF_FRAME else None


def _gauged(trail: Trail) -> Iterator[tuple[int, Spot]]:
    """The readings at places that the other visit shows too, each with its station."""
    for spot in trail.crack.spots if trail.crack else ():
        if spot.by == "gauge" and trail.readings.shown[station := _station_at(trail, spot.at_px)] > View.OUT_OF_FRAME:
            yield station, spot


def _station_at(trail: Trail, point_px: Point) -> int:
    return int(np.linalg.norm(trail.points_px - point_px, axis=1).argmin())

"""Widths that a person took at one place of a crack, with a gauge or between two edges, and what they overrule."""

from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from crackline.edits import model
from crackline.edits.matching import geometry
from crackline.edits.surgery import left_out_at, remeasured
from crackline.grade.assessed import AssessedCrack, Spot
from crackline.results import Crack, Point, ScaleRecord
from crackline.scale.stored import jacobians_at

_SEEN_REACHES = 4  # another run may trace a tip this much farther, and it is still the crack that was looked at
_INTERVAL = ("max_width_low_px", "max_width_high_px", "max_width_low_mm", "max_width_high_mm")
_MAXIMUM = ("max_width_px", "max_width_mm", "max_width_at_px", "width_quality", *_INTERVAL)


def nearest_station(crack: Crack, place: Sequence[float]) -> Point:
    points = np.vstack([branch.points_px for branch in crack.branches])
    x, y = points[np.linalg.norm(points - place, axis=1).argmin()].tolist()
    return x, y


def after(edit: model.Gauge | model.Measure, crack: AssessedCrack) -> tuple[Spot, ...]:
    """The crack's spots once the edit is made. It speaks for the crack as it was then, which may since have grown."""
    seen, place = geometry(edit.crack.lines_px), nearest_station(crack, edit.crack.at_px)
    by = "gauge" if isinstance(edit, model.Gauge) else "person"
    is_at_point = isinstance(edit, model.Measure) or edit.is_at_point
    replaced = shapely.MultiPoint([place, edit.crack.at_px]) if is_at_point else seen

    def is_on(spot: Spot, shape: shapely.Geometry) -> bool:
        return bool(shapely.dwithin(shape, shapely.Point(spot.at_px), edit.crack.reach_px))

    kept = [spot for spot in crack.spots if not (spot.by == by and is_on(spot, replaced))]
    value = {"width_mm": edit.width_mm} if isinstance(edit, model.Gauge) else {"edges_px": edit.edges_px}
    if not any(value.values()):
        return tuple(kept)
    if edit.governs:
        kept = [spot.model_copy(update={"governs": False}) if is_on(spot, seen) else spot for spot in kept]
    scope = {"seen_px": edit.crack.lines_px, "seen_within_px": _SEEN_REACHES * edit.crack.reach_px}
    return *kept, Spot(by=by, at_px=place, governs=edit.governs, is_at_point=is_at_point, **value, **scope)


def on(spots: Iterable[Spot], pieces: Sequence[shapely.Geometry], reach_px: float) -> list[tuple[Spot, ...]]:
    """Each stays at its place, with the nearest piece. If that place was cut away, only a gauge reading is kept."""
    shared: list[tuple[Spot, ...]] = [()] * len(pieces)
    for spot in spots if pieces else ():
        distances = shapely.distance(pieces, shapely.Point(spot.at_px))
        if distances.min() <= reach_px:
            shared[distances.argmin()] += (spot,)
        elif spot.by == "gauge":
            shared[distances.argmin()] += (spot.model_copy(update={"governs": False}),)
    return shared


def with_spots_applied(crack: AssessedCrack, scale: ScaleRecord | None) -> AssessedCrack:
    """With their sizes by the scale now in force, and with the maximum of the one that governs."""
    if not crack.spots:
        return crack
    spots = tuple(_sized(spot, crack, crack.scale or scale) for spot in crack.spots)
    gauge_mm = max((spot.width_mm or 0 for spot in spots if spot.by == "gauge"), default=None)
    crack = crack.model_copy(update={"spots": spots, "gauge_mm": gauge_mm})
    # Without a scale, a gauge's millimetres cannot be set against the rest of the crack.
    if not (governing := [spot for spot in spots if spot.governs and spot.width_px]):
        return crack
    widest = max(governing, key=lambda spot: spot.width_mm or spot.width_px or 0)
    figures = {"photo_width_px": crack.max_width_px, "photo_width_mm": crack.max_width_mm}
    rest = _unseen_rest(crack, governing, scale)
    if rest and (rest.max_width_mm or rest.max_width_px or 0) > (widest.width_mm or widest.width_px or 0):
        return crack.model_copy(update={name: getattr(rest, name) for name in _MAXIMUM})
    changes: dict[str, object] = dict.fromkeys(_INTERVAL) | {"max_width_at_px": widest.at_px, "overruled_by": widest.by}
    for unit in ("px", "mm"):
        width, median = getattr(widest, f"width_{unit}"), getattr(crack, f"median_width_{unit}")
        changes |= {f"max_width_{unit}": width, f"median_width_{unit}": median and min(median, width)}
    return crack.model_copy(update=changes | figures)


def _unseen_rest(crack: Crack, spots: Sequence[Spot], scale: ScaleRecord | None) -> Crack | None:
    """The figures of what was joined on later, or found by a later run. Nobody has overruled those."""
    seen = [(geometry(spot.seen_px), spot.seen_within_px) for spot in spots]
    shapely.prepare([lines for lines, _ in seen])
    points = (shapely.points(branch.points_px) for branch in crack.branches)
    is_seen = [np.any([shapely.dwithin(lines, own, reach) for lines, reach in seen], axis=0) for own in points]
    if all(own.all() for own in is_seen):
        return None
    return remeasured(crack, list(map(left_out_at, crack.branches, is_seen)), scale)


def _sized(spot: Spot, crack: Crack, scale: ScaleRecord | None) -> Spot:
    across = np.subtract(*spot.edges_px) if spot.edges_px else _normal(crack, spot.at_px)
    mm_per_px = _mm_per_px_across(crack, scale, spot.at_px, across)
    if spot.edges_px:
        width_px = float(np.linalg.norm(across))
        sizes = {"width_px": round(width_px, 3), "width_mm": mm_per_px and round(width_px * mm_per_px, 4)}
    else:
        sizes = {"width_px": mm_per_px and round((spot.width_mm or 0) / mm_per_px, 3)}
    return spot.model_copy(update=sizes)


def _normal(crack: Crack, place: Point) -> np.ndarray:
    lines = [np.array(branch.points_px) for branch in crack.branches]
    line = min(lines, key=lambda points: np.linalg.norm(points - place, axis=1).min())
    x, y = np.gradient(line, axis=0)[np.linalg.norm(line - place, axis=1).argmin()] + 1e-9
    return np.array([-y, x])


def _mm_per_px_across(crack: Crack, scale: ScaleRecord | None, place: Point, across: np.ndarray) -> float | None:
    """Square to the crack on the surface, as `measure.assemble` takes it."""
    if crack.length_mm is None or scale is None:
        return None
    jacobian, tangent = jacobians_at(scale, np.array([place]))[0], np.array([across[1], -across[0]])
    if not np.isfinite(jacobian).all():  # a folder of the first format kept its scale only along its cracks
        return crack.length_mm / crack.length_px
    return float(abs(np.linalg.det(jacobian)) * np.linalg.norm(tangent) / np.linalg.norm(jacobian @ tangent))

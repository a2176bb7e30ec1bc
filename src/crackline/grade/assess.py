"""Giving an input's cracks their grades, classes and patterns, and its areas and its surface their sizes."""

import math
import operator
from itertools import filterfalse

import numpy as np
import shapely

from crackline.grade.areas import sized, wetted
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.cautions import cautions
from crackline.grade.choices import ReportSettings
from crackline.grade.pattern import orientation, spacings_mm
from crackline.grade.profile import BORDERLINE, NOT_GRADED, Standard, parse_limit
from crackline.results import HIDDEN_STATIONS, Z_90, Crack
from crackline.scale.coverage import coverage, elsewhere
from crackline.scale.stored import jacobians_at

_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MOST_HIDDEN_SHARE = 1 / 3
_TRACING_SD = 0.01  # of a length, beside the scale's own error
_AREA_SAMPLES_A_SIDE = 32


def assess(result: AssessedInput, settings: ReportSettings) -> AssessedInput:
    small = tuple(filter(settings.is_under_minimum, result.cracks))
    result = result.model_copy(update={"cracks": tuple(filterfalse(settings.is_under_minimum, result.cracks))})
    scale_sd = result.scale.relative_sd if result.scale else 0.0
    axis_deg = settings.axis_deg
    if axis_deg is None and result.lining:
        axis_deg = result.lining.turn_deg + (0 if result.lining.direction in ("left", "right") else 90)

    def assessed(crack: AssessedCrack, spacing_mm: float | None) -> AssessedCrack:
        added: dict[str, object] = {
            "width_class": settings.classes.listed[settings.classes.of_crack(crack)].label,
            "orientation": orientation(crack, axis_deg),
            "spacing_mm": spacing_mm,
        }
        if settings.standard and crack.review != "rejected":
            added |= grade(crack, spacing_mm, scale_sd, settings.standard)
        return crack.model_copy(update=added)

    picture_mm = max(result.size_px) * result.scale.mm_per_px if result.scale and result.size_px else math.inf
    cracks = tuple(map(assessed, result.cracks, spacings_mm(result.cracks, picture_mm)))
    unlisted = {
        name: tuple(assessed(crack, None) for crack in own)
        for name, own in (("rejected", result.rejected), ("under_minimum", small))
    }
    areas = sized(result.areas, result.scale, cracks)
    added = {"notices": (*result.notices, *cautions(result)), "area_m2": _area_m2(result), "areas": areas}
    added["rejected_areas"] = sized(result.rejected_areas, result.scale, ())
    return result.model_copy(update={"cracks": wetted(cracks, areas), **unlisted, **added})


def grade(crack: Crack, spacing_mm: float | None, scale_sd: float, standard: Standard) -> dict[str, object]:
    """The grade's fields of an AssessedCrack, from the two ends of the 90% intervals of its sizes.

    A crack that has only an upper bound on its width may be anything below that. One that is largely hidden may be
    shown to be bad, but not to be fine, unless a person has given its width.
    """
    if crack.length_mm is None:
        return {}
    widest_mm = crack.max_width_high_mm or crack.max_width_mm
    if widest_mm is None:
        return {"grade": NOT_GRADED}
    doubt = Z_90 * math.hypot(scale_sd, _TRACING_SD)
    narrowest_mm = crack.max_width_mm if crack.max_width_low_mm is None else crack.max_width_low_mm
    ranks = []
    for width, sign in ((narrowest_mm or 0, -1), (widest_mm, 1)):
        sizes = {
            "width": width,
            "length": crack.length_mm * (1 + sign * doubt),
            "spacing": math.inf if spacing_mm is None else spacing_mm * (1 - sign * doubt),
        }
        ranks.append(_rank(sizes, standard))
    stations = "".join(branch.stations for branch in crack.branches)
    is_hidden = sum(map(stations.count, HIDDEN_STATIONS)) > _MOST_HIDDEN_SHARE * len(stations)
    if max(ranks) == 0 and is_hidden and not (isinstance(crack, AssessedCrack) and crack.overruled_by):
        return {"grade": NOT_GRADED}
    grades = standard.profile.grades
    low, high = (grades[rank] for rank in ranks)
    severity = round(sum(ranks) / 2 / (len(grades) - 1), 4)
    return {"grade": low if low == high else BORDERLINE, "grade_low": low, "grade_high": high, "severity": severity}


def _rank(sizes_mm: dict[str, float], standard: Standard) -> int:
    def holds(name: str, limit: str) -> bool:
        comparison, limit_mm = parse_limit(limit)
        return bool(_COMPARE[comparison](sizes_mm[name], limit_mm))

    met = (rule for rule in standard.case.rules if all(holds(*condition) for condition in rule.conditions.items()))
    return max((standard.profile.grades.index(rule.grade) for rule in met), default=0)


def _area_m2(result: AssessedInput) -> float | None:
    """Cell by cell, since a pixel of a tilted wall covers more the farther away it is."""
    if result.scale is None or result.size_px is None or result.wall:
        return None
    xs, ys = (np.linspace(-0.5, side - 0.5, _AREA_SAMPLES_A_SIDE + 1) for side in result.size_px)
    left, top = (grid.ravel() for grid in np.meshgrid(xs[:-1], ys[:-1]))
    width, height = xs[1] - xs[0], ys[1] - ys[0]
    pixels, covered = np.full(len(left), width * height), coverage(result)
    if result.excluded_px or result.photos:
        excluded = shapely.union_all([shapely.make_valid(shapely.Polygon(area)) for area in result.excluded_px])
        pixels = shapely.area(
            shapely.box(left, top, left + width, top + height) & (covered - excluded - elsewhere(result))
        )
    throughout = result.scale.model_copy(update={"only_in_regions": False})  # the regions leave out bare patches
    steps = jacobians_at(throughout, np.column_stack([left + width / 2, top + height / 2]))
    mm2_per_pixel = np.abs(steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0])
    surface_share = 1.0 if result.surface_px is None else result.surface_px / covered.area
    return round(float(np.nansum(pixels * mm2_per_pixel)) * surface_share / 1e6, 6)

"""An element's rating, from how severe its defects are and how far they extend."""

from collections.abc import Mapping

from crackline.grade.profile import NOT_GRADED, NOT_RATED, ElementRule, Standard, parse_extent
from crackline.grade.quantities import Totals


def rating_of(totals: Totals, standard: Standard) -> str:
    """Empty if the standard rates no element. "fair to poor" where borderline cracks decide between the two.

    What could not be measured or graded may show an element to be bad, but keeps it from being shown to be fine.
    """
    rules, ratings = standard.case.element_rules, standard.profile.ratings
    if not rules:
        return ""
    if not totals.area_m2:
        return NOT_RATED
    low, high = (
        max((ratings.index(rule.rating) for rule in rules if _holds(rule, totals, lengths_mm, standard)), default=0)
        for lengths_mm in (totals.surely_mm, totals.perhaps_mm)
    )
    rating = ratings[low] if low == high else f"{ratings[low]} to {ratings[high]}"
    is_unknown = totals.unscaled_px or totals.grade_cracks.get(NOT_GRADED)
    is_unknown = is_unknown or any(rule.area in totals.kind_px for rule in rules)
    return f"{ratings[low]} or worse" if is_unknown and high < len(ratings) - 1 else rating


def _holds(rule: ElementRule, totals: Totals, lengths_mm: Mapping[str, float], standard: Standard) -> bool:
    if rule.grade:
        grades = standard.profile.grades
        amount = sum(lengths_mm.get(grade, 0) for grade in grades[grades.index(rule.grade) :]) / 1000
    else:
        amount = totals.kind_m2.get(rule.area or "", 0)
    if rule.extent is None:
        return amount > 0 or rule.area in totals.kind_areas
    comparison, limit, unit = parse_extent(rule.extent)
    amount *= {"m/m2": 1 / totals.area_m2, "%": 100 / totals.area_m2}.get(unit, 1)
    return amount > limit or (comparison == ">=" and amount == limit)

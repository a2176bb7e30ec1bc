"""What the page and the PDF say of areas and of elements' ratings. A survey of cracks alone gets none of it."""

from crackline.grade.kinds import LEAKAGE
from crackline.grade.quantities import Totals
from crackline.grade.units import DASH, Units
from crackline.notices import counted
from crackline.report.summary import Group, Summary

_MOST_FIGURES = 2


def extent(totals: Totals, kind: str, units: Units) -> str:
    """Square metres and pixels are never added together."""
    m2, px = totals.kind_m2.get(kind), totals.kind_px.get(kind)
    return " and ".join([units.area(m2)] * bool(m2) + [units.area_or_px(None, px or 0)] * bool(px)) or DASH


def area_figures(summary: Summary) -> list[tuple[str, str, str]]:
    """Labels, values and remarks, for the first few kinds."""
    totals, units, figures = summary.whole.totals, summary.settings.units, []
    for kind in summary.area_kinds[:_MOST_FIGURES]:
        count, m2, px = totals.kind_areas.get(kind, 0), totals.kind_m2.get(kind), totals.kind_px.get(kind, 0)
        remark = f"in {counted(count, 'area')}" if count else "none recorded"
        remark += f"; and {px:,.0f} px with no scale" * bool(m2 and px)
        remark += f"; {counted(totals.wet_cracks, 'wet crack')}" * bool(kind == LEAKAGE and totals.wet_cracks)
        figures.append((kind.capitalize(), units.area_or_px(m2, px) if count else DASH, remark))
    return figures


def area_tables(summary: Summary) -> list[tuple[str, list[str], list[list[str]]]]:
    """As `group_tables`."""
    units, kinds = summary.settings.units, summary.area_kinds
    has_wet = bool(summary.whole.totals.wet_mm)

    def row(group: Group) -> list[str]:
        wet = [units.length(group.totals.wet_mm or None)] * has_wet
        return [group.name or "Total", *(extent(group.totals, kind, units) for kind in kinds), *wet]

    columns = [kind.capitalize() for kind in kinds] + ["Wet cracks"] * has_wet
    return [
        (f"Areas by {label.lower()}", [label, *columns], [row(group) for group in (*groups, summary.whole)])
        for label, groups in (("Element", summary.by_element), ("Chainage", summary.by_chainage))
        if groups and kinds
    ]


def area_method(summary: Summary) -> list[tuple[str, str]]:
    if not summary.area_kinds:
        return []
    sought = summary.sought_kinds
    found = f"A model ({summary.opened.index.area_finder}) looked for {' and '.join(sought)}. " * bool(sought)
    text = (
        f"{found}{'Other kinds' if sought else 'They'} are recorded only where a person drew them. An area is that of "
        "its outline on the surface, and says nothing of depth. A wet crack is one that runs through leakage."
    )
    return [("Areas", text)]

"""What the page and the PDF both say, as plain text and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import starmap
from operator import attrgetter
from typing import Any, Literal

from crackline.edits.replay import describe
from crackline.grade.kinds import look_of
from crackline.grade.pattern import ORIENTATIONS
from crackline.grade.profile import BORDERLINE, NOT_GRADED
from crackline.grade.units import DASH
from crackline.notices import NoScale, Notice, counted, without_advice
from crackline.notices.base import gathered
from crackline.report.area_content import area_figures, area_tables, extent
from crackline.report.method import limits, method, standard_facts
from crackline.report.rows import width_origin
from crackline.report.summary import Group, Summary


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    remark: str
    is_alarming: bool = False


@dataclass(frozen=True)
class NoticeGroup:
    level: Literal["fault", "caution"]
    heading: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Share:
    """A row of a small table with a bar."""

    label: str
    cells: Sequence[str]
    share: float
    colour: str = "#64748b"


@dataclass(frozen=True)
class Breakdown:
    heading: str
    columns: Sequence[str]
    rows: Sequence[Share]


def report_content(summary: Summary, most_notice_lines: int = 200) -> dict[str, Any]:
    """By the names that report.html.jinja and report.typ use."""
    standard = summary.settings.standard
    return {
        "title": summary.title,
        "title_data": title_data(summary),
        "figures": key_figures(summary),
        "notices": notices(summary, most_notice_lines),
        "breakdowns": breakdowns(summary),
        "group_tables": group_tables(summary) + area_tables(summary),
        "standard": standard and {"label": standard.label, "facts": standard_facts(summary)},
        "method": method(summary),
        "limits": limits(summary),
    }


def title_data(summary: Summary) -> list[tuple[str, str]]:
    settings, inspected = summary.settings, summary.inspected
    checked = sum(bool(digest.row["checked"]) for digest in inspected)
    edits = sum(edit.action != "check" for digest in inspected for edit in digest.edits)
    review = f"{checked:,} of {counted(len(inspected), summary.noun)} checked, {counted(edits, 'edit')}"
    days = sorted(digest.row["taken"][:10] for digest in summary.viewable if digest.row["taken"])
    facts = [
        ("Client", settings.client),
        ("Inspector", settings.inspector),
        ("Date", settings.date_text),
        ("Photographed", " to ".join(dict.fromkeys(days[:1] + days[-1:]))),
        ("Standard", settings.standard.label if settings.standard else "none chosen"),
        ("Not reported", settings.minimum and f"cracks {settings.minimum} ({summary.whole.totals.under_minimum:,})"),
        ("Review", review if edits or checked else "not reviewed"),
    ]
    return [(label, text) for label, text in facts if text]


def key_figures(summary: Summary) -> list[Figure]:
    totals, units, standard = summary.whole.totals, summary.settings.units, summary.settings.standard
    inputs, scaled = counted(totals.inputs, summary.noun), bool(totals.area_m2 or totals.length_mm)
    summed = f"summed over {inputs}" if totals.inputs > 1 else "along all branches"
    summed += "; some may count twice" * summary.whole.may_count_twice
    summed += f"; and {totals.unscaled_px:,.0f} px with no scale" * bool(scaled and totals.unscaled_px)
    unit = "mm" if totals.widest_mm else "px"
    widest = max(summary.crack_rows(), key=lambda row: row[f"max_width_{unit}"] or 0, default=None)
    where = f"crack {widest['crack_id']} of {widest['source']}" if widest and widest["max_width_px"] else None
    if widest and (origin := width_origin(widest, units)):
        where = f"{origin}: {where}"
    figures = [
        Figure("Cracks", f"{totals.cracks:,}", f"found in {summary.described}"),
        Figure("Widest", units.width_or_px(totals.widest_mm, totals.widest_px), where or "none measured"),
        Figure("Length", units.length_or_px(totals.length_mm if scaled else None, totals.unscaled_px), summed),
    ]
    if scaled:
        figures.append(Figure("Density", units.density(totals.density_m_per_m2), f"over {units.area(totals.area_m2)}"))
    if standard and scaled:
        grades = standard.profile.grades
        worst = next((name for name in reversed(grades[1:]) if name in totals.grade_cracks), grades[1])
        number, borderline = (totals.grade_cracks.get(name, 0) for name in (worst, BORDERLINE))
        # A crack on the border between two bad grades is in neither count, and must not leave the summary calm.
        ends = [(row["grade_low"], row["grade_high"]) for row in summary.crack_rows() if row["grade"] == BORDERLINE]
        reach = max((worst, *(high for _, high in ends)), key=grades.index)
        remark = f"and {borderline:,} borderline" + f", up to {reach}" * (reach != worst)
        if ungraded := totals.cracks - totals.grade_cracks.total() + totals.grade_cracks[NOT_GRADED]:
            remark += f"; {ungraded:,} {NOT_GRADED}"
        is_alarming = number > 0 or any(low != grades[0] for low, _ in ends)
        figures.insert(1, Figure(worst[0].upper() + worst[1:], f"{number:,}", remark, is_alarming))
    elif totals.cracks:
        figures.insert(1, Figure("Grade", NOT_GRADED, "there is no scale" if standard else "no standard was chosen"))
    return figures + list(starmap(Figure, area_figures(summary)))


def grade_colour(summary: Summary, name: str) -> str:
    """The mildest grade is grey and never green: it says that a width is under a limit, and nothing more."""
    grades = summary.settings.standard.profile.grades if summary.settings.standard else ()
    if name == BORDERLINE:
        return "#a16207"
    return "#b42318" if name in grades[-1:] else "#c2570c" if name in grades[1:] else "#64748b"


def breakdowns(summary: Summary) -> list[Breakdown]:
    totals, units, classes = summary.whole.totals, summary.settings.units, summary.settings.classes.listed
    tables = []
    for unit, lengths in (("mm", totals.class_mm), ("px", totals.class_px)):
        rows = []
        for each in (each for each in reversed(classes) if lengths and (each.unit == unit or each.label in lengths)):
            length = lengths.get(each.label, 0)
            share = length / (sum(lengths.values()) or 1)
            shown = units.length_or_px(length if unit == "mm" else None, length) if length else DASH
            rows.append(Share(each.label, (shown, f"{share:.0%}"), share, each.colour))
        rows.sort(key=lambda row: row.label in [each.label for each in classes if not each.unit])
        heading = "Length by width class" + ", without a scale" * (unit == "px")
        tables.append(Breakdown(heading, ("Width", "Length", "Share"), rows))

    def share_of(name: str, cracks: dict[str, int], lengths_mm: dict[str, float], colour: str) -> Share:
        cells = f"{cracks.get(name, 0):,}", units.length(lengths_mm.get(name))
        return Share(name, cells, cracks.get(name, 0) / totals.cracks, colour)

    graded = summary.grade_names if totals.grade_cracks else []
    rows = [share_of(name, totals.grade_cracks, totals.grade_mm, grade_colour(summary, name)) for name in graded]
    tables.append(Breakdown("Cracks by grade", ("Grade", "Cracks", "Length"), rows))
    seen = [name for name in ORIENTATIONS if name in totals.orientation_cracks]
    rows = [share_of(name, totals.orientation_cracks, totals.orientation_mm, "#64748b") for name in seen]
    tables.append(Breakdown("Cracks by orientation", ("Orientation", "Cracks", "Length"), rows))
    sizes = totals.kind_m2 or totals.kind_px
    rows = [
        Share(kind, (f"{count:,}", extent(totals, kind, units)), share, look_of(kind).colour)
        for kind in summary.area_kinds
        for count, share in [(totals.kind_areas.get(kind, 0), sizes.get(kind, 0) / (sum(sizes.values()) or 1))]
    ]
    tables.append(Breakdown("Areas by kind", ("Kind", "Areas", "Area"), rows))
    return [table for table in tables if table.rows]


def group_tables(summary: Summary) -> list[tuple[str, list[str], list[list[str]]]]:
    """Headings, columns and rows."""
    units, noun = summary.settings.units, summary.noun

    def row(group: Group, is_rated: bool) -> list[str]:
        totals = group.totals
        return [
            (group.name or (f"Sum over all {noun}s" if totals.inputs > 1 else "Total"))
            + " (some overlap)" * group.may_count_twice,
            *(f"{number:,}" for number in (totals.inputs, totals.cracks)),
            units.length_or_px(totals.length_mm if totals.area_m2 else None, totals.unscaled_px),
            units.width_or_px(totals.widest_mm, totals.widest_px),
            units.area(totals.area_m2 or None),
            units.density(totals.density_m_per_m2),
            units.length(totals.spacing_mm),
            *[summary.rating(group)] * is_rated,
        ]

    columns = [f"{noun.capitalize()}s", "Cracks", "Length", "Widest", "Area", "Density", "Spacing"]
    parts = [pair for pair in (("Element", summary.by_element), ("Chainage", summary.by_chainage)) if pair[1]]
    tables = []
    for label, groups in parts or [("", [])]:
        groups = [*groups, summary.whole]
        is_rated, heading = any(map(summary.rating, groups)), f"Totals by {label.lower()}" if label else "Totals"
        tables.append((heading, [label, *columns, *["Rating"] * is_rated], [row(each, is_rated) for each in groups]))
    return tables


def notices(summary: Summary, most_lines: int = 200, *, for_inspector: bool = False) -> list[NoticeGroup]:
    """All that a reader must know before trusting the figures. The inspector gets advice too, and failures apart."""
    noun, units, inspected = summary.noun, summary.settings.units, summary.inspected
    failed, partial = (
        [f"{each.source}: {without_advice(each.message)}" for each in summary.inputs if each.row["status"] == status]
        for status in ("failed", "partial")
    )
    unscaled = [each.source for each in inspected if each.row["mm_per_px"] is None]
    overlaps = [
        f"{pair.second} is a copy of {pair.first}"
        if pair.is_copy
        else f"Some photos of {pair.first} overlap, but do not meet on it"
        if pair.first == pair.second
        else f"{pair.first} and {pair.second} seem to overlap, and are counted apart"
        for pair in summary.overlaps
    ]
    unmatched = [f"{each.source}: {edit.description}" for each in inspected for edit in each.edits if not edit.applied]
    unmatched += [
        f"{log.source}, a file that has changed or gone: {describe(edit, 'a crack', units)}"
        for log in summary.opened.orphans
        for edit in log.edits
    ]
    worded: Callable[[Notice], str] = str if for_inspector else attrgetter("finding")
    causes, warnings = list[str](), list(filter(None, map(worded, summary.opened.index.notices)))
    noted = ((each.source, notice) for each in summary.viewable for notice in each.notices)
    for notice, line in gathered(noted, worded):
        (causes if isinstance(notice, NoScale) else warnings).append(line)
    doubted = [(each.source, each.row["candidates"]) for each in inspected if each.row["candidates"]]
    unseen = f"{counted(sum(number for _, number in doubted), 'doubtful mark')} that nobody has looked at, not counted"
    unseen += ". Press M in crackline review" * for_inspector
    are, match = "are" if len(failed) > 1 else "is", "match" if len(unmatched) > 1 else "matches"
    is_on_area = any("area" in edit.action and not edit.applied for each in inspected for edit in each.edits)
    lost = "a crack" + " or an area" * is_on_area
    listed = [
        ("fault", f"{counted(len(failed), 'input')} failed and {are} not counted", failed),
        ("fault", f"{counted(len(partial), 'input')} broke off part way", partial),
        ("fault", f"{counted(len(unmatched), 'edit')} no longer {match} {lost}", unmatched),
        ("caution", f"No scale for {counted(len(unscaled), noun)}: pixels only, and no grade", causes or unscaled),
        ("caution", unseen, [f"{source}: {number:,}" for source, number in doubted]),
        ("caution", "Photos repeat or overlap, so totals may count a crack twice", overlaps),
        ("caution", counted(len(warnings), "warning"), warnings),
    ]
    for *_, lines in listed:
        if len(lines) > most_lines:
            lines[most_lines:] = [f"and {len(lines) - most_lines:,} more"]
    return [group for group in starmap(NoticeGroup, listed[2 if for_inspector else 0 :]) if group.lines]

"""cracks.csv, inputs.csv, quantities.csv and left-out.csv."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crackline.grade.pattern import ORIENTATIONS
from crackline.grade.profile import BORDERLINE, MM_PER_UNIT, NOT_GRADED
from crackline.io.tables import table_text
from crackline.report.rows import CRACK_COLUMNS, IN_INCHES, INPUT_COLUMNS, LEFT_OUT_COLUMNS, Row, rounded, with_inches
from crackline.report.summary import Group, Summary


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Row]


def csv_files(summary: Summary) -> Iterator[tuple[str, str]]:
    tables = {"cracks": crack_table, "inputs": input_table, "quantities": quantity_table, "left-out": left_out_table}
    for name, table in tables.items():
        yield f"{name}.csv", table_text(*table(summary))


def crack_table(summary: Summary) -> Table:
    if summary.settings.inches:
        return Table((*CRACK_COLUMNS, *(f"{name}_in" for name in IN_INCHES)), map(with_inches, summary.crack_rows()))
    return Table(CRACK_COLUMNS, summary.crack_rows())


def input_table(summary: Summary) -> Table:
    return Table(INPUT_COLUMNS, summary.input_rows(for_inspector=True))


def left_out_table(summary: Summary) -> Table:
    return Table(LEFT_OUT_COLUMNS, (row for digest in summary.inspected for row in digest.left_out_rows()))


def quantity_table(summary: Summary) -> Table:
    return Table(list(_quantity_row(summary, summary.whole)), (_quantity_row(summary, g) for g in _groups(summary)))


def grade_names(summary: Summary) -> list[str]:
    """Worst first. Borderline cracks come just above the mildest grade."""
    if summary.settings.standard is None:
        return []
    mildest, *others = summary.settings.standard.profile.grades
    return [*reversed(others), BORDERLINE, mildest, *[NOT_GRADED] * (NOT_GRADED in summary.whole.totals.grade_cracks)]


def _groups(summary: Summary) -> Iterator[Group]:
    yield from (summary.whole, *summary.by_element, *summary.by_chainage)
    yield from (Group("input", digest.source, digest.totals) for digest in summary.inspected)


def _quantity_row(summary: Summary, group: Group) -> Row:
    totals, whole, units = group.totals, summary.whole.totals, summary.settings.units
    small, large = units.small, units.large

    def size(mm: float | None, unit: str) -> float | None:
        return round(mm / MM_PER_UNIT[unit], 5) if mm is not None and (totals.area_m2 or totals.length_mm) else None

    per_m, density = 1000 / MM_PER_UNIT[large], totals.density_m_per_m2
    row: Row = {
        "scope": group.scope,
        "name": group.name or "sum over all inputs",
        "inputs": totals.inputs,
        "may_count_twice": "yes" if group.may_count_twice else "",
        "cracks": totals.cracks,
        f"length_{large}": size(totals.length_mm, large),
        f"area_{large}2": round(totals.area_m2 * per_m**2, 5) or None,
        f"density_{large}_per_{large}2": rounded(density and density / per_m, 4),
        f"spacing_{small}": size(rounded(totals.spacing_mm, 1), small),
        f"max_width_{small}": size(totals.widest_mm, small),
        "unscaled_length_px": round(totals.unscaled_px, 1) or None,
    }
    for each in summary.settings.classes.listed:
        name = each.label.replace("≤", "up to").replace(">", "over").replace("–", " to ")
        if each.unit == "mm" or each.label in whole.class_mm:
            row[f"length_{large} {name}"] = size(totals.class_mm.get(each.label, 0), large)
        if each.label in whole.class_px:
            row[f"length_px {name}"] = round(totals.class_px.get(each.label, 0), 1)
    for name in (name for name in ORIENTATIONS if name in whole.orientation_cracks):
        row[f"length_{large} {name}"] = size(totals.orientation_mm.get(name, 0), large)
    return row | {f"cracks {name}": totals.grade_cracks.get(name, 0) for name in grade_names(summary)}

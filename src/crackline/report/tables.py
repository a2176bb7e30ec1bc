"""cracks.csv, areas.csv, inputs.csv, quantities.csv and left-out.csv."""

from collections.abc import Iterable, Iterator, Sequence

from crackline.grade.kinds import LEAKAGE
from crackline.grade.pattern import ORIENTATIONS
from crackline.grade.profile import MM_PER_UNIT
from crackline.io.tables import table_text
from crackline.report.rows import AREA_COLUMNS, CRACK_COLUMNS, INPUT_COLUMNS, LEFT_OUT_COLUMNS, Row, rounded
from crackline.report.summary import Group, Summary
from crackline.store.folder import AREAS_FILE

Table = tuple[Sequence[str], Iterable[Row]]
"""Columns and rows."""
_IN_INCHES = (
    "length",
    "median_width",
    "max_width",
    "max_width_low",
    "max_width_high",
    "spacing",
    "gauge",
    "photo_width",
)


def csv_files(summary: Summary) -> Iterator[tuple[str, str]]:
    yield "cracks.csv", table_text(*crack_table(summary))
    yield "inputs.csv", table_text(INPUT_COLUMNS, summary.input_rows(for_inspector=True))
    yield "quantities.csv", table_text(*quantity_table(summary))
    left_out = (row for digest in summary.inspected for row in digest.left_out_rows())
    yield "left-out.csv", table_text(LEFT_OUT_COLUMNS, left_out)
    if summary.area_kinds:
        yield AREAS_FILE, table_text(*area_table(summary))


def crack_table(summary: Summary) -> Table:
    added = {f"{name}_in": f"{name}_mm" for name in _IN_INCHES if summary.settings.inches}

    def in_inches(row: Row) -> Row:
        return {column: row[mm] and round(row[mm] / MM_PER_UNIT["in"], 5) for column, mm in added.items()}

    return (*CRACK_COLUMNS, *added), (row | in_inches(row) for row in summary.crack_rows())


def area_table(summary: Summary) -> Table:
    if not summary.settings.inches:
        return AREA_COLUMNS, summary.area_rows()
    per_m2 = (1000 / MM_PER_UNIT["ft"]) ** 2
    rows = (row | {"area_ft2": row["area_m2"] and round(row["area_m2"] * per_m2, 5)} for row in summary.area_rows())
    return (*AREA_COLUMNS, "area_ft2"), rows


def quantity_table(summary: Summary) -> Table:
    inputs = [Group("input", digest.source, digest.totals) for digest in summary.inspected]
    groups = summary.whole, *summary.by_element, *summary.by_chainage, *inputs
    return list(_quantity_row(summary, summary.whole)), (_quantity_row(summary, group) for group in groups)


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
    row |= {f"cracks {name}": totals.grade_cracks.get(name, 0) for name in summary.grade_names}
    if LEAKAGE in summary.area_kinds:
        row |= {"wet_cracks": totals.wet_cracks, f"wet_length_{large}": size(totals.wet_mm, large)}
    for kind in summary.area_kinds:
        row[f"areas {kind}"] = totals.kind_areas.get(kind, 0)
        row[f"area_{large}2 {kind}"] = round(totals.kind_m2.get(kind, 0) * per_m**2, 6) if totals.area_m2 else None
        if kind in whole.kind_px:
            row[f"area_px {kind}"] = round(totals.kind_px.get(kind, 0), 1)
    if summary.settings.standard and summary.settings.standard.case.element_rules:
        row["rating"] = summary.rating(group)
    return row

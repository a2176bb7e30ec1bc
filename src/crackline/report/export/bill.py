"""bill.xlsx: repair quantities by element. The first sheet's figures are formulas over the other two.

Each formula is written with its value, for the readers that do not calculate.
"""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from xlsxwriter import Workbook

from crackline.errors import UsageError
from crackline.grade.kinds import LEAKAGE
from crackline.grade.rates import EXAMPLE_FILE, Rates, read_rates, unit_of
from crackline.grade.take_off import Measured, classes_for, take_off
from crackline.notices import counted
from crackline.report.content import title_data
from crackline.report.export.bill_sheet import BillSheet
from crackline.report.export.xlsx import MOST_ROWS, write_table
from crackline.report.summary import Summary

_EXAMPLE = "The treatments and rates are an example, and are made up."
_SHARED_COLUMNS = ("defect", "condition", "width_over_mm", "width_up_to_mm")  # the formulas name columns by letter


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    rates = summary.settings.rates or read_rates(EXAMPLE_FILE)
    classes, by_element = classes_for(rates, summary.settings.classes), defaultdict[str, list[Measured]](list)
    for result in summary.opened.results({digest.source for digest in summary.inspected}):
        by_element[result.element or "(no element)"] += take_off(result, classes)
    groups = {group.name: group for group in summary.by_element} or {"(no element)": summary.whole}
    measured = {name: by_element[name] for name in groups}
    if sum(map(len, measured.values())) > MOST_ROWS:
        raise UsageError(f"a worksheet holds {MOST_ROWS:,} rows, fewer than the bill needs. Use quantities.csv")
    cautions = list(_cautions(summary, rates))
    notes += [f"bill.xlsx: {caution}" for caution in cautions]
    if rates.is_example:
        notes.append("For your own, run crackline rates > rates.csv, edit that, and give --rates rates.csv.")
    stream = io.BytesIO()
    with Workbook(stream, {"constant_memory": True}) as book:
        book.set_properties({"title": summary.title, "author": summary.settings.inspector})
        sheet = BillSheet(book, rates)
        source = "an example" if rates.is_example else rates.name
        sheet.head(f"Bill of quantities: {summary.title}", [*title_data(summary), ("Rates", source)], cautions)
        for name, own in measured.items():
            rating = summary.rating(groups[name])
            sheet.element((name if summary.by_element else "Whole survey") + f", rated {rating}" * bool(rating), own)
        sheet.total()
        _write_rates(book, rates)
        _write_measured(book, measured)
    yield "bill.xlsx", stream.getvalue()


def _cautions(summary: Summary, rates: Rates) -> Iterator[str]:
    if rates.is_example:
        yield _EXAMPLE
    for noun, rows in (("crack", summary.crack_rows()), ("area", summary.area_rows())):
        if unscaled := sum(row["length_mm"] is None for row in rows):
            yield f"Left out for want of a scale: {counted(unscaled, noun)}."
    if unfinished := sum(digest.row["status"] != "ok" for digest in summary.inputs):
        yield f"Left out, wholly or in part, since they failed: {counted(unfinished, 'input')}."
    if LEAKAGE not in summary.area_kinds and any(rate.condition for rate in rates.rates):
        yield "No leakage was looked for or drawn, so every crack counts as dry."
    if given := summary.whole.totals.width_from["person"] + summary.whole.totals.width_from["gauge"]:
        yield f"The maximum width is from a gauge or measured by hand, not from the photo: {counted(given, 'crack')}."
    if summary.whole.may_count_twice:
        yield "Some photos overlap and are counted apart, so a defect may count twice."


def _write_rates(book: Workbook, rates: Rates) -> None:
    columns = (*_SHARED_COLUMNS, "treatment", "rate", "per", *["note"] * rates.is_example)
    rows = (dict(rate) | {"per": unit_of(rate.defect), "note": "made up, as an example"} for rate in rates.rates)
    write_table(book, book.add_worksheet("Rates"), columns, rows)


def _write_measured(book: Workbook, measured: Mapping[str, Sequence[Measured]]) -> None:
    columns = (*_SHARED_COLUMNS, "quantity", "unit", "element", "source", "number")
    rows = (
        vars(each)
        | {"element": element, "unit": unit_of(each.defect)}
        | (dict(zip(columns[2:4], each.band_mm, strict=True)) if any(each.band_mm) else {})
        for element, own in measured.items()
        for each in own
    )
    write_table(book, book.add_worksheet("Measured"), columns, rows)

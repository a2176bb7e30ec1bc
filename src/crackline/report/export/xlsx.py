"""cracks.xlsx: a summary, and then the CSV files and the edits, a sheet each."""

import io
from collections.abc import Iterable, Iterator, Sequence

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from crackline.errors import UsageError
from crackline.report import content, tables
from crackline.report.method import limits, method, standard_facts
from crackline.report.rows import INPUT_COLUMNS, Row
from crackline.report.summary import Summary

MOST_ROWS = 1_048_575
_WIDE_COLUMNS = {"source": 30, "name": 30, "message": 50, "note": 40, "description": 60, "made": 26, "scale_source": 24}
_WIDE_COLUMNS |= {"defect": 20, "treatment": 44}
_DECIMALS = {
    "_px": "#,##0.0",
    "length_mm": "#,##0.0",
    "breadth_mm": "#,##0.0",
    "spacing_mm": "#,##0",
    "_mm": "0.000",
    "_in": "0.0000",
    "_deg": "0.0",
    "quantity": "#,##0.0000",
}


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    if summary.whole.totals.cracks > MOST_ROWS:
        raise UsageError(f"a worksheet holds {MOST_ROWS:,} rows, fewer than there are cracks. Use cracks.csv")
    edits = ({"source": each.source, **edit.model_dump(mode="json")} for each in summary.inputs for edit in each.edits)
    sheets = {
        "Cracks": tables.crack_table(summary),
        **({"Areas": tables.area_table(summary)} if summary.area_kinds else {}),
        "Quantities": tables.quantity_table(summary),
        "Inputs": (INPUT_COLUMNS, summary.input_rows()),
        "Edits": (("source", "made", "action", "description", "applied"), edits),
    }
    stream = io.BytesIO()
    with Workbook(stream, {"constant_memory": True}) as book:
        book.set_properties({"title": summary.title, "author": summary.settings.inspector})
        _write_summary(book, book.add_worksheet("Summary"), summary)
        for name, table in sheets.items():
            write_table(book, book.add_worksheet(name), *table)
    yield "cracks.xlsx", stream.getvalue()


def _write_summary(book: Workbook, sheet: Worksheet, summary: Summary) -> None:
    breakdowns = content.breakdowns(summary)
    sections = [
        (summary.title, content.title_data(summary)),
        ("Summary", [(figure.label, f"{figure.value} ({figure.remark})") for figure in content.key_figures(summary)]),
        *((notice.heading, [("", line) for line in notice.lines]) for notice in content.notices(summary)),
        *((each.heading, [(row.label, ", ".join(row.cells)) for row in each.rows]) for each in breakdowns),
        ("Standard", standard_facts(summary)),
        ("Method", method(summary)),
        ("Limits", [("", limit) for limit in limits(summary)]),
    ]
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_column(0, 0, 22, book.add_format({"valign": "top", "font_color": "#5b6778"}))
    sheet.set_column(1, 1, 110, book.add_format({"valign": "top", "text_wrap": True}))
    row = 0
    for heading, pairs in (section for section in sections if section[1]):
        sheet.write_string(row, 0, heading, book.add_format({"bold": True, "font_size": 12 if row else 16}))
        for row, (label, text) in enumerate(pairs, row + 1):  # noqa: B020 - it carries on from the heading's row
            sheet.write_string(row, 0, label)
            sheet.write_string(row, 1, text)
        row += 2


def write_table(book: Workbook, sheet: Worksheet, columns: Sequence[str], rows: Iterable[Row]) -> None:
    head = book.add_format({"bold": True, "font_color": "white", "bg_color": "#17202e", "valign": "vcenter"})
    sheet.set_row(0, 22)
    for index, column in enumerate(columns):
        digits = next((form for ending, form in _DECIMALS.items() if column.endswith(ending)), "General")
        look = book.add_format({"num_format": "General" if column == "mm_per_px" else digits})
        sheet.set_column(index, index, _WIDE_COLUMNS.get(column, max(13, len(column) + 4)), look)
        sheet.write_string(0, index, column, head)
    # Left to itself, it takes text that starts with = for a formula, and an address for a link.
    sheet.add_write_handler(str, Worksheet.write_string)
    count = 0
    for count, row in enumerate(rows, 1):
        for index, column in enumerate(columns):
            if (cell := row.get(column)) != "":
                sheet.write(count, index, cell)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, count, len(columns) - 1)

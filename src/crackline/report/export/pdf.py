"""report.pdf. It is set from report.typ."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crackline.grade.kinds import look_of
from crackline.grade.profile import NOT_GRADED
from crackline.grade.units import DASH
from crackline.report import content
from crackline.report.export.plan_strips import plan_strips
from crackline.report.export.sheets import Sheets
from crackline.report.export.typeset import typeset
from crackline.report.rows import Row, largest_first, worst_first
from crackline.report.summary import Summary

MOST_SCHEDULED, MOST_SHEETS = 3000, 200
_WORST_SHOWN, _NOTICE_LINES = 4, 12
_WELL_READ_PERCENT = 67


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    scheduled = heapq.nsmallest(MOST_SCHEDULED, summary.crack_rows(), key=worst_first)
    shown = summary.worst_inputs(MOST_SHEETS)
    cut = []
    if (cracks := summary.whole.totals.cracks) > (listed := len(scheduled)):
        cut.append(f"The PDF's schedule lists the worst {listed:,} of {cracks:,} cracks. cracks.csv has them all.")
    areas = heapq.nsmallest(MOST_SCHEDULED, summary.area_rows(), key=largest_first)
    if (count := summary.whole.totals.kind_areas.total()) > len(areas):
        cut.append(f"The PDF's schedule lists the largest {len(areas):,} of {count:,} areas. areas.csv has them all.")
    if (inputs := len(summary.inspected)) > len(shown):
        cut.append(f"The PDF has sheets for the worst {len(shown):,} of {inputs:,} inputs. report.html has them all.")
    notes += cut
    with TemporaryDirectory() as name:
        scratch = Path(name)
        sheets = Sheets(summary, scratch)
        data = content.report_content(summary, _NOTICE_LINES) | {
            "paper": "us-letter" if summary.settings.inches else "a4",
            "author": summary.settings.inspector,
            "cut": cut,
            "worst": [sheets.close_up(row) for row in scheduled[:_WORST_SHOWN]],
            "schedule": _schedule(summary, scheduled),
            "area_schedule": _area_schedule(summary, areas),
            "plan": summary.plan and plan_strips(summary, summary.plan, sheets.save),
            "sheets": list(map(sheets.sheet, summary.opened.results(shown))),
        }
        document = typeset(Path(__file__).with_name("report.typ"), data, scratch, notes)
    yield "report.pdf", document


def _schedule(summary: Summary, rows: list[Row]) -> dict[str, Any]:
    units, standard = summary.settings.units, summary.settings.standard
    by_spacing = standard and any(rule.spacing for rule in standard.case.rules)  # a hairline may owe its grade to it

    def cells(row: Row) -> dict[str, Any]:
        low, high = row["max_width_low_mm"], row["max_width_high_mm"]
        from_low = "≤ " if low is None else f"{units.width_number(low)}{DASH}"
        chipped = row["chipped_px"] and f"chipped over {units.length_or_px(row['chipped_mm'], row['chipped_px'])}"
        rest = "too much hidden to pass" if row["grade"] == NOT_GRADED and high else "the rest is in left-out.csv"
        read = f"{row['read_percent']}% of it read, {rest}" * (row["read_percent"] < _WELL_READ_PERCENT)
        gauge = f"gauge {units.width(row['gauge_mm'])}" if row["gauge_mm"] else ""
        gauge += " (outside the interval)" * bool(row["gauge_disagrees"])
        return {
            "Source": row["source"],
            "Crack": str(row["crack_id"]),
            "Place": _place(row),
            "Widest": units.width_or_px(row["max_width_mm"], row["max_width_px"]),
            "90% interval": "" if high is None else f"{from_low}{units.width_number(high)}",
            "Length": units.length_or_px(row["length_mm"], row["length_px"]),
            "Spacing": units.length(row["spacing_mm"]) if by_spacing and row["spacing_mm"] else "",
            "Orientation": row["orientation"],
            "Wet": row["wet"],
            "Grade": row["grade"],
            "remark": "; ".join(filter(None, (gauge, read, chipped, row["note"]))),
            "Review": row["review"],
            "colour": content.grade_colour(summary, row["grade"]),
        }

    return _table([cells(row) for row in rows])


def _area_schedule(summary: Summary, rows: list[Row]) -> dict[str, Any]:
    units = summary.settings.units

    def cells(row: Row) -> dict[str, Any]:
        sides = (units.length_or_px(row[f"{side}_mm"], row[f"{side}_px"]) for side in ("length", "breadth"))
        return {
            "Source": row["source"],
            "Area": f"A{row['area_id']}",
            "Place": _place(row),
            "Kind": row["kind"],
            "Size": units.area_or_px(row["area_m2"], row["area_px"]),
            "Extent": " × ".join(sides),
            "Crossed by": row["cracks"] and f"crack{'s' * (';' in row['cracks'])} {row['cracks'].replace(';', ',')}",
            "remark": row["note"],
            "Review": row["review"],
            "colour": look_of(row["kind"]).colour,
        }

    return _table([cells(row) for row in rows])


def _place(row: Row) -> str:
    clock = f"{row['clock']:.1f} h" if row["clock"] else ""
    chainage = "" if row["chainage_m"] is None else f"{row['chainage_m']:.2f} m"
    return ", ".join(filter(None, (row["element"], chainage, clock)))


def _table(listed: list[dict[str, Any]]) -> dict[str, Any]:
    """Columns that no row has a value for are left out."""
    titles = [title for title in (listed[0] if listed else ()) if title not in ("remark", "colour")]
    return {"columns": [title for title in titles if any(row[title] for row in listed)], "rows": listed}

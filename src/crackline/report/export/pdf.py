"""report.pdf. It is set from report.typ."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from crackline.report import content
from crackline.report.export import schedules
from crackline.report.export.front import front
from crackline.report.export.plan_strips import plan_strips
from crackline.report.export.sheets import Sheets
from crackline.report.export.typeset import typeset
from crackline.report.rows import largest_first, worst_first
from crackline.report.summary import Summary

MOST_SCHEDULED, MOST_SHEETS, MOST_CLOSE_UPS = 3000, 200, 1000
_WORST_SHOWN, _NOTICE_LINES = 3, 12


def files(summary: Summary, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    scheduled = heapq.nsmallest(MOST_SCHEDULED, summary.crack_rows(), key=worst_first)
    shown = summary.worst_inputs(MOST_SHEETS)
    on_sheets = [schedules.anchor(row) for row in scheduled if row["source"] in shown]
    pictured = set(on_sheets[:MOST_CLOSE_UPS])
    cut = []
    if (cracks := summary.whole.totals.cracks) > (listed := len(scheduled)):
        cut.append(f"The PDF's schedule lists the worst {listed:,} of {cracks:,} cracks. cracks.csv has them all.")
    areas = heapq.nsmallest(MOST_SCHEDULED, summary.area_rows(), key=largest_first)
    if (count := summary.whole.totals.kind_areas.total()) > len(areas):
        cut.append(f"The PDF's schedule lists the largest {len(areas):,} of {count:,} areas. areas.csv has them all.")
    if (inputs := len(summary.inspected)) > len(shown):
        cut.append(f"The PDF has sheets for the worst {len(shown):,} of {inputs:,} inputs. report.html has them all.")
    if len(on_sheets) > len(pictured):
        cut.append(f"The PDF has close-ups of the worst {len(pictured):,} cracks. report.html shows them all.")
    notes += cut
    with TemporaryDirectory() as name:
        sheets = Sheets(summary, Path(name))
        data = content.report_content(summary, _NOTICE_LINES) | front(summary, sheets.save)
        made = [sheets.sheet(result, pictured) for result in summary.opened.results(shown)]
        close_ups = {each["anchor"]: each for sheet in made for each in sheet["close_ups"]}
        worst = summary.worst_inputs(1)
        data |= {
            "cut": cut,
            "cover": next((sheet for sheet in made if sheet["source"] in worst), None),
            "worst": [close_ups[anchor] for anchor in on_sheets[:_WORST_SHOWN] if anchor in pictured],
            "schedule": schedules.of_cracks(summary, scheduled, pictured),
            "area_schedule": schedules.of_areas(summary, areas),
            "plan": summary.plan and plan_strips(summary, summary.plan, sheets.save),
            "sheets": made,
        }
        document = typeset(Path(__file__).with_name("report.typ"), data, Path(name), notes)
    yield "report.pdf", document

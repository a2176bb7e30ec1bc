"""Bringing the tables and report.html up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from crackline.options import ReportOptions
from crackline.report.ledger import deliver, read_ledger
from crackline.report.opened import OpenedFolder
from crackline.report.page import report_page
from crackline.report.stale import last_marked, mark_still_stale
from crackline.report.summary import Summary
from crackline.report.tables import csv_files
from crackline.store.folder import AREAS_FILE, ResultFolder


@contextmanager
def refreshed(folder: ResultFolder, choices: ReportOptions | None = None) -> Iterator[Summary]:
    """Bring the tables and report.html up to date. No other process writes them while the block runs.

    A file that cannot be written stops no other. It is listed in the summary's `faults`.
    """
    folder.read_index()  # a folder that is not ours must not even get a lock file
    with folder.lock(".report.lock"):
        marked = last_marked(folder)
        summary = Summary(OpenedFolder(folder, choices))
        for name, text in chain(csv_files(summary), [("report.html", report_page(summary))]):
            deliver(summary, name, [(name, text.encode())])
        if not summary.area_kinds and AREAS_FILE in read_ledger(folder):
            deliver(summary, AREAS_FILE, [])
        marked = mark_still_stale(summary, marked)
        yield summary
        mark_still_stale(summary, marked)


def write_summaries(folder: ResultFolder, choices: ReportOptions | None = None) -> Summary:
    """The CSV files and report.html, from the folder's results and edits. Tell the user its `notes` and `faults`."""
    with refreshed(folder, choices) as summary:
        return summary

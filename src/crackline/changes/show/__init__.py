"""What people open: the table, the page, the PDF and the drawing of a comparison."""

from collections.abc import Iterator
from pathlib import Path

from crackline.changes.folder import PAGE_FILE, deliver
from crackline.changes.model import Comparison
from crackline.changes.show.areas import area_changes_csv
from crackline.changes.show.dxf import changes_dxf
from crackline.changes.show.page import changes_page
from crackline.changes.show.pdf import changes_pdf
from crackline.changes.show.tables import changes_csv, history_csv

_AREAS_FILE = "area-changes.csv"


def publish(folder: Path, comparison: Comparison) -> list[str]:
    """Write them all from what the folder holds. Returns notes for the user."""
    notes: list[str] = []

    def files() -> Iterator[tuple[str, bytes]]:
        yield PAGE_FILE, changes_page(comparison).encode()
        yield "changes.pdf", changes_pdf(folder, comparison, notes)
        yield "changes.dxf", changes_dxf(comparison).encode()
        yield "changes.csv", changes_csv(comparison).encode()
        yield "history.csv", history_csv(comparison).encode()
        if comparison.areas or (folder / _AREAS_FILE).exists():
            yield _AREAS_FILE, area_changes_csv(comparison).encode()

    return deliver(folder, files()) + notes

"""What a job can be downloaded as. Each is brought up to date first, and is one file, or a ZIP of several."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crackline import api
from crackline.app.comparing import comparison_of
from crackline.app.job import Job
from crackline.app.shelf import folder_name
from crackline.errors import UsageError
from crackline.io.folders import files_below
from crackline.options import EXPORT_FORMATS
from crackline.report.ledger import read_ledger

_WORDS = {
    "pdf": ("Report to sign", "PDF"),
    "xlsx": ("Cracks and quantities", "Excel workbook"),
    "bill": ("Bill of repairs", "Excel workbook, with live formulas"),
    "dxf": ("Drawing", "DXF for CAD, with its pictures"),
    "geojson": ("Map layer", "GeoJSON for GIS"),
    "labels": ("Training labels", "Photos and corrected masks"),
}
OFFERED = {
    **{name: words for name, words in _WORDS.items() if name in EXPORT_FORMATS},
    **{name: (file, name.upper()) for name, file in EXPORT_FORMATS.items() if name not in _WORDS},
    "web": ("Report to browse", "A web page that needs no internet"),
    "tables": ("Tables", "CSV files"),
}
"""By name, what it is and in what form. A new export is offered under its file's name until it is worded here."""
CHANGES = {"changes.pdf": "PDF", "changes.dxf": "DXF", "changes.csv": "CSV"}


@dataclass(frozen=True)
class Download:
    file: Path
    name: str
    notes: Sequence[str] = ()


def prepare(job: Job, wanted: str, scratch: Path) -> Download:
    stem = folder_name(job.title)
    if wanted in CHANGES and (compared := comparison_of(job)):
        if compared.is_stale:
            raise UsageError("a job has changed since the two were compared. Compare again, in step 5")
        if not (compared.folder / wanted).is_file():
            raise UsageError(f"this comparison has no {wanted}. Compare again")
        return Download(compared.folder / wanted, f"{stem} - {wanted}")
    if wanted not in OFFERED:
        raise UsageError(f"there is no download named {wanted!r}")
    notes = api.export(job.path, wanted if wanted in EXPORT_FORMATS else ()).notes
    if not (files := _files(job, wanted)):
        raise UsageError(" ".join(notes) or "there is nothing to export")
    if len(files) == 1:
        return Download(files[0], f"{stem} - {files[0].name}", notes)
    with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as packed:
        for file in files:
            packed.write(file, file.relative_to(job.path))
    return Download(scratch, f"{stem} - {wanted}.zip", notes)


def _files(job: Job, wanted: str) -> list[Path]:
    ledger = read_ledger(job.folder)
    tables = [job.path / name for name, written in ledger.items() if name.endswith(".csv") and written.sha256]
    if wanted == "tables":
        return tables
    if wanted == "web":
        return [job.path / "report.html", *tables, *files_below(job.path / "views", {".jpg", ".js"})]
    return [job.path / name for name in ledger[wanted].sha256] if wanted in ledger else []

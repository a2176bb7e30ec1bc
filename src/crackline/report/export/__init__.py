"""Drawings, spreadsheets, documents and training labels, made on request from a result folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from crackline.errors import InputError, UsageError, WriteError
from crackline.grade.choices import ReportSettings
from crackline.notices import counted
from crackline.options import EXPORT_FORMATS, ExportOptions
from crackline.report.ledger import deliver, is_untouched, read_ledger
from crackline.report.refresh import refreshed
from crackline.report.signing import sign
from crackline.report.summary import Summary
from crackline.store.folder import ResultFolder
from crackline.store.signing import changes_in, keep_firm


@dataclass(frozen=True)
class Exported:
    paths: tuple[Path, ...]
    """Those asked for, and then any earlier export that had to be brought up to date."""
    notes: tuple[str, ...]
    """What was left out or moved, and why."""
    unchecked: tuple[str, ...] = ()
    """The pictures that nobody has marked as checked. While there are any, the PDF says DRAFT."""


def export(folder: ResultFolder, formats: Sequence[str], choices: ExportOptions | None = None) -> Exported:
    """Write these formats. Earlier exports that the results have moved on from are written again, so that all agree.

    Raises WriteError for a file that cannot be written, once the others have been.
    """
    wanted = list(dict.fromkeys(name.strip().lower() for listed in formats for name in listed.split(",")))
    if unknown := [name for name in wanted if name not in EXPORT_FORMATS]:
        raise UsageError(f"cannot export to {unknown[0]!r}. Choose from {', '.join(EXPORT_FORMATS)}")
    if "labels" in wanted:
        _check_labels_folder(folder)
    if (changes := changes_in(choices or {})) or "pdf" in wanted:
        ReportSettings().updated(choices or {})  # a mistyped standard must leave everything as it was
        sign(folder, changes)
    with refreshed(folder, choices) as summary:
        folder.sweep()
        notes = summary.notes
        try:
            keep_firm(changes)
        except WriteError as fault:
            notes.append(f"The firm is stored with this job, and not kept for the next. {fault}.")
        if failed := len(summary.inputs) - len(summary.viewable):
            notes.append(f"Failed, and in no total or export: {counted(failed, 'input')}. inputs.csv says why.")
        for name in (name for name in out_of_date(summary) if name not in wanted):
            if is_untouched(folder, read_ledger(folder)[name]):
                wanted.append(name)
            else:
                notes.append(
                    f"{EXPORT_FORMATS[name]} is out of date. It was changed after its export, so it is left as it is."
                )
        for name in list(wanted):
            try:
                deliver(summary, name, import_module(f"{__name__}.{name}").files(summary, notes))
            except InputError as error:
                notes.append(f"The earlier export in {EXPORT_FORMATS[name]} is left as it is. {error}.")
                wanted.remove(name)
    summary.raise_faults()
    paths = tuple(path for name in wanted if (path := folder.path / EXPORT_FORMATS[name]).exists())
    return Exported(paths, tuple(notes), tuple(summary.unchecked))


def out_of_date(summary: Summary) -> list[str]:
    """The formats that were exported before the last edit, result or choice."""
    folder = summary.folder
    written = read_ledger(folder)
    stale = (name for name in EXPORT_FORMATS if name in written and written[name].fingerprint != summary.fingerprint)
    return [name for name in stale if (folder.path / EXPORT_FORMATS[name]).exists()]


def _check_labels_folder(folder: ResultFolder) -> None:
    labels, index = (folder.path / EXPORT_FORMATS["labels"]).resolve(), folder.read_index()
    is_read = any((folder.path / root).resolve().is_relative_to(labels) for root in index.roots)
    if is_read or (labels.exists() and "labels" not in read_ledger(folder)):
        raise UsageError(f"{labels} holds inputs or files of your own, and would be written into. Move it first")

"""What Crackline wrote for people to open, so that a user's own or altered file is never lost."""

import hashlib
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from crackline.errors import InputError, WriteError
from crackline.io.atomic import replace_file, write_atomic, writing
from crackline.io.inputs import content_digest
from crackline.report.summary import Summary
from crackline.results import Frozen
from crackline.store.folder import SUPERSEDED, ResultFolder
from crackline.store.versioned import read_cache

_LEDGER_FILE = ".exports.json"
_STAGED = ".staged"


class Written(Frozen):
    fingerprint: str
    """Of the summary that the files were made from."""
    sha256: dict[str, str]

    @property
    def places(self) -> set[str]:
        """The files or folders that a user sees in the result folder."""
        return {PurePosixPath(relative).parts[0] for relative in self.sha256}


class _Ledger(Frozen):
    formats: dict[str, Written]


def read_ledger(folder: ResultFolder) -> dict[str, Written]:
    """By the name of an export's format, or of a table's file."""
    ledger = read_cache(folder.path / _LEDGER_FILE, _Ledger)
    return ledger.formats if ledger else {}


def is_untouched(folder: ResultFolder, written: Written) -> bool:
    return all(_sha256(folder.path / relative) == sha256 for relative, sha256 in written.sha256.items())


def deliver(summary: Summary, name: str, files: Iterable[tuple[str, bytes]]) -> None:
    """Replace the files that were last written under `name`, once all the new ones are whole.

    What was moved aside goes into the summary's notes, and what could not be written into its faults.
    Hold the lock of `refreshed`.
    """
    staged = summary.folder.path / _STAGED
    try:
        new = {}
        for relative, content in files:
            file, new[relative] = staged.parent / relative, hashlib.sha256(content).hexdigest()
            if _sha256(file) != new[relative]:  # one that is open in a spreadsheet need not be closed for nothing
                with writing(file):
                    write_atomic(staged / relative, content)
        _swap(summary, name, new, staged)
    except WriteError as fault:
        summary.faults.append(fault)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _swap(summary: Summary, name: str, new: dict[str, str], staged: Path) -> None:
    folder = summary.folder
    ledger = read_ledger(folder)
    ours = dict(ledger[name].sha256) if name in ledger else {}

    def record(fingerprint: str) -> None:
        if ledger.get(name) != (written := Written(fingerprint=fingerprint, sha256=ours)):
            ledger[name] = written
            write_atomic(folder.path / _LEDGER_FILE, _Ledger(formats=ledger).model_dump_json())

    if len(new) > 1:
        record("")  # if this breaks off, the set is out of date, and its folder is known to be ours
    fingerprint = ""
    try:
        for relative, sha256 in new.items():
            with writing(file := folder.path / relative):
                if _sha256(file) != sha256:
                    _keep_if_changed(summary, relative, ours.get(relative), staged / relative)
                    file.parent.mkdir(parents=True, exist_ok=True)
                    replace_file(staged / relative, file)
            ours[relative] = sha256
        _retire(summary, {relative: ours[relative] for relative in ours if relative not in new})
        ours, fingerprint = new, summary.fingerprint
    finally:
        record(fingerprint)


def _sha256(file: Path) -> str | None:
    with suppress(InputError):
        return content_digest(file)
    return None


def _keep_if_changed(summary: Summary, relative: str, sha256: str | None, new: Path) -> None:
    file = summary.folder.path / relative
    # Earlier versions kept no digest of the tables or the page. Nobody types into the page.
    if not file.exists() or _sha256(file) == sha256 or (sha256 is None and file.suffix == ".html"):
        return
    content = file.read_bytes()
    kept = summary.folder.path / SUPERSEDED / hashlib.sha256(content).hexdigest()[:12] / relative
    write_atomic(kept, content)
    if sha256 is None and _seems_untouched(file, new):
        return
    what = "was changed after Crackline wrote it" if sha256 else "may hold work of your own"
    summary.notes.append(f"{relative} {what}, and is kept as {kept}.")


def _seems_untouched(table: Path, new: Path) -> bool:
    """Earlier versions wrote the page right after the tables. A copied folder may mislead, so it is still kept."""
    page = table.with_name("report.html")
    if table.suffix != ".csv" or not page.exists() or table.stat().st_mtime_ns > page.stat().st_mtime_ns:
        return False
    headings = (file.read_bytes().removeprefix(BOM_UTF8).partition(b"\n")[0].strip() for file in (table, new))
    old_columns, columns = (set(heading.split(b",")) for heading in headings)
    return old_columns <= columns


def _retire(summary: Summary, dropped: dict[str, str]) -> None:
    """Files that are no longer made are moved and not deleted, since they may be the last copy of a photo."""
    folder = summary.folder.path
    kept = folder / SUPERSEDED / hashlib.sha256(repr(sorted(dropped.items())).encode()).hexdigest()[:12]
    inside = (relative for relative in dropped if (folder / relative).resolve().is_relative_to(folder.resolve()))
    moved = [relative for relative in inside if _sha256(folder / relative) == dropped[relative]]
    for relative in moved:
        with writing(folder / relative):
            (kept / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).replace(kept / relative)
    if moved:
        others = f" and {len(moved) - 1:,} more" * (len(moved) > 1)
        summary.notes.append(f"No longer exported, and moved to {kept}: {moved[0]}{others}.")

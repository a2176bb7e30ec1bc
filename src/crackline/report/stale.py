"""OUT-OF-DATE.txt, which names the tables and exports that the results have moved on from.

It is written before a change and taken back after it, so that it is true even if the process is killed in between.
"""

from collections.abc import Iterable

from filelock import BaseFileLock

from crackline.errors import WriteError
from crackline.io.atomic import write_atomic, writing
from crackline.report.ledger import read_ledger
from crackline.report.summary import Summary
from crackline.store.folder import SUMMARY_FILES, ResultFolder

STALE_FILE = "OUT-OF-DATE.txt"
_HEADING = "These may lack the latest edits or results. To write them again, run crackline export on this folder."
Stamp = tuple[int, int] | None


def editing(folder: ResultFolder) -> BaseFileLock:
    """No other process edits the folder, or takes its mark back, while this is held."""
    return folder.lock(".edits.lock")


def mark_all_stale(folder: ResultFolder) -> None:
    _mark(folder, {*SUMMARY_FILES, *(place for written in read_ledger(folder).values() for place in written.places)})


def last_marked(folder: ResultFolder) -> Stamp:
    """Differs after each change."""
    with editing(folder):
        return _stamp(folder)


def mark_still_stale(summary: Summary, marked: Stamp) -> Stamp:
    """`marked` is from before the summary was made. If an edit has come since, everything stays marked.

    Returns what to pass next time.
    """
    folder = summary.folder
    ledger = read_ledger(folder)
    stale = {place for each in ledger.values() if each.fingerprint != summary.fingerprint for place in each.places}
    try:
        with editing(folder):
            if _stamp(folder) == marked:
                _mark(folder, stale | (set(SUMMARY_FILES) - ledger.keys()))
                return _stamp(folder)
    except WriteError as fault:
        summary.faults.append(fault)
    return marked


def _stamp(folder: ResultFolder) -> Stamp:
    try:
        state = (folder.path / STALE_FILE).stat()
    except FileNotFoundError:
        return None
    return state.st_ino, state.st_mtime_ns


def _mark(folder: ResultFolder, names: Iterable[str]) -> None:
    file = folder.path / STALE_FILE
    if present := sorted(name for name in names if (folder.path / name).exists()):
        write_atomic(file, "\n".join([_HEADING, "", *present, ""]))
    else:
        with writing(file):
            file.unlink(missing_ok=True)

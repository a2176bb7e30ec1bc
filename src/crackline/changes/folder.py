"""A comparison's folder. `comparison.json` holds everything, and all that people open is made from it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from filelock import BaseFileLock

from crackline.changes.model import Comparison
from crackline.errors import UsageError
from crackline.io.atomic import HALF_WRITTEN, write_atomic
from crackline.results import Frozen
from crackline.store.folder import SUPERSEDED, ResultFolder
from crackline.store.versioned import read_cache, read_versioned

COMPARISON_FILE, PAGE_FILE = "comparison.json", "changes.html"
_LOCK, _LEDGER = ".compare.lock", ".written.json"


class _Written(Frozen):
    sha256: dict[str, str]


def is_comparison(folder: Path) -> bool:
    return (folder / COMPARISON_FILE).is_file()


def read_comparison(folder: Path) -> Comparison:
    if not is_comparison(folder):
        raise UsageError(f"{folder} is not a comparison: it has no {COMPARISON_FILE}")
    return read_versioned(folder / COMPARISON_FILE, Comparison)


def write_comparison(folder: Path, comparison: Comparison) -> None:
    write_atomic(folder / COMPARISON_FILE, comparison.model_dump_json(exclude_none=True))


def check_is_free(folder: Path, inputs: Iterable[Path]) -> None:
    """A folder that a stopped run left has its lock's file."""
    for other in inputs:
        if folder.resolve().is_relative_to(other.resolve()):
            raise UsageError(f"{folder} would change {other}, which is only read. Choose another --out")
    is_ours = is_comparison(folder) or (folder / _LEDGER).exists()
    if folder.is_file() or (folder.is_dir() and not is_ours and any(_is_content(each) for each in folder.iterdir())):
        raise UsageError(f"{folder} holds other files. Choose a new or an empty folder for --out")


def _is_content(file: Path) -> bool:
    return not (file.name.startswith(".") or HALF_WRITTEN.fullmatch(file.name))


def locked(folder: Path) -> BaseFileLock:
    if not (folder / _LEDGER).exists():
        write_atomic(folder / _LEDGER, _Written(sha256={}).model_dump_json())
    return ResultFolder(folder).lock(_LOCK)


def deliver(folder: Path, files: Iterable[tuple[str, bytes]]) -> list[str]:
    """Write them. One that the user has changed is first kept aside, and the notes say where."""
    written, notes = dict((read_cache(folder / _LEDGER, _Written) or _Written(sha256={})).sha256), []
    for name, content in files:
        if (file := folder / name).exists():
            if (old := file.read_bytes()) == content:
                continue
            if (digest := hashlib.sha256(old).hexdigest()) != written.get(name):
                write_atomic(kept := folder / SUPERSEDED / digest[:12] / name, old)
                notes.append(f"{name} was changed after Crackline wrote it, and is kept as {kept}.")
        write_atomic(file, content)
        written[name] = hashlib.sha256(content).hexdigest()
        write_atomic(folder / _LEDGER, _Written(sha256=written).model_dump_json())
    return notes

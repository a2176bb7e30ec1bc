"""A result folder belongs to one set of inputs. Nothing in it is written over by another's, or by accident."""

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from crackline.errors import CracklineError, UsageError, WriteError
from crackline.io.atomic import write_fault, writing
from crackline.io.folders import INDEX_FILE
from crackline.notices import Superseded
from crackline.report.stale import mark_all_stale
from crackline.store.folder import AREAS_FILE, PARTS, SUMMARY_FILES, SUPERSEDED, Index, ResultFolder

BEGUN = "begun"
"""Marks the folder of work that a mosaic's tiles belong to."""
_FILE_PARTS = [kind for kind in PARTS if kind != "views"]
_VIEW = re.compile(r"\d+/\d+_\d+\.jpg|preview\.jpg|landmarks\.npz|[a-z-]+\.js(on)?")


def check_apart(folder: ResultFolder, read_paths: Iterable[Path]) -> None:
    """Refuse to write where the inspection reads."""
    out = folder.path.resolve()
    if out.exists() and not out.is_dir():
        raise UsageError(f"{folder.path} is a file. The results need a folder")
    written = [out / Path(pattern).parts[0] for pattern in PARTS.values()] + [out / name for name in SUMMARY_FILES]
    for path in read_paths:
        if path.resolve() == out or any(path.resolve().is_relative_to(place) for place in written):
            raise UsageError(
                f"{path} is read by this inspection, and results would be written into it. Choose another --out"
            )


@contextmanager
def locked(folder: ResultFolder) -> Iterator[None]:
    """The system drops the lock when its process dies, so a killed run never blocks the next."""
    try:
        with writing(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
        lock = folder.lock(".lock").acquire(blocking=False)
    except Timeout as error:
        raise UsageError(f"{folder.path} is in use by another run") from error
    except OSError as error:
        raise UsageError(f"{folder.path}: cannot be written: {error.strerror}") from error
    try:
        with lock:
            yield
    except OSError as error:
        fault = error if isinstance(error, WriteError) else write_fault(Path(error.filename or folder.path), error)
        raise CracklineError(f"{fault}. What was finished is kept: run the command again") from error


def claim(folder: ResultFolder, index: Index) -> None:
    """Make the folder this inspection's, or raise UsageError and leave it as it was."""
    earlier = folder.read_index() if (folder.path / INDEX_FILE).exists() else None
    known = {entry.source for entry in earlier.inputs} if earlier else set()
    wanted = [] if earlier else [folder.path / name for name in SUMMARY_FILES]
    for source in (entry.source for entry in index.inputs if entry.source not in known):
        wanted += filter(os.path.lexists, (folder.part(kind, source) for kind in _FILE_PARTS))
        wanted += _views(folder, source)
    if theirs := next(filter(os.path.lexists, wanted), None):
        raise UsageError(f"{theirs} is not Crackline's, and would be written over. Choose another --out")
    if earlier:
        _check_same_inputs(folder, earlier, index)
        index = _with_walls_of(earlier, index)
        current = {entry.source: entry.sha256 for entry in index.inputs}
        gone = [entry.source for entry in earlier.inputs if entry.files and current.get(entry.source) != entry.sha256]
        for wall in (entry for entry in earlier.inputs if entry.photos and current.get(entry.source) != entry.sha256):
            if set(wall.photos).isdisjoint(gone):
                clear(folder, wall.source)
            else:
                set_aside(folder, wall.source, None)
        if kept := [source for source in gone if set_aside(folder, source, current.get(source))]:
            notice = Superseded(example=kept[0], others=len(kept) - 1)
            index = index.model_copy(update={"notices": (*index.notices, notice)})
    mark_all_stale(folder)  # in case the run is killed before it writes its tables
    folder.write_index(index)


def _with_walls_of(earlier: Index, index: Index) -> Index:
    """Until the walls have been worked out again, those stand whose photos are as they were."""
    now = {entry.source: entry for entry in index.inputs}

    unchanged = {(entry.source, entry.sha256, entry.recipe) for entry in index.inputs}
    same = {e.source: e for e in earlier.inputs if (e.source, e.sha256, e.recipe) in unchanged}
    walls = {e.source: e for e in earlier.inputs if e.photos and e.source not in now and same.keys() >= set(e.photos)}
    is_whole = len(same) + len(walls) == len(earlier.inputs) and len(same) == len(now)
    for entry in same.values():
        if is_whole or entry.wall in walls:
            now[entry.source] = entry.model_copy(update={"files": now[entry.source].files})
    inputs = tuple(entry for _, entry in sorted((now | walls).items()))
    return index.model_copy(update={"inputs": inputs, "matched": earlier.matched * is_whole})


def _check_same_inputs(folder: ResultFolder, earlier: Index, index: Index) -> None:
    """Inputs are known by content, so a moved folder is the same one, and a memory card filled again is not."""
    begun = [
        entry.sha256
        for entry in (entry for entry in earlier.inputs if entry.files)
        if any(map(Path.exists, (folder.part("mask", entry.source), folder.part("mask_tiff", entry.source))))
        or (earlier.roots != index.roots and folder.work(entry.source).exists())
    ]
    gone = sum((Counter(begun) - Counter(entry.sha256 for entry in index.inputs)).values())
    if gone > (len(begun) / 2 if earlier.roots == index.roots else 0):
        raise UsageError(
            f"{folder.path} holds the results of other inputs: {gone} of its {len(begun)} are not among these, "
            "or have changed. Choose another --out"
        )


def set_aside(folder: ResultFolder, source: str, sha256: str | None) -> bool:
    """Move a source's result, which can no longer be made again, into `superseded`. False if there was none.

    `sha256` is its content now: empty if it cannot be read, None if it is gone. A mosaic's finished windows stay for as
    long as they may be of use, so that a mistyped option or an unplugged drive does not cost hours.
    """
    record = folder.read_record(source)
    is_kept = record is not None and record.result.status != "failed"
    if record and is_kept:
        kept = ResultFolder(folder.path / SUPERSEDED / f"{record.sha256[:12]}-{record.recipe[:6]}")
        for kind in reversed(_FILE_PARTS):  # the record goes last, so that the next run can finish a broken move
            if folder.part(kind, source).exists():
                kept.part(kind, source).parent.mkdir(parents=True, exist_ok=True)
                folder.part(kind, source).replace(kept.part(kind, source))
    if sha256 is None or not any(folder.work(source).glob(f"{sha256[:16]}*/{BEGUN}")):
        clear(folder, source)
    else:
        _delete_parts(folder, source)
    return is_kept


def keep_tables(folder: ResultFolder) -> Path | None:
    """Copy the CSV files, if there are any, into `superseded`. Returns where."""
    files = [folder.path / name for name in (*SUMMARY_FILES, AREAS_FILE) if name.endswith(".csv")]
    tables = {file.name: file.read_bytes() for file in files if file.exists()}
    kept = ResultFolder(folder.path / SUPERSEDED / hashlib.sha256(b"".join(tables.values())).hexdigest()[:12])
    kept.write(tables)
    return kept.path if tables else None


def _delete_parts(folder: ResultFolder, source: str) -> None:
    for kind in _FILE_PARTS:  # the record goes first, so that what is left is never taken for a whole result
        folder.part(kind, source).unlink(missing_ok=True)


def clear(folder: ResultFolder, source: str, but: Path | None = None) -> None:
    """Delete what was stored for a source, `but` one folder of work, and nothing that a user has put beside it."""
    _delete_parts(folder, source)
    drop_work(folder, source, but)
    views = _views(folder, source)
    for file in views:
        file.unlink()
    for emptied in sorted({file.parent for file in views}, reverse=True):
        with suppress(OSError):
            emptied.rmdir()


def drop_work(folder: ResultFolder, source: str, but: Path | None = None) -> None:
    for work in [work for work in folder.work(source).glob("*/") if work != but]:
        (work / BEGUN).unlink(missing_ok=True)
        shutil.rmtree(work)
    with suppress(OSError):
        folder.work(source).rmdir()


def _views(folder: ResultFolder, source: str) -> list[Path]:
    views = folder.part("views", source)
    files = (Path(parent, name) for parent, _, names in os.walk(views) for name in names)
    return [file for file in files if _VIEW.fullmatch(file.relative_to(views).as_posix())]

"""Writes that leave either the old file or the whole new one, and that say in words why they failed."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from crackline.errors import WriteError

HALF_WRITTEN = re.compile(r"\.[0-9a-f]{32}\.partial")
"""The name of what a killed write leaves. Any process may delete such a file at any time."""
_READ_ONLY = "the folder is read-only. Work on a copy, or allow writing"
_IN_USE = "it is open in another program, such as Excel, or is read-only. Close it"
_CAUSES: dict[int | None, str] = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk is full",
    errno.EROFS: _READ_ONLY,
    errno.EBUSY: _IN_USE,
    errno.EISDIR: "a folder has its name",
}


def write_fault(path: Path, error: OSError) -> WriteError:
    cause = _CAUSES.get(error.errno, error.strerror or str(error))
    if isinstance(error, WriteError):
        cause = str(error.strerror)
    elif isinstance(error, PermissionError):
        # Windows refuses to replace or delete an open file, and gives the same error as for a read-only folder.
        is_about_folder = HALF_WRITTEN.fullmatch(Path(error.filename or "").name) and not error.filename2
        is_in_use = not is_about_folder and os.access(path.parent, os.W_OK) and path.is_file()
        cause = _IN_USE if is_in_use else _READ_ONLY
    return WriteError(error.errno, cause, str(path))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError in the block into a WriteError about `path`."""
    try:
        yield
    except OSError as error:
        raise write_fault(path, error) from error


def write_atomic(path: Path, content: bytes | str) -> None:
    """Raises WriteError."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            try:
                partial.replace(path)
            except FileNotFoundError:
                if partial.exists():
                    raise
                write_atomic(path, content)  # another command took it for a leftover
    finally:
        with suppress(OSError):  # it must not hide the cause
            partial.unlink()

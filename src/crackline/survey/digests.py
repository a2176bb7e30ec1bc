"""Inputs' SHA-256, remembered so that resuming does not read a whole survey again."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crackline.errors import InputError
from crackline.io.atomic import write_atomic
from crackline.io.inputs import Input, content_digest
from crackline.store.folder import WORK, ResultFolder
from crackline.tiling import in_parallel

SETTLED_NS = 3 * 10**9
"""A file this young could change again within one tick of a coarse file system's clock."""
_BATCH = 1000


def stamp(files: Sequence[Path]) -> str:
    """Changes whenever the files do: on POSIX, no program can set the change time back. Empty if one is missing."""
    try:
        states = [file.stat() for file in files]
    except OSError:
        return ""
    return " ".join(f"{state.st_ino}:{state.st_size}:{state.st_mtime_ns}:{state.st_ctime_ns}" for state in states)


class Digests:
    def __init__(self, folder: ResultFolder, inputs: Sequence[Input]) -> None:
        self._file = folder.path / WORK / "digests.json"
        self._earlier: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._earlier = dict(json.loads(self._file.read_bytes()))
        self._trusted: dict[str, str] = {}
        self.stamps: dict[str, str] = {}
        self.sha256: dict[str, str] = {}
        """By source. Empty for an input that cannot be read."""
        for start in range(0, len(inputs), _BATCH):
            in_parallel(self._read, inputs[start : start + _BATCH])

    def _read(self, item: Input) -> None:
        before = self.stamps[item.source] = stamp(item.files)
        key, self.sha256[item.source] = f"{item.source} {before}", ""
        with suppress(InputError, OSError):
            is_settled = all(time.time_ns() - file.stat().st_ctime_ns > SETTLED_NS for file in item.files)
            self.sha256[item.source] = self._earlier.get(key) or content_digest(*item.files)
            if is_settled and os.name == "posix" and stamp(item.files) == before:
                self._trusted[key] = self.sha256[item.source]

    def remember(self) -> None:
        if self._trusted != self._earlier:
            write_atomic(self._file, json.dumps(self._trusted, sort_keys=True))

"""DIR/edits/: one log for each input, named after its content and its source."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from crackline.edits.model import EditLog
from crackline.io.atomic import write_atomic
from crackline.store.folder import Entry, ResultFolder
from crackline.store.versioned import read_versioned


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _name(entry: Entry) -> str:
    # Two copies of one photo have a log each, so that one of them can be left out of the totals.
    return f"{_digest(entry.sha256)}-{_digest(entry.source)}.json"


class EditStore:
    """A log follows its photo through a rename. It is never applied to other content under the same name."""

    def __init__(self, folder: ResultFolder, entries: Sequence[Entry]) -> None:
        self._folder, self._results = folder.path / "edits", folder
        stored = {file.name for file in self._folder.glob("[!.]*-*.json")}
        unclaimed: dict[str, list[str]] = defaultdict(list)
        for name in sorted(stored - {_name(entry) for entry in entries}):
            unclaimed[name.partition("-")[0]].append(name)
        self._names = {}
        self._sources: dict[str, list[str]] = defaultdict(list)
        for entry in entries:
            self._sources[entry.sha256].append(entry.source)
            free = [] if _name(entry) in stored else unclaimed.get(_digest(entry.sha256), [])
            # The log of a deleted copy, which may well exclude the whole picture, must not pass to the original.
            renamed = next((name for name in free if entry.source not in self._stored(name).copies), None)
            if renamed:
                free.remove(renamed)
            self._names[entry.source] = renamed or _name(entry)
        self._orphans = [name for names in unclaimed.values() for name in names]

    def file(self, entry: Entry) -> Path:
        return self._folder / self._names[entry.source]

    def read(self, entry: Entry) -> EditLog:
        """Raises UsageError for a damaged log: going on without it would silently undo a review."""
        if self.file(entry).exists():
            return self._stored(self._names[entry.source])
        return EditLog(source=entry.source, sha256=entry.sha256)

    def write(self, entry: Entry, log: EditLog) -> None:
        copies = tuple(source for source in self._sources[entry.sha256] if source != entry.source)
        photos = log.photos or (self._results.own_result(entry).photos if entry.photos else ())
        named = log.model_copy(update={"source": entry.source, "copies": copies, "photos": photos})
        write_atomic(self.file(entry), named.model_dump_json())

    def orphans(self) -> list[EditLog]:
        """The logs of files that have changed, or are no longer among the inputs, with what was made on them."""
        logs = (log for _, log in self.unclaimed() if not any(photo.sha256 in self._sources for photo in log.photos))
        own = (log.model_copy(update={"edits": tuple(edit for edit in log.edits if not edit.origin)}) for log in logs)
        return [log for log in own if log.edits]

    def unclaimed(self) -> list[tuple[Path, EditLog]]:
        return [(self._folder / name, self._stored(name)) for name in self._orphans]

    def _stored(self, name: str) -> EditLog:
        return read_versioned(self._folder / name, EditLog)

"""A result folder as people see it: the machine's results, with the edits applied and graded."""

import hashlib
from collections.abc import Container, Iterator
from weakref import WeakValueDictionary

from crackline.edits.model import Rescale
from crackline.edits.replay import replay
from crackline.edits.scales import photo_scales
from crackline.edits.store import EditStore
from crackline.grade.assess import assess
from crackline.grade.assessed import AssessedInput
from crackline.grade.choices import ReportSettings
from crackline.io.atomic import write_atomic
from crackline.options import ReportOptions
from crackline.results import InputResult, ScaleRecord
from crackline.store import format_1
from crackline.store.folder import Entry, ResultFolder
from crackline.store.versioned import Versioned, read_versioned

SETTINGS_FILE = "report-settings.json"
_NOT_FOR_GRADING = {"rates", "title", "client", "inspector", "date", "date_text"}
_IN_USE = WeakValueDictionary[bytes, InputResult]()


class _StoredSettings(Versioned):
    settings: ReportSettings


def settings_of(folder: ResultFolder, choices: ReportOptions | None = None) -> ReportSettings:
    """Those that the folder remembers, with any new choices, which it remembers from now on."""
    file = folder.path / SETTINGS_FILE
    stored = read_versioned(file, _StoredSettings, format_1.settings).settings if file.exists() else ReportSettings()
    settings = stored.updated(choices) if choices else stored
    if settings != stored:
        write_atomic(file, _StoredSettings(settings=settings).model_dump_json(indent=1))
    return settings


class OpenedFolder:
    """Raises UsageError, having changed nothing, if any part of the folder is damaged or of a newer version."""

    def __init__(self, folder: ResultFolder, choices: ReportOptions | None = None) -> None:
        self.folder = folder
        self.index = folder.read_index()
        self.edits = EditStore(folder, self.index.inputs)
        self.orphans = self.edits.orphans()
        for entry in self.index.inputs:
            self.edits.read(entry)
        self.entries = {entry.source: entry for entry in self.index.inputs}
        self.settings = settings_of(folder, choices)
        self._grading = self.settings.model_dump_json(exclude=_NOT_FOR_GRADING)
        self._rescaled: dict[str, tuple[bytes, dict[str, ScaleRecord | None]]] = {}

    def fingerprint(self, entry: Entry) -> str:
        """Changes whenever the input's result would."""
        entry = self._with_wall_scale(entry)
        digest = hashlib.sha256(f"{self._grading}{entry.model_dump_json(exclude={'files'})}".encode())
        for file in (self.folder.part("record", entry.source), self.edits.file(entry)):
            digest.update(file.read_bytes() if file.exists() else b"none")
        return digest.hexdigest()

    def stored(self, entry: Entry) -> InputResult:
        """The machine's result. While anyone holds it, as the review does, it is not read a second time."""
        entry = self._with_wall_scale(entry)
        digest, file = hashlib.sha256(entry.model_dump_json().encode()), self.folder.part("record", entry.source)
        digest.update(file.read_bytes() if file.is_file() else b"none")
        result = _IN_USE[digest.digest()] = _IN_USE.get(digest.digest()) or self.folder.result(entry)
        return result

    def _with_wall_scale(self, entry: Entry) -> Entry:
        """A photo's scale is its wall's, also where that was set in review."""
        if not (entry.wall and (file := self.edits.file(wall := self.entries[entry.wall])).exists()):
            return entry
        stored = hashlib.sha256(file.read_bytes()).digest()
        if self._rescaled.get(wall.source, (b"",))[0] != stored:
            edits = [edit for edit in self.edits.read(wall).edits if isinstance(edit, Rescale)]
            self._rescaled[wall.source] = stored, photo_scales(self.stored(wall), edits) if edits else {}
        return entry.model_copy(update={"scale": self._rescaled[wall.source][1].get(entry.sha256, entry.scale)})

    def result(self, entry: Entry) -> AssessedInput:
        """With its edits. A photo's have passed to its wall."""
        edits = () if entry.wall else self.edits.read(entry).edits
        return assess(replay(self.stored(entry), edits, self.settings.units), self.settings)

    def results(self, sources: Container[str] | None = None) -> Iterator[AssessedInput]:
        """One at a time, so that a large survey is never held in memory."""
        return (self.result(entry) for entry in self.index.inputs if sources is None or entry.source in sources)

"""Where things lie in a result folder, and reading and writing its index and records."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from filelock import BaseFileLock, FileLock
from pydantic import AfterValidator
from pydantic_core import to_json

from crackline.errors import CracklineError, InputError, UsageError
from crackline.io.atomic import HALF_WRITTEN, write_atomic, writing
from crackline.io.folders import INDEX_FILE
from crackline.io.inputs import content_digest
from crackline.io.names import portable
from crackline.notices import NoClock, NoLining, NoScale, Notices
from crackline.results import Frozen, InputResult, ScaleRecord
from crackline.store import format_1
from crackline.store.versioned import DamagedError, Versioned, read_versioned

SUMMARY_FILES = ("cracks.csv", "inputs.csv", "quantities.csv", "left-out.csv", "report.html")
AREAS_FILE = "areas.csv"
"""It is there only if areas were looked for, or drawn."""
WORK = ".work"
SUPERSEDED = "superseded"
PARTS = {
    "record": "records/{}.json",
    "mask": "masks/{}.png",
    "mask_tiff": "masks/{}.tif",
    "areas": "areas/{}.png",
    "areas_tiff": "areas/{}.tif",
    "overlay": "overlays/{}.jpg",
    "picture": "pictures/{}.png",
    "video": "videos/{}.mp4",
    "views": "views/{}",
}
"""What may be stored for a source. `picture` is there only where no input file holds it, as for a stitched wall.
`mask_tiff` and `areas_tiff` are a mosaic's. `views` is a folder of what the report shows."""

Files = Mapping[str, bytes]
"""Contents by path below a result folder, in the order in which they must be written."""


def part_name(kind: str, source: str) -> str:
    return PARTS[kind].format(portable(source))


def _stays_inside(source: str) -> str:
    if PurePosixPath(source).is_absolute() or Path(source).anchor or ".." in Path(source).parts:
        raise ValueError("a source must be a path below the folder")
    return source


class Entry(Frozen):
    source: Annotated[str, AfterValidator(_stays_inside)]
    files: tuple[str, ...]
    """The input, relative to the result folder where that is possible."""
    sha256: str
    """Empty if it could not be read."""
    recipe: str = ""
    """As in `Record`. A record with another is left over from other settings."""
    photos: tuple[str, ...] = ()
    """The sources that a wall is made of. It has no `files`, and its `sha256` is of these and their places."""
    wall: str = ""
    scale: ScaleRecord | None = None
    """What its wall makes of a photo's scale."""
    overlaps: tuple[str, ...] = ()
    notices: Notices = ()
    """What only the other inputs show. These four are added to its result, so that its record stands alone."""


class Index(Versioned):
    crackline_version: str
    roots: tuple[str, ...]
    """The files and folders that were given."""
    finder: str
    model: str = ""
    """The segmenter's name and terms, if one was used."""
    area_finder: str = ""
    settings: dict[str, Any]
    notices: Notices = ()
    parts: dict[str, str] = PARTS
    inputs: tuple[Entry, ...]
    """With the walls among them."""
    matched: str = ""
    """A digest of the inputs among which overlaps have been looked for."""


class Record(Versioned):
    """Written last of an input's parts, so that its presence means that they are all there."""

    sha256: str
    recipe: str
    """A digest of everything besides the input that the result depends on."""
    parts: tuple[str, ...] = ()
    """The kinds that were stored with it. If one has since been deleted, the input is inspected again."""
    result: InputResult

    @property
    def files(self) -> Files:
        stored = {"format_version": self.format_version, **self.model_dump(exclude_defaults=True)}
        return {part_name("record", self.result.source): to_json(stored)}


@dataclass(frozen=True)
class ResultFolder:
    path: Path

    def part(self, kind: str, source: str) -> Path:
        path, as_named = self.path / part_name(kind, source), self.path / PARTS[kind].format(source)
        is_format_1 = path != as_named and not path.exists() and (as_named.is_file() or as_named.is_dir())
        return as_named if is_format_1 else path

    def work(self, source: str) -> Path:
        """Where a mosaic's finished windows wait for the rest."""
        return self.path / WORK / hashlib.sha256(source.encode()).hexdigest()[:16]

    def write(self, files: Files) -> None:
        for name, content in files.items():
            write_atomic(self.path / name, content)

    def lock(self, name: str) -> BaseFileLock:
        """Raises WriteError in a read-only folder, where on Windows the lock would be waited for without end."""
        with writing(self.path):
            if not os.access(self.path / name, os.W_OK):
                (self.path / name).open("ab").close()
        return FileLock(self.path / name)

    def sweep(self) -> None:
        """Delete the half-written files of a command that was killed."""
        places = {Path(pattern).parts[0] for pattern in PARTS.values()} | {WORK, SUPERSEDED, "edits", "labels"}
        for parent, folders, names in os.walk(self.path):
            if Path(parent) == self.path:
                folders[:] = places.intersection(folders)
            for name in filter(HALF_WRITTEN.fullmatch, names):
                with suppress(OSError):  # on Windows, one that is still being written
                    Path(parent, name).unlink()

    def mask_png(self, source: str) -> bytes:
        if not self.part("mask", source).exists() and (tiff := self.part("mask_tiff", source)).exists():
            raise CracklineError(f"the mask is too large for an array. Read {tiff} in windows")
        return self.part("mask", source).read_bytes()

    def original_file(self, entry: Entry) -> Path:
        """The file whose pixels a result refers to. Raises InputError if it has moved or changed since."""
        if (made := self.part("picture", entry.source)).exists():
            return made
        if entry.photos:
            raise InputError(entry.source, "a wall is in no one file: its pixels are in its photos")
        if (file := self.path.resolve() / entry.files[0]).is_file() and content_digest(file) == entry.sha256:
            return file
        raise InputError(entry.source, "it has moved or changed since it was inspected. Run crackline inspect again")

    def read_index(self) -> Index:
        try:
            return read_versioned(self.path / INDEX_FILE, Index, format_1.index)
        except OSError as error:
            raise UsageError(f"{self.path} is not a result folder: {INDEX_FILE}: {error.strerror}") from error

    def write_index(self, index: Index) -> None:
        write_atomic(self.path / INDEX_FILE, json.dumps(index.model_dump(mode="json"), indent=1) + "\n")

    def read_record(self, source: str) -> Record | None:
        """None if it is missing or damaged: either way, the input has yet to be inspected."""
        try:
            return read_versioned(self.part("record", source), Record, format_1.record)
        except (OSError, DamagedError):
            return None

    def write_record(self, record: Record) -> None:
        self.write(record.files)

    def result(self, entry: Entry) -> InputResult:
        """As it stands among the other inputs: a photo leaves its cracks to its wall."""
        result = self.own_result(entry)
        notices = (*result.notices, *entry.notices)
        if not entry.wall:
            return result.model_copy(update={"overlaps": entry.overlaps, "notices": notices})
        notices = tuple(notice for notice in notices if not isinstance(notice, NoScale | NoLining | NoClock))
        changes = {"wall": entry.wall, "scale": entry.scale, "notices": notices, "lining": None}
        capture = result.capture and result.capture.at_scale(entry.scale.mm_per_px if entry.scale else None)
        return result.model_copy(update={"cracks": (), "candidates": (), "areas": (), "capture": capture, **changes})

    def own_result(self, entry: Entry) -> InputResult:
        record = self.read_record(entry.source)
        if record and record.sha256 == entry.sha256 and entry.recipe in ("", record.recipe):
            return record.result
        return InputResult.failure(entry.source, "not inspected yet. Run the command again")

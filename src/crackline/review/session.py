"""What the review page can ask for and do. It knows nothing of HTTP."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from crackline.edits import model
from crackline.edits.drawing import Canvas
from crackline.edits.replay import Replay
from crackline.errors import UsageError
from crackline.grade.assess import assess
from crackline.grade.assessed import AssessedInput
from crackline.io import pyramid
from crackline.io.folders import INDEX_FILE
from crackline.io.photos import Photo, read_photo
from crackline.options import ReportOptions
from crackline.report import pictures
from crackline.report.opened import SETTINGS_FILE, OpenedFolder
from crackline.report.refresh import write_summaries
from crackline.report.stale import editing, mark_all_stale
from crackline.report.view import candidates, view
from crackline.review import across
from crackline.review.edits import edits_for
from crackline.review.request import Request
from crackline.store.folder import Entry, ResultFolder

__all__ = ["Request", "Session", "StaleError"]


class StaleError(UsageError):
    """The page acts on a state that is no longer there."""


class Session:
    def __init__(self, folder: ResultFolder, choices: ReportOptions | None, on_edit: Callable[[], None]) -> None:
        self.folder, self._on_edit = folder, on_edit
        self.summary = write_summaries(folder, choices)
        if not self.summary.inspected:
            raise UsageError(f"{folder.path} holds no inspected input to review")
        folder.sweep()
        self._opened, self._changed_at = self.summary.opened, list[int]()
        self._replay: Replay | None = None
        """Of the picture that was last shown, so that an edit is as quick after a hundred others as after none."""
        self._last: tuple[object, AssessedInput] | None = None
        self._replaying = threading.Lock()
        self._decoding = threading.Lock()
        self._decoded = lru_cache(2)(lambda entry: read_photo(folder.original_file(entry)))

    def inputs(self) -> list[dict[str, Any]]:
        columns = ("source", "status", "message", "cracks", "checked", "edits", "unmatched_edits", "element")
        return [
            {column: digest.row[column] for column in columns} | {"areas": digest.totals.kind_areas.total()}
            for digest in self.summary.inputs
            if not digest.row["wall"]
        ]

    def state(self, source: str) -> dict[str, Any]:
        opened, entry = self._editable(source)
        revision, log = opened.fingerprint(entry), opened.edits.read(entry)
        return {"revision": revision} | self._shown(opened, self._result(opened, entry, log), log)

    def _result(self, opened: OpenedFolder, entry: Entry, log: model.EditLog) -> AssessedInput:
        stored, units = opened.stored(entry), opened.settings.units
        with self._replaying:
            if not (self._replay and self._replay.result is stored and self._replay.units == units):
                self._replay = Replay(stored, units)
            made_of = self._replay, log.edits, opened.settings
            if not self._last or self._last[0] != made_of:
                self._last = made_of, assess(self._replay.of(log.edits), opened.settings)
            return self._last[1]

    def _shown(self, opened: OpenedFolder, result: AssessedInput, log: model.EditLog) -> dict[str, Any]:
        source = result.source
        if result.status == "failed":
            raise UsageError(f"{source}: {result.message}")
        shown = view(self.folder, result, opened.settings.classes, result.under_minimum)
        shown["candidates"] = candidates(result)
        for picture in (shown, *shown.get("photos", ())):
            picture["tiles"] = None  # any tile can be cut on request
        return {
            "view": shown,
            "edits": [edit.model_dump(exclude={"lines_px"}) for edit in result.edits],
            "can_redo": bool(log.undone),
            "overlaps": [other for other in self.summary.overlapping.get(source, []) if other != source],
            "scale": result.scale and result.scale.model_dump(include={"source", "mm_per_px"}),
            "warnings": result.warnings,
            "minimum": opened.settings.model_dump(include={"min_length_mm", "min_width_mm"}),
            **result.model_dump(include={"checked", "note", "element", "threshold", "reference_threshold"}),
        }

    def act(self, request: Request) -> dict[str, Any]:
        """The edit is on the disk before this returns, and gets there only once it has replayed."""
        with editing(self.folder):
            opened, entry = self._as_last_seen(request)
            if request.action == "minimum":
                least: ReportOptions = {"min_length_mm": request.min_length_mm, "min_width_mm": request.min_width_mm}
                mark_all_stale(self.folder)
                opened, logs = OpenedFolder(self.folder, least), list[tuple[Entry, model.EditLog]]()
            elif request.action in ("undo", "redo"):
                logs = list(across.stepped(opened, entry, request.action))
            else:
                batch = across.new_batch(is_across=bool(request.others))
                logs = [self._edited(*self._as_last_seen(each), each, batch) for each in request.others]
                logs.append(self._edited(opened, entry, request, batch))
            log = logs[-1][1] if logs else opened.edits.read(entry)
            shown = self._shown(opened, self._result(opened, entry, log), log)
            mark_all_stale(self.folder)
            for each in reversed(logs):  # the open picture first: if the disk fills, its Undo takes all back
                opened.edits.write(*each)
            revision = opened.fingerprint(entry)
        self._on_edit()
        return {"revision": revision} | shown

    def _as_last_seen(self, request: Request) -> tuple[OpenedFolder, Entry]:
        opened, entry = self._editable(request.source)
        if request.revision != opened.fingerprint(entry):
            raise StaleError(f"{entry.source} was changed in another window, or inspected again. Nothing was done")
        return opened, entry

    def _edited(self, opened: OpenedFolder, entry: Entry, request: Request, batch: str) -> tuple[Entry, model.EditLog]:
        """With its new edits, which have replayed."""
        log, tone = opened.edits.read(entry), opened.index.settings.get("tone", "camera")
        result = self._result(opened, entry, log)
        made = edits_for(request, Canvas(self.folder, entry, result, tone, self._photo), batch)
        photos = log.photos or result.photos  # or the store would read a wall's whole record for them
        log = log.model_copy(update={"edits": (*log.edits, *made), "undone": (), "photos": photos})
        outcomes = self._result(opened, entry, log).edits[len(log.edits) - len(made) :]
        if refused := [edit for edit in outcomes if not edit.applied]:
            raise UsageError(f"This cannot be applied: {refused[0].description}")
        return entry, log

    def tile(self, source: str, tile: pictures.Tile) -> bytes:
        """One of a photo's tiles that the folder does not keep, since no crack was found in it."""
        photo = self._photo(self._find(source)[1])
        if any(index * pyramid.TILE_PX >= side for index, side in zip(tile, photo.size, strict=True)):
            raise UsageError(f"{source} has no such tile")
        return pictures.tile_jpeg(photo.rgb, tile)

    def _editable(self, source: str) -> tuple[OpenedFolder, Entry]:
        opened, entry = self._find(source)
        if entry.wall:
            raise UsageError(f"{source} is part of {entry.wall}, and is reviewed there. Load the page again")
        return opened, entry

    def _find(self, source: str) -> tuple[OpenedFolder, Entry]:
        files = (self.folder.path / name for name in (INDEX_FILE, SETTINGS_FILE))
        changed_at = [file.stat().st_mtime_ns for file in files if file.exists()]
        if changed_at != self._changed_at:  # another command may run while the page is open
            self._opened, self._changed_at = OpenedFolder(self.folder), changed_at
        opened = self._opened
        if entry := opened.entries.get(source):
            return opened, entry
        raise UsageError(f"there is no input named {source!r}")

    def _photo(self, entry: Entry) -> Photo:
        with self._decoding:  # a page asks for many tiles at once
            return self._decoded(entry)

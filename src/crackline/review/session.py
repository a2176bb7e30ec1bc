"""What the review page can ask for and do. It knows nothing of HTTP."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np
from pydantic import Field, TypeAdapter

from crackline.edits import model
from crackline.edits.areas import patch_of
from crackline.edits.drawing import Canvas
from crackline.edits.matching import anchor
from crackline.edits.snap import MAX_STRAY_PX
from crackline.errors import UsageError
from crackline.geometry import polyline_length
from crackline.grade.assessed import AssessedInput
from crackline.io import pyramid
from crackline.io.folders import INDEX_FILE
from crackline.io.photos import Photo, read_photo
from crackline.options import ReportOptions
from crackline.report import pictures, write_summaries
from crackline.report.opened import SETTINGS_FILE, OpenedFolder
from crackline.report.stale import editing, mark_all_stale
from crackline.report.view import candidates, view
from crackline.results import Frozen, Point
from crackline.review import areas
from crackline.store.folder import Entry, ResultFolder

_SQUARE_ON_DEG = 15
_SHORTEST_LINE_PX, _LONGEST_LINE_PX = 10, 12_000
_EDIT: TypeAdapter[model.Edit] = TypeAdapter(model.Edit)


class Request(Frozen):
    """One action on one input, with the fields that it needs."""

    source: str
    revision: str
    """As the page last saw it. Crack numbers mean nothing once another page or run has changed the input."""
    action: Literal[
        "accept",
        "reject",
        "add",
        "dismiss",
        "draw",
        "exclude",
        "scale",
        "gauge",
        "note",
        "threshold",
        "check",
        "undo",
        "redo",
        model.AreaAction,
    ]
    crack_id: int | None = None
    candidate_id: int | None = None
    area_id: int | None = None
    kind: str | None = None
    """Of an area that is drawn, cut from or relabelled."""
    points_px: tuple[Point, ...] | None = Field(None, max_length=model.MAX_POINTS)
    reach_px: float = Field(8, ge=1, le=MAX_STRAY_PX)
    distance_mm: float | None = None
    width_mm: float | None = None
    text: str | None = None
    threshold: float | None = None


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
        self._decoding = threading.Lock()
        self._decoded = lru_cache(2)(lambda entry: read_photo(folder.original_file(entry)))

    def inputs(self) -> list[dict[str, Any]]:
        columns = ("source", "status", "message", "cracks", "checked", "edits", "unmatched_edits")
        return [
            {column: digest.row[column] for column in columns} | {"areas": digest.totals.kind_areas.total()}
            for digest in self.summary.inputs
            if not digest.row["wall"]
        ]

    def state(self, source: str) -> dict[str, Any]:
        opened, entry = self._editable(source)
        return {"revision": opened.fingerprint(entry)} | self._shown(opened, entry, opened.edits.read(entry))

    def _shown(self, opened: OpenedFolder, entry: Entry, log: model.EditLog) -> dict[str, Any]:
        self._open_result = opened.stored(entry)  # held, so that the next edit and the tables need not read it
        source, result = entry.source, opened.result(entry, log)
        if result.status == "failed":
            raise UsageError(f"{source}: {result.message}")
        shown = view(self.folder, result, opened.settings.classes) | {"candidates": candidates(result)}
        for picture in (shown, *shown.get("photos", ())):
            picture["tiles"] = None  # any tile can be cut on request
        return {
            "view": shown,
            "edits": [edit.model_dump(exclude={"lines_px"}) for edit in result.edits],
            "can_redo": bool(log.undone),
            "overlaps": [other for other in self.summary.overlapping.get(source, []) if other != source],
            "scale": result.scale and result.scale.model_dump(include={"source", "mm_per_px"}),
            "warnings": result.warnings,
            **result.model_dump(include={"checked", "note", "threshold", "reference_threshold"}),
        }

    def act(self, request: Request) -> dict[str, Any]:
        """The edit is on the disk before this returns, and gets there only once it has replayed."""
        with editing(self.folder):
            opened, entry = self._editable(request.source)
            if request.revision != opened.fingerprint(entry):
                raise StaleError("This picture was changed in another window, or inspected again. Nothing was done")
            log = opened.edits.read(entry)
            if request.action == "undo":
                edits, undone = log.edits[:-1], log.undone + log.edits[-1:]
            elif request.action == "redo":
                edits, undone = log.edits + log.undone[-1:], log.undone[:-1]
            else:
                edits, undone = (*log.edits, self._edit(request, entry, opened.result(entry))), ()
            log = log.model_copy(update={"edits": edits, "undone": undone})
            shown = self._shown(opened, entry, log)
            if request.action not in ("undo", "redo") and not shown["edits"][-1]["applied"]:
                raise UsageError(f"This cannot be applied: {shown['edits'][-1]['description']}")
            mark_all_stale(self.folder)
            opened.edits.write(entry, log)
            revision = opened.fingerprint(entry)
        self._on_edit()
        return {"revision": revision} | shown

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

    def _edit(self, request: Request, entry: Entry, result: AssessedInput) -> model.Edit:
        if result.size_px is None:
            raise UsageError(f"{entry.source}: {result.message}")
        if request.action in get_args(model.AreaAction):
            return _area_edit(request, result)
        fields = request.model_dump(
            exclude={"source", "revision", "crack_id", "candidate_id", "reach_px"}, exclude_unset=True
        )
        if request.crack_id is not None:
            crack = next((c for c in (*result.cracks, *result.rejected) if c.crack_id == request.crack_id), None)
            if crack is None:
                raise UsageError(f"{entry.source} has no crack {request.crack_id}")
            fields["crack"] = anchor(crack)
        tone = self._opened.index.settings.get("tone", "camera")
        canvas = Canvas(self.folder, entry, result, tone, self._photo)
        if request.action in ("add", "dismiss"):
            candidate = next((each for each in result.candidates if each.candidate_id == request.candidate_id), None)
            if candidate is None:
                raise UsageError(f"{entry.source} has no candidate {request.candidate_id}")
            if request.action == "add":
                return canvas.add(candidate)
            fields["candidate"] = anchor(candidate)
        points = np.array(request.points_px or ()).reshape(-1, 2)
        size = np.array(result.size_px)
        if request.action in ("draw", "scale") and ((points < -1) | (points > size)).any():
            raise UsageError("Click inside the picture")
        if request.action in ("draw", "scale") and polyline_length(points) < _SHORTEST_LINE_PX:
            raise UsageError(f"Click points that are at least {_SHORTEST_LINE_PX} pixels apart")
        if request.action == "scale" and result.scale and (result.scale.tilt_deg or 0) > _SQUARE_ON_DEG:
            raise UsageError("This surface is tilted, and its scale corrects for that. Two points cannot")
        if request.action == "scale" and result.scale and not (result.scale.is_one_plane or result.photos):
            raise UsageError("This surface is curved, or lies at several distances. Two points cannot scale it")
        if request.action == "exclude" and len(points):
            fields["points_px"] = np.clip(points, -100 * size, 100 * size).tolist()
        if request.action == "check":
            fields["seen"] = [anchor(crack) for crack in (*result.cracks, *result.rejected)]
            fields["seen_areas"] = [patch_of(area) for area in (*result.areas, *result.rejected_areas)]
        if request.action == "draw":
            if polyline_length(points) > _LONGEST_LINE_PX:
                raise UsageError(f"Draw at most {_LONGEST_LINE_PX:,} pixels at a time. Lines that meet are joined")
            return canvas.draw(points, request.reach_px)
        return _EDIT.validate_python(fields | {"size_px": result.size_px})

    def _photo(self, entry: Entry) -> Photo:
        with self._decoding:  # a page asks for many tiles at once
            return self._decoded(entry)


def _area_edit(request: Request, result: AssessedInput) -> model.Edit:
    fields: dict[str, Any] = {"action": request.action, "size_px": result.size_px, "text": request.text or ""}
    if request.action in ("draw area", "cut area"):
        fields["area"] = areas.clicked(result, request.kind, request.points_px or ())
    else:
        fields["area"] = areas.selected(result, request.area_id)
    if request.action == "relabel area":
        fields["new_kind"] = request.kind or ""
    return _EDIT.validate_python(fields)

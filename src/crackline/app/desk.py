"""One open job: what its page can ask for and do, the work that is under way on it, and its review."""

import re
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import typer

from crackline import api
from crackline.app import checks, comparing, downloads, inspecting, intake, scales, state
from crackline.app.details import details_of, set_detail
from crackline.app.job import Job
from crackline.app.places import typed_folder
from crackline.app.shelf import Shelf, folder_name
from crackline.app.words import plain
from crackline.app.work import Errand, Work
from crackline.errors import InputError, UsageError
from crackline.io.atomic import write_atomic
from crackline.io.inputs import find_inputs
from crackline.results import Frozen
from crackline.review.changes import ChangesSite
from crackline.review.local import NOT_FOUND, TYPES, Call, Reply, as_json
from crackline.review.server import ReviewSite

MOST_ATTACHED_BYTES = 20_000_000
"""For a logo or a table."""
_BUSY = "this job is being worked on. Wait for that to end, or stop it"


class Request(Frozen):
    """The fields that one action needs."""

    source: str = ""
    sources: tuple[str, ...] = ()
    path: str = ""
    name: str = ""
    text: str = ""
    before: str = ""
    is_copied: bool = True
    size_bytes: int = 0
    values: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    dates: tuple[str | None, str | None] = (None, None)


class Desk:
    def __init__(self, job: Job, shelf: Shelf, on_note: Callable[[str], None]) -> None:
        self.job, self._shelf, self._on_note = job, shelf, on_note
        self.work: Work | None = None
        self._review: ReviewSite | None = None
        self._lock = threading.RLock()
        self._closing = ExitStack()
        self._scratch = Path(self._closing.enter_context(TemporaryDirectory(prefix="crackline-")))
        self._ready: dict[str, Path] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self.work and self.work.is_running)

    def close(self) -> None:
        """As at the end of `crackline review`, the exports are brought up to date."""
        if self.work:
            self.work.cancel()
        self._closing.close()
        if self._review:
            for note in api.export(self.job.path).notes:
                self._on_note(note)

    def answer(self, call: Call) -> Reply:
        if hosted := re.fullmatch(r"/(review|changes)(/.*)", call.path):
            site = self._review_site() if hosted[1] == "review" else self._changes_site()
            return site.answer(replace(call, path=hosted[2]))
        address = urlsplit(call.path)
        action, name = address.path[1:], parse_qs(address.query).get("name", [""])[0]
        if call.method == "GET":
            return self._get(action, name)
        if action == "photo":
            return as_json(self._take_photo(name, call))
        if action in ("logo", "rates", "table"):
            return as_json(self._attach(action, name, b"".join(call.chunks(MOST_ATTACHED_BYTES, name))))
        return self._post(action, Request.model_validate_json(call.json()))

    def _get(self, action: str, name: str) -> Reply:
        job = self.job
        match action:
            case "state":
                return as_json(state.overview(job) | {"work": self._work_state()})
            case "work":
                return as_json(self._work_state())
            case "picture":
                return HTTPStatus.OK, TYPES[".jpg"], checks.upright_jpeg(job.input(name))
            case "findings":
                return as_json(state.findings(job))
            case "comparison":
                return as_json({"is_stale": bool((compared := comparing.comparison_of(job)) and compared.is_stale)})
            case "details":
                return as_json(details_of(job))
            case "logo":
                return HTTPStatus.OK, "image/png", api.load_signing(job.path).logo
            case "download" if name in self._ready and self._ready[name].is_file():
                return HTTPStatus.OK, "application/octet-stream", self._ready[name]
        return NOT_FOUND

    def _post(self, action: str, request: Request) -> Reply:
        job = self.job
        match action:
            case "admit":
                return as_json(self._refusal(request.name, request.size_bytes))
            case "checks":
                return as_json(checks.check_some(job, request.sources))
            case "download":
                made = downloads.prepare(job, request.name, self._scratch / (token := uuid4().hex))
                self._ready[token] = made.file
                notes = [plain(note.removeprefix(f"{made.file.name}: ")) for note in made.notes]
                return as_json({"token": token, "name": made.name, "notes": notes})
            case "choices":
                job.choose(request.values)
            case "detail":
                with self._lock:
                    return as_json(set_detail(job, request.name, request.text, request.before))
            case "no-logo":
                api.save_signing(job.path, logo="")
            case "cancel" if self.work:
                self.work.cancel()
            case "reveal":
                typer.launch(str(job.path))
            case _:
                with self._lock:
                    return as_json({}) if self._change(action, request) else NOT_FOUND
        return as_json({})

    def _change(self, action: str, request: Request) -> bool:
        """Those that must wait for the work under way. False if there is no such action."""
        job = self.job
        self._check_idle()
        match action:
            case "folder" if request.is_copied:
                self.start("copy", partial(intake.copy_folder, job, typed_folder(request.path)))
            case "folder":
                find_inputs([folder := typed_folder(request.path)], [job.path])
                job.replan([*job.roots, folder])
            case "remove":
                intake.take_out(job, request.source)
            case "remove-all":
                intake.take_all_out(job)
            case "scale" if request.source:
                scales.set_own_scale(job, request.source, request.values)
            case "scale":
                scales.set_common_scale(job, request.values)
            case "options":
                job.replan(**{name: request.values[name] for name in request.values.keys() & {"areas", "merge"}})
            case "inspect":
                job.replan()
                self.start("inspect", partial(inspecting.inspect, job))
            case "compare":
                self.start("compare", partial(comparing.compare, job, self._shelf.job(request.name), request.dates))
            case _:
                return False
        return True

    def start(self, kind: str, errand: Errand) -> None:
        self.work = Work(kind, errand)

    def _check_idle(self) -> None:
        if self.is_busy:
            raise UsageError(_BUSY)

    def _work_state(self) -> dict[str, Any] | None:
        told = self.work.state() if self.work else None
        return told and told | {"error": plain(told["error"]), "notes": list(map(plain, told["notes"]))}

    def _refusal(self, name: str, size_bytes: int) -> str | None:
        if self.work and self.is_busy and self.work.kind != "copy":  # a copy takes photos in by the same door
            return f"{name}: {_BUSY}"
        try:
            intake.check_dropped(self.job, name, size_bytes)
        except InputError as error:
            return str(error)
        return None

    def _take_photo(self, name: str, call: Call) -> dict[str, Any]:
        if refusal := self._refusal(name, call.size_bytes):
            raise UsageError(refusal)
        intake.take_in(self.job, name, call.chunks(intake.MOST_DROPPED_BYTES, name))
        return {}

    def _attach(self, kind: str, name: str, content: bytes) -> dict[str, Any]:
        if kind == "logo":
            api.save_signing(self.job.path, logo=content)
            return {"notes": []}
        file, notes = self._scratch / folder_name(name), []
        with self._lock:
            write_atomic(file, content)
            try:
                if kind == "rates":
                    self.job.choose({"rates": file})
                else:
                    self._check_idle()
                    notes = scales.use_table(self.job, file)
            except UsageError as error:
                raise UsageError(str(error).replace(str(file), name)) from error
        return {"notes": notes}

    def _review_site(self) -> ReviewSite:
        with self._lock:
            if self._review is None:
                self._review = self._closing.enter_context(ReviewSite(self.job.folder, None, self._on_note))
            return self._review

    def _changes_site(self) -> ChangesSite:
        if not (compared := comparing.comparison_of(self.job)):
            raise UsageError("this job has not been compared with another")
        return ChangesSite(compared.folder, self._on_note)

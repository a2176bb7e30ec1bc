"""The app's addresses. All of them begin with a secret, since the app can read any folder that its user can."""

import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from crackline.app import downloads, inspecting, places, state
from crackline.app.desk import MOST_ATTACHED_BYTES, Desk, Request
from crackline.app.launcher import write_launcher
from crackline.app.shelf import Shelf
from crackline.app.words import plain
from crackline.errors import CracklineError, UsageError
from crackline.grade.rates import EXAMPLE_FILE
from crackline.report import page
from crackline.review.local import NOT_FOUND, TYPES, Call, Reply, as_json
from crackline.scale.marker_sheet import write_marker_sheet
from crackline.synth.demo import TITLE

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("shell", "folders", "home", "photos", "picker", "scale", "inspect", "hosted", "download", "start")
_TARGET_MM = 60
_NO_SECRET = b"""<!doctype html><title>Crackline</title><p style="font: 16px system-ui; margin: 3em">
This address is incomplete, or is from an earlier start. Use the one that Crackline opened or printed when it started.
"""


class AppSite:
    """Use it in a `with` block. At its end, work under way stops, and reviewed jobs' exports are rewritten."""

    def __init__(self, jobs: Path, on_note: Callable[[str], None]) -> None:
        self.secret = secrets.token_urlsafe(24)
        self.has_quit = threading.Event()
        self._shelf, self._on_note = Shelf(jobs), on_note
        self._desks: dict[str, Desk] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for desk in self._desks.values():
            try:
                desk.close()
            except (CracklineError, OSError) as error:  # the other jobs must still be closed
                self._on_note(str(error))

    def answer(self, call: Call) -> Reply:
        secret, slash, path = call.path[1:].partition("/")
        if not (slash and secrets.compare_digest(secret.encode(), self.secret.encode())):
            return HTTPStatus.FORBIDDEN, TYPES[".html"], _NO_SECRET
        try:
            if of_job := re.fullmatch(r"jobs/(\w+)(/.*)", path):
                return self._desk(of_job[1]).answer(replace(call, path=of_job[2]))
            return self._get(path) if call.method == "GET" else self._post(path, call)
        except UsageError as error:
            raise UsageError(plain(str(error))) from error

    def _desk(self, key: str) -> Desk:
        job = self._shelf.job(key)
        with self._lock:
            if key not in self._desks:
                self._desks[key] = Desk(job, self._shelf, self._on_note)
            return self._desks[key]

    def _get(self, path: str) -> Reply:
        match path:
            case "":
                return HTTPStatus.OK, TYPES[".html"], self._page().encode()
            case "jobs":
                busy = [key for key, desk in list(self._desks.items()) if desk.is_busy]
                return as_json([state.card(job) | {"is_busy": job.key in busy} for job in self._shelf.jobs()])
            case "rates.csv":
                return HTTPStatus.OK, "text/csv", EXAMPLE_FILE
            case "target.pdf":
                with TemporaryDirectory(prefix="crackline-") as scratch:
                    write_marker_sheet(sheet := Path(scratch, path), _TARGET_MM)
                    return HTTPStatus.OK, "application/pdf", sheet.read_bytes()
        return NOT_FOUND

    def _post(self, path: str, call: Call) -> Reply:
        request = Request.model_validate_json(call.json())
        match path:
            case "new":
                return as_json(self._shelf.new(request.name).key)
            case "open":
                return as_json(self._shelf.open(places.typed_folder(request.path)).key)
            case "demo":
                inspecting.prepare_demo(job := self._shelf.new(TITLE))
                self._desk(job.key).start("inspect", partial(inspecting.inspect, job))
                return as_json(job.key)
            case "folders":
                return as_json(places.listing(request.path))
            case "launcher":
                return as_json(str(write_launcher(self._shelf.home)))
            case "quit":
                threading.Timer(0.2, self.has_quit.set).start()  # once this has been answered
                return as_json({})
        return NOT_FOUND

    def _page(self) -> str:
        scripts = [page.ASSETS / "leaflet/leaflet.js", page.ASSETS / "dom.js"]
        styles = [page.ASSETS / "leaflet/leaflet.css", page.ASSETS / "common.css"]
        return page.framed(
            _ASSETS / "app.html.jinja",
            [*scripts, *(_ASSETS / f"{name}.js" for name in _SCRIPTS)],
            [*styles, _ASSETS / "app.css", _ASSETS / "steps.css"],
            title="Crackline",
            home=str(self._shelf.home),
            target_mm=_TARGET_MM,
            offered=downloads.OFFERED,
            changes=downloads.CHANGES,
            data={
                "standards": state.standards(),
                "most_attached_bytes": MOST_ATTACHED_BYTES,
            },
        )

"""The server of a result folder's review."""

import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, unquote, urlsplit

from crackline.grade.kinds import USUAL_KINDS
from crackline.options import ReportOptions
from crackline.report import page
from crackline.report.refresh import write_summaries
from crackline.review.across import crack_sizes
from crackline.review.local import NOT_FOUND, TYPES, Reply, Site, as_json
from crackline.review.session import Request, Session, StaleError
from crackline.store.folder import ResultFolder

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("tools", "saving", "review", "parts", "measuring", "many", "sheet", "minimum")
_USUAL_CAUSES = (
    *("flexural", "shear", "drying shrinkage", "plastic shrinkage", "thermal", "settlement"),
    *("reinforcement corrosion", "alkali-silica reaction", "freeze-thaw", "construction joint", "impact"),
)
_SERVED = re.compile(r"/(report\.html|views/(.+)/(?:preview\.jpg|cracks\.js|(\d{1,2})/(\d{1,6})_(\d{1,6})\.jpg))")
_SWITCH_S, _USUAL_SWITCH_S = 0.0002, sys.getswitchinterval()


@contextmanager
def _promptly() -> Iterator[None]:
    """An edit lets go of the interpreter hundreds of times, and would each time wait 5 ms for the tables' thread."""
    sys.setswitchinterval(_SWITCH_S)
    try:
        yield
    finally:
        sys.setswitchinterval(_USUAL_SWITCH_S)


class ReviewSite(Site):
    """Use it in a `with` block: the tables follow each edit, and are up to date when the block ends."""

    post_path, stale_errors = "/api/act", (StaleError,)

    def __init__(
        self,
        folder: ResultFolder,
        choices: ReportOptions | None = None,
        on_trouble: Callable[[str], None] = warnings.warn,
    ) -> None:
        self._wanted, self._closing, self._on_trouble = threading.Event(), False, on_trouble
        self._writing = threading.Lock()
        self._is_behind = False
        self._notes: list[str] = []
        self._faults: list[str] = []
        self.session = Session(folder, choices, self._fall_behind)
        self._report(self.session.summary.notes, self.session.summary.faults)
        self._writer = threading.Thread(target=self._keep_tables_current, daemon=True)

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._wanted.set()
        self._writer.join()

    def write_tables(self, *, only_if_behind: bool = False) -> dict[str, list[str]]:
        """What keeps the tables from being up to date, and which of the user's files were moved aside so far."""
        with self._writing:
            if self._is_behind or self._faults or not only_if_behind:
                self._is_behind = False
                try:
                    self.session.summary = write_summaries(self.session.folder)
                    self._report(self.session.summary.notes, self.session.summary.faults)
                except Exception as error:  # the edits are safe, and the page must go on saying what is not
                    self._report([], [error])
            return {"faults": self._faults, "notes": self._notes}

    def _report(self, notes: Sequence[str], faults: Sequence[Exception]) -> None:
        told = {*self._notes, *self._faults}
        self._notes, self._faults = list(dict.fromkeys([*self._notes, *notes])), list(map(str, faults))
        for line in (line for line in (*self._notes, *self._faults) if line not in told):
            self._on_trouble(line)

    def _fall_behind(self) -> None:
        self._is_behind = True
        self._wanted.set()

    def _keep_tables_current(self) -> None:
        """In the background, so that an edit is as quick among a thousand photos as among three."""
        is_last = False
        while not is_last:
            self._wanted.wait()
            self._wanted.clear()
            is_last = self._closing
            self.write_tables(only_if_behind=True)

    def get(self, path: str) -> Reply:
        session, address = self.session, urlsplit(path)
        if address.path == "/":
            return HTTPStatus.OK, TYPES[".html"], self._page().encode()
        if address.path == "/api/state":
            return as_json(session.state(parse_qs(address.query).get("source", [""])[0]))
        if address.path == "/api/tables":
            return as_json(self.write_tables(only_if_behind=True))
        if address.path in ("/api/inputs", "/api/cracks"):
            self.write_tables()
            return as_json(session.inputs() if address.path == "/api/inputs" else crack_sizes(session.summary))
        wanted = _SERVED.fullmatch(unquote(address.path))
        sources = session.summary.sources_by_views
        if wanted and (wanted[2] is None or wanted[2] in sources):
            if wanted[2] is None:
                self.write_tables()
            inside = session.folder.path.resolve()
            file = (inside / wanted[1]).resolve()
            if file.is_relative_to(inside) and file.is_file():
                return HTTPStatus.OK, TYPES[Path(wanted[1]).suffix], file.read_bytes()
            if file.is_relative_to(inside) and wanted[2] and wanted[3] == "0":
                return HTTPStatus.OK, TYPES[".jpg"], session.tile(sources[wanted[2]], (int(wanted[4]), int(wanted[5])))
        return NOT_FOUND

    def post(self, body: bytes) -> object:
        request = Request.model_validate_json(body)
        with _promptly():
            return self.session.act(request)

    def _page(self) -> str:
        self.write_tables()
        session = self.session
        return page.render(
            _ASSETS / "review.html.jinja",
            scripts=[_ASSETS / f"{name}.js" for name in _SCRIPTS],
            styles=[_ASSETS / "review.css", _ASSETS / "dialogs.css"],
            causes=_USUAL_CAUSES,
            title=session.summary.title,
            unit=session.summary.settings.units.small,
            orphans=[log.source for log in session.summary.opened.orphans],
            kinds=list(dict.fromkeys([*session.summary.area_kinds, *USUAL_KINDS])),
            data=page.legend(session.summary) | {"inputs": session.inputs()},
        )

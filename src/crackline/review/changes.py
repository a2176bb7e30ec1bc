"""The server of a comparison's review, in which a person overrules verdicts."""

import re
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from pydantic import Field

from crackline.changes.folder import read_comparison
from crackline.changes.run import overrule
from crackline.changes.show.page import changes_page
from crackline.results import Frozen
from crackline.review.local import NOT_FOUND, TYPES, Reply, Site

_SERVED = re.compile(r"/(close-ups/[0-9]{1,9}-(before|after)|drawings/[0-9]{1,9})\.jpg")


class _Request(Frozen):
    name: str
    change: str | None
    note: str = Field("", max_length=2000)


class ChangesSite(Site):
    post_path = "/api/overrule"

    def __init__(self, folder: Path, on_note: Callable[[str], None]) -> None:
        read_comparison(folder)
        self._folder, self._on_note = folder.resolve(), on_note

    def get(self, path: str) -> Reply:
        if path == "/":
            return HTTPStatus.OK, TYPES[".html"], changes_page(read_comparison(self._folder), is_editable=True).encode()
        if (
            _SERVED.fullmatch(path)
            and (file := (self._folder / path[1:]).resolve()).is_relative_to(self._folder)
            and file.is_file()
        ):
            return HTTPStatus.OK, TYPES[".jpg"], file.read_bytes()
        return NOT_FOUND

    def post(self, body: bytes) -> object:
        request = _Request.model_validate_json(body)
        for note in overrule(self._folder, request.name, request.change, request.note)[1]:
            self._on_note(note)
        return {}

"""One input's share of the summaries. It is cached, so that an edit or a resumed run redoes only what changed."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import shapely
from pydantic_core import to_json

from crackline.errors import InputError, WriteError
from crackline.grade.assessed import AssessedInput, EditOutcome
from crackline.grade.choices import ReportSettings
from crackline.grade.left_out import left_out
from crackline.grade.quantities import Totals, chainage_totals, input_totals
from crackline.io.atomic import write_atomic, writing
from crackline.notices import Notices
from crackline.report import pictures
from crackline.report.opened import OpenedFolder
from crackline.report.plan import OnPlan
from crackline.report.rows import (
    AREA_COLUMNS,
    CRACK_COLUMNS,
    INPUT_COLUMNS,
    LEFT_OUT_COLUMNS,
    Row,
    area_row,
    crack_row,
    input_row,
)
from crackline.report.view import view
from crackline.results import Frozen
from crackline.scale.coverage import coverage
from crackline.store.folder import Entry
from crackline.store.versioned import read_cache

VIEW_SCRIPT = "cracks.js"
_DIGEST_FILE = "digest.json"


class Digest(Frozen):
    fingerprint: str
    revision: str
    """The result's own fingerprint, which the review asks for with an edit."""
    row: Row
    notices: Notices
    totals: Totals
    by_chainage: dict[int, Totals]
    edits: tuple[EditOutcome, ...]
    is_left_out: bool
    """An excluded area covers all of it."""
    is_georeferenced: bool
    overlaps: tuple[str, ...] = ()
    on_plan: OnPlan | None = None
    packed_cracks: str
    """Lists of `CRACK_COLUMNS`, as JSON: a quarter of the memory that the rows would take."""
    packed_left_out: str
    packed_areas: str = "[]"
    area_kinds: tuple[str, ...] = ()
    """Those that a model looked for."""

    @property
    def source(self) -> str:
        return str(self.row["source"])

    @property
    def message(self) -> str:
        return str(self.row["message"])

    def crack_rows(self) -> Iterator[Row]:
        return (dict(zip(CRACK_COLUMNS, cells, strict=True)) for cells in json.loads(self.packed_cracks))

    def area_rows(self) -> Iterator[Row]:
        return (dict(zip(AREA_COLUMNS, cells, strict=True)) for cells in json.loads(self.packed_areas))

    def left_out_rows(self) -> Iterator[Row]:
        for cells in json.loads(self.packed_left_out):
            yield dict(zip(LEFT_OUT_COLUMNS, (self.source, *cells), strict=True))


def digests(opened: OpenedFolder, on_fault: Callable[[WriteError], None] | None) -> Iterator[Digest]:
    """Also brings each input's overlay and page data up to date. Without `on_fault`, nothing is written."""
    for entry in opened.index.inputs:
        revision = opened.fingerprint(entry)
        fingerprint = hashlib.sha256(_layout() + revision.encode()).hexdigest()[:20]
        views = opened.folder.part("views", entry.source)
        digest = read_cache(views / _DIGEST_FILE, Digest)
        if not (digest and digest.fingerprint == fingerprint and (views / VIEW_SCRIPT).exists()):
            result = opened.result(entry)
            had_minimum = bool(digest and digest.totals.under_minimum)
            digest = _made(result, opened.settings, fingerprint, revision)
            if on_fault:
                try:
                    _store(opened, entry, result, digest, had_minimum=had_minimum)
                except WriteError as fault:
                    on_fault(fault)
        yield digest


@cache
def _layout() -> bytes:
    """Changes whenever the cache could be read differently."""
    viewer = (Path(__file__).with_name("assets") / "viewer.js").read_bytes()
    layout = (
        version("crackline"),
        CRACK_COLUMNS,
        AREA_COLUMNS,
        INPUT_COLUMNS,
        *Totals.model_fields,
        *Digest.model_fields,
    )
    return hashlib.sha256(viewer + repr(layout).encode()).digest()


def _made(result: AssessedInput, settings: ReportSettings, fingerprint: str, revision: str) -> Digest:
    totals = input_totals(result, settings)
    whole = coverage(result).buffer(-1.5)
    unread = [(crack.crack_id, *each) for crack in result.cracks for each in left_out(crack)]
    return Digest(
        fingerprint=fingerprint,
        revision=revision,
        row=input_row(result, totals),
        notices=result.notices,
        totals=totals,
        by_chainage={} if result.wall else chainage_totals(result, totals, settings),
        edits=tuple(edit.model_copy(update={"lines_px": ()}) for edit in result.edits),
        is_left_out=any(shapely.make_valid(shapely.Polygon(area)).covers(whole) for area in result.excluded_px),
        is_georeferenced=result.georeference is not None,
        overlaps=result.overlaps,
        on_plan=OnPlan.of(result, settings.classes) if result.lining and result.lining.has_clock else None,
        packed_cracks=to_json([list(crack_row(result, crack).values()) for crack in result.cracks]).decode(),
        packed_left_out=to_json(unread).decode(),
        packed_areas=to_json([list(area_row(result, area).values()) for area in result.areas]).decode(),
        area_kinds=result.area_kinds,
    )


def _store(opened: OpenedFolder, entry: Entry, result: AssessedInput, digest: Digest, *, had_minimum: bool) -> None:
    if result.status == "failed":
        return
    views = opened.folder.part("views", entry.source)
    with writing(views / _DIGEST_FILE):
        (views / _DIGEST_FILE).unlink(missing_ok=True)  # it must never outlive the files that it vouches for
    pictures.keep_originals(opened.folder, opened.entries, result)
    if opened.edits.file(entry).exists() or result.under_minimum or had_minimum:
        with suppress(InputError):  # without the photo, the close-ups of drawn cracks come from the preview
            pictures.redraw(opened.folder, entry, result)
    # A page on disk may load a script beside it, but not a data file.
    shown = to_json(view(opened.folder, result, opened.settings.classes))
    write_atomic(views / VIEW_SCRIPT, b"document.currentScript.view=" + shown + b";\n")
    write_atomic(views / _DIGEST_FILE, digest.model_dump_json(exclude_defaults=True))

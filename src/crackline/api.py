"""The public calls."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Unpack

import cv2
import numpy as np

from crackline.dates import parse_date
from crackline.edits.mask import corrected_mask
from crackline.errors import InputError, UsageError
from crackline.geometry import Mask
from crackline.grade.assess import assess
from crackline.grade.assessed import AssessedArea, AssessedCrack, AssessedInput
from crackline.grade.choices import ReportSettings
from crackline.io.camera import camera_number, record
from crackline.io.inputs import Input
from crackline.io.photos import picture_bytes
from crackline.io.rig_formats import read_rigs
from crackline.means import means_for
from crackline.options import (
    ExportOptions,
    FirmOptions,
    InspectOptions,
    PathLike,
    ReportOptions,
    SigningOptions,
    checked,
)
from crackline.pipeline import inspect_scene
from crackline.report import export as exports
from crackline.report.opened import OpenedFolder
from crackline.report.signing import sign
from crackline.sources.photo import open_array
from crackline.store.folder import ResultFolder
from crackline.store.signing import Signing, changes_in, keep_firm, read_signing
from crackline.survey.inspector import Inspector
from crackline.survey.run import OnProgress, survey

if TYPE_CHECKING:  # inspecting does not wait for what only comparing needs
    from crackline.changes.model import Comparison

Paths = PathLike | Sequence[PathLike]


@dataclass(frozen=True)
class Inspection:
    inputs: tuple[AssessedInput, ...]
    """Graded, and with any edits from the review applied."""
    warnings: tuple[str, ...] = ()
    """About the inspection as a whole. Each input carries its own."""
    _mask_png: Callable[[str], bytes | None] = field(default=lambda _: None, repr=False, compare=False)

    @property
    def cracks(self) -> tuple[AssessedCrack, ...]:
        """Of all inputs, in order."""
        return tuple(crack for result in self.inputs for crack in result.cracks)

    @property
    def areas(self) -> tuple[AssessedArea, ...]:
        """Of all inputs, in order: those found with `areas=True`, and those drawn in review."""
        return tuple(area for result in self.inputs for area in result.areas)

    @property
    def failed(self) -> tuple[AssessedInput, ...]:
        return tuple(result for result in self.inputs if result.status != "ok")

    def mask(self, source: str | None = None) -> Mask:
        """An input's upright, full-size mask. `source` may be left out when there is one input."""
        masked = [result.source for result in self.inputs if result.status != "failed"]
        if source is None and len(masked) == 1:
            source = masked[0]
        if source is None or source not in masked:
            raise UsageError(f"name one of the {len(masked)} inspected sources, not {source!r}")
        if (png := self._mask_png(source)) is None:
            raise UsageError("the mask is too large for an array. Give out=, and read its TIFF there in windows")
        mask = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)) > 0
        result = next(result for result in self.inputs if result.source == source)
        return corrected_mask(mask, result) if result.edits else mask


def inspect(
    inputs: Paths | np.ndarray,
    *,
    out: PathLike | None = None,
    on_progress: OnProgress = lambda done, total: None,
    **options: Unpack[InspectOptions],
) -> Inspection:
    """Find and measure the cracks in files, folders or one (height, width[, 3 or 4]) RGB array.

    With `out`, a result folder is written or resumed. A bad input is listed in `failed`; without `out`, a lone one
    raises InputError.

    >>> wall = np.full((100, 300), 180, np.uint8)
    >>> wall[48:54, 50:250] = 50
    >>> crack = inspect(wall, masks=wall < 100, mm_per_px=0.1).cracks[0]
    >>> round(crack.length_mm), round(crack.median_width_mm, 1)
    (20, 0.6)
    """
    if isinstance(inputs, np.ndarray):
        if out is not None:
            raise UsageError("a result folder is tied to files. Save the array as a picture, and inspect that")
        return _inspect_array(inputs, options)
    if out is not None:
        notes = inspect_into(out, inputs, on_progress=on_progress, **options)
        stored = load(out)
        return replace(stored, warnings=(*stored.warnings, *notes))
    settings = _checked(options)
    roots = _roots(inputs, settings, None)
    with TemporaryDirectory(prefix="crackline-") as scratch:
        folder = ResultFolder(Path(scratch))
        survey(roots, settings, means_for, folder, on_progress, summarise=False)
        stored = _read(OpenedFolder(folder, settings))
        files = {result.source: folder.part("mask", result.source) for result in stored.inputs}
        masks = {source: file.read_bytes() for source, file in files.items() if file.exists()}
    if len(roots) == 1 and roots[0].is_file() and stored.inputs[0].status == "failed":
        raise InputError(roots[0], stored.inputs[0].message)
    return replace(stored, _mask_png=masks.get)


def inspect_into(
    out: PathLike,
    inputs: Paths,
    *,
    on_progress: OnProgress = lambda done, total: None,
    on_recording: Callable[[], None] = lambda: None,
    **options: Unpack[InspectOptions],
) -> list[str]:
    """Write or resume a result folder, as `crackline inspect` does. Nothing is read back, so memory stays flat.

    Returns notes: on inputs that another method had measured, and on any of your files that were moved aside.
    """
    settings = _checked(options)
    roots = _roots(inputs, settings, Path(out, "recordings"), on_recording)
    return survey(roots, settings, means_for, ResultFolder(Path(out)), on_progress)


def load(folder: PathLike) -> Inspection:
    """Open a result folder."""
    return _read(OpenedFolder(ResultFolder(Path(folder).absolute())))


def export(folder: PathLike, to: str | Sequence[str] = (), **options: Unpack[ExportOptions]) -> exports.Exported:
    """Write one or several formats, such as "dxf", into a result folder, as `crackline export` does."""
    formats = [to] if isinstance(to, str) else to
    return exports.export(ResultFolder(Path(folder)), formats, checked(ExportOptions, options))


def load_signing(folder: PathLike | None = None) -> Signing:
    """The firm, names and words that a job's next PDF will have. Without a folder, those of a new job."""
    return read_signing(None if folder is None else ResultFolder(Path(folder)))


def save_signing(folder: PathLike | None = None, **options: Unpack[SigningOptions]) -> Signing:
    """Store them as `export` does, without making the PDF. Without a folder, only the firm's can be given."""
    changes = changes_in(checked(FirmOptions if folder is None else SigningOptions, options))  # type: ignore[arg-type]
    if folder is not None:
        sign(ResultFolder(Path(folder)), changes)
    keep_firm(changes)
    return load_signing(folder)


def compare(
    before: PathLike,
    after: PathLike,
    *,
    out: PathLike | None = None,
    follows: PathLike | None = None,
    before_date: date | str | None = None,
    after_date: date | str | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> "Comparison":
    """What changed from one result folder to another, as `crackline compare` finds it. Neither is changed.

    `follows` is the comparison that ends with `before`, whose names and histories go on. Without `out`, none is kept.
    """
    from crackline.changes.run import compare_into

    dates = _day("earlier", before_date), _day("later", after_date)
    with TemporaryDirectory(prefix="crackline-") as scratch:
        folders, past = (Path(out or scratch), Path(before), Path(after)), Path(follows) if follows else None
        return _noted(*compare_into(*folders, follows=past, dates=dates, on_progress=on_progress))


def overrule(folder: PathLike, name: str, change: str | None, note: str = "") -> "Comparison":
    """Give a person's verdict on one crack of a comparison, or take it back with None. All its files follow.

    None with a note confirms the verdict that was found.
    """
    from crackline.changes import run

    return _noted(*run.overrule(Path(folder), name, change, note))


def _noted(comparison: "Comparison", notes: Sequence[str]) -> "Comparison":
    return comparison.model_copy(update={"warnings": (*comparison.warnings, *notes)})


def _day(visit: str, given: date | str | None) -> date | None:
    day = None if given is None else parse_date(str(given))
    if given is not None and day is None:
        raise UsageError(f"the {visit} date {given!r} is no date, or could mean two days. Write it as in 2026-03-25")
    return day


@contextmanager
def reviewing(
    folder: PathLike, port: int = 0, *, on_note: Callable[[str], None] = warnings.warn, **options: Unpack[ReportOptions]
) -> Iterator[str]:
    """Serve the page of `crackline review` while the block runs, then bring the exports up to date. Yields its address.

    `on_note` is told of each file that cannot be written, or was moved aside.
    """
    from crackline.changes.folder import is_comparison
    from crackline.review.changes import ChangesSite
    from crackline.review.local import serving
    from crackline.review.server import ReviewSite

    if is_comparison(Path(folder)):
        if given := [name for name, value in options.items() if value is not None]:
            raise UsageError(f"{folder} is a comparison, which takes no {given[0]}")
        with serving(ChangesSite(Path(folder), on_note).answer, port) as url:
            yield url
        return
    site = ReviewSite(ResultFolder(Path(folder)), checked(ReportOptions, options), on_note)
    with site, serving(site.answer, port) as url:
        yield url
    for note in export(folder).notes:
        on_note(note)


def _checked(options: InspectOptions) -> InspectOptions:
    if isinstance(options.get("masks"), np.ndarray):
        raise UsageError("an array of masks goes with an array as the picture. With files, give the masks' path")
    settings = checked(InspectOptions, options)
    ReportSettings().updated(settings)  # a mistyped standard must not wait for the end of the run
    return settings


def _roots(
    inputs: Paths, options: InspectOptions, recordings: Path | None, on_recording: Callable[[], None] = lambda: None
) -> list[Path]:
    """The inputs, with `camera:N` recorded into `recordings` and replaced by that folder."""
    try:
        roots = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    except TypeError as error:
        raise UsageError("inputs are paths. Pictures in memory go to inspect one by one, as numpy arrays") from error
    cameras = [number for root in roots if (number := camera_number(root)) is not None]
    if not cameras:
        if options["seconds"]:
            raise UsageError("seconds limits a recording, so it needs an input such as camera:0")
        return roots
    if len(roots) > 1 or recordings is None:
        raise UsageError("a camera must be the only input, and needs a result folder to record into")
    eye = read_rigs(Path(stereo))[0].size_px if (stereo := options["stereo"]) else None
    on_recording()
    record(cameras[0], recordings, eye and (2 * eye[0], eye[1]), options["seconds"])
    return [recordings]


def _read(opened: OpenedFolder) -> Inspection:
    return Inspection(tuple(opened.results()), tuple(map(str, opened.index.notices)), opened.folder.mask_png)


def _inspect_array(array: np.ndarray, options: InspectOptions) -> Inspection:
    mask = given if isinstance(given := options.get("masks"), np.ndarray) else None
    settings = _checked(options if mask is None else options | {"masks": None})
    if settings["stereo"]:
        raise UsageError("a stereo pair is read from files. Save the array as a side-by-side picture")
    inspector = Inspector(settings, ["array"], means_for)
    inspected = inspect_scene(open_array(inspector.given(Input("array", ())), array, mask), inspector.means)
    result = assess(AssessedInput.of(inspected.result), ReportSettings().updated(settings))
    masks = {"array": picture_bytes(inspected.mask, ".png")}
    return Inspection((result,), tuple(map(str, inspector.notices)), masks.get)

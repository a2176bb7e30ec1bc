"""The public calls."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from crackline.edits.mask import corrected_mask
from crackline.errors import InputError, UsageError
from crackline.geometry import Mask
from crackline.grade.assess import assess
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.choices import ReportSettings, report_choices
from crackline.io.inputs import find_inputs
from crackline.io.masks import crack_pixels
from crackline.io.photos import MAX_PIXELS, Photo, photo_from_array
from crackline.io.tiff import is_mosaic
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.inspector import Inspector
from crackline.pipeline.live import recorded
from crackline.pipeline.settings import Settings
from crackline.report import export as exports
from crackline.report.opened import OpenedFolder
from crackline.results import InputResult
from crackline.store.folder import ResultFolder
from crackline.survey.run import OnProgress, failure, survey

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Inspection:
    inputs: tuple[AssessedInput, ...]
    """Graded, and with any edits from the review applied."""
    warnings: tuple[str, ...] = ()
    """About the inspection as a whole. Each input carries its own."""
    _mask_png: Callable[[str], bytes] = field(default=lambda _: b"", repr=False, compare=False)

    @property
    def cracks(self) -> tuple[AssessedCrack, ...]:
        """Of all inputs, in order."""
        return tuple(crack for result in self.inputs for crack in result.cracks)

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
        mask = np.asarray(cv2.imdecode(np.frombuffer(self._mask_png(source), np.uint8), cv2.IMREAD_GRAYSCALE)) > 0
        result = next(result for result in self.inputs if result.source == source)
        return corrected_mask(mask, result) if result.edits else mask


def inspect(
    inputs: PathLike | Sequence[PathLike] | np.ndarray,
    *,
    out: PathLike | None = None,
    mm_per_px: float | tuple[float, float] | None = None,
    masks: PathLike | np.ndarray | None = None,
    on_progress: OnProgress = lambda done, total: None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Inspection:
    """Find and measure the cracks in files, folders or one (height, width[, 3 or 4]) RGB array.

    `options` are the other fields of `Settings`. With `out`, a result folder is written or resumed, as by
    `crackline inspect`. A bad input is listed in `failed`; without `out`, a lone one raises InputError.

    >>> wall = np.full((100, 300), 180, np.uint8)
    >>> wall[48:54, 50:250] = 50
    >>> crack = inspect(wall, masks=wall < 100, mm_per_px=0.1).cracks[0]
    >>> round(crack.length_mm), round(crack.median_width_mm, 1)
    (20, 0.6)
    """
    mask_array = masks if isinstance(masks, np.ndarray) else None
    settings = Settings.checked(mm_per_px=mm_per_px, masks=masks if mask_array is None else None, **options)
    if isinstance(inputs, np.ndarray):
        if settings.stereo:
            raise UsageError("a stereo pair is read from files. Save the array as a side-by-side picture")
        if out is not None:
            raise UsageError("a result folder is tied to files. Save the array as a picture, and inspect that")
        return _inspect_array(inputs, mask_array, settings)
    if mask_array is not None:
        raise UsageError("an array of masks goes with an array as the picture. With files, give the masks' path")
    roots = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    roots = recorded(roots, settings, None if out is None else Path(out))
    if out is not None:
        notes = survey(roots, settings, ResultFolder(Path(out)), on_progress, workers=workers, scheduler=scheduler)
        stored = load(out)
        return replace(stored, warnings=(*stored.warnings, *notes))
    files = (item.files[0] for item in find_inputs(roots))
    if workers is None and scheduler is None and not any(is_mosaic(file, settings.window_px) for file in files):
        return _inspect_in_memory(roots, settings, on_progress)
    scratch = TemporaryDirectory()  # it lasts as long as the function below, which reads masks from it
    survey(roots, settings, ResultFolder(Path(scratch.name)), on_progress, workers=workers, scheduler=scheduler)
    stored = load(scratch.name)
    if len(roots) == 1 and roots[0].is_file() and stored.inputs[0].status == "failed":
        raise InputError(roots[0], stored.inputs[0].message)
    return replace(stored, _mask_png=lambda source: ResultFolder(Path(scratch.name)).mask_png(source))


def load(folder: PathLike) -> Inspection:
    """Open a result folder."""
    opened = OpenedFolder(ResultFolder(Path(folder).absolute()))
    return Inspection(tuple(opened.results()), tuple(map(str, opened.index.notices)), opened.folder.mask_png)


def export(folder: PathLike, to: str | Sequence[str] = (), **options: Any) -> exports.Exported:
    """Write "dxf", "geojson", "xlsx", "pdf" or "labels" into a result folder, as `crackline export` does.

    `options` are the fields of `ReportChoices`, such as `standard` and `title`.
    """
    return exports.export(ResultFolder(Path(folder)), [to] if isinstance(to, str) else to, report_choices(**options))


@contextmanager
def reviewing(folder: PathLike, port: int = 0, **options: Any) -> Iterator[str]:
    """Serve the page of `crackline review` while the block runs. Yields its address."""
    from crackline.review.server import ReviewServer

    with ReviewServer(ResultFolder(Path(folder)), port, report_choices(**options)) as server:
        yield server.url
    for note in export(folder).notes:
        warnings.warn(note, stacklevel=3)


def _graded(results: Sequence[InputResult], settings: Settings) -> tuple[AssessedInput, ...]:
    chosen = ReportSettings().updated(settings)
    return tuple(assess(AssessedInput.of(result), chosen) for result in results)


def _png(inspected: Inspected) -> bytes:
    return cv2.imencode(".png", inspected.mask.astype(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()


def _array_photo(array: np.ndarray, name: str) -> Photo:
    if np.prod(array.shape[:2]) > MAX_PIXELS:
        raise InputError(name, f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        return photo_from_array(array)
    except (ValueError, TypeError) as error:
        raise InputError(name, str(error)) from error


def _inspect_array(array: np.ndarray, mask: np.ndarray | None, settings: Settings) -> Inspection:
    photo = _array_photo(array, "array")
    if mask is not None and mask.shape[:2] != array.shape[:2]:
        raise InputError("masks", f"its shape {mask.shape} does not match the picture's {array.shape}")
    if mask is not None and not (mask.dtype == bool and mask.ndim == 2):
        mask = crack_pixels(_array_photo(mask, "masks"), "masks")
    inspected = Inspector(settings, ["array"]).inspect_photo(photo, "array", mask)
    return Inspection(_graded([inspected.result], settings), (), {"array": _png(inspected)}.__getitem__)


def _inspect_in_memory(roots: Sequence[Path], settings: Settings, on_progress: OnProgress) -> Inspection:
    inputs = find_inputs(roots, [path for path in (settings.masks, settings.ignore) if path], stereo=settings.stereo)
    inspector = Inspector(settings, [item.source for item in inputs])
    results, masks = [], {}
    for done, item in enumerate(inputs, 1):
        try:
            inspected = inspector.inspect(item)
            results.append(inspected.result)
            masks[item.source] = _png(inspected)
        except InputError as error:
            if len(roots) == 1 and roots[0].is_file():
                raise
            results.append(failure(item, error))
        on_progress(done, len(inputs))
    return Inspection(_graded(results, settings), tuple(map(str, inspector.notices)), masks.__getitem__)

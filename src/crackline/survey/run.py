"""Inspecting each input that a result folder still lacks."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from math import ceil, prod
from pathlib import Path

from PIL import Image
from pydantic_core import to_jsonable_python

from crackline.errors import CracklineError, InputError, WriteError
from crackline.io.atomic import write_fault
from crackline.io.inputs import Input, content_digest, find_inputs
from crackline.io.tiff import is_geotiff, is_mosaic, tiff_size
from crackline.io.video import is_video
from crackline.options import InspectOptions, RunOptions, changed, files_in
from crackline.pipeline.inspector import Inspector
from crackline.pipeline.mosaic.plan import MARGIN_PX, WINDOW_PX
from crackline.report import write_summaries
from crackline.report.pictures import PREVIEW_FILE
from crackline.results import InputResult
from crackline.store.folder import Entry, Index, Record, ResultFolder
from crackline.survey.claim import check_apart, claim, clear, drop_work, locked, set_aside
from crackline.survey.cluster import cluster_pool
from crackline.survey.digests import Digests, stamp
from crackline.survey.mosaic import MosaicRun
from crackline.survey.pool import local_pool
from crackline.survey.tasks import CHANGED, Job, Pool, Task, blamed, inspect_input
from crackline.tiling import thread_limit

OnProgress = Callable[[int, int], None]

_VIDEO_MEGAPIXELS = 50  # a stitched wall and its keyframes can take as much memory as such a photo
_STEREO_WEIGHT = 4


def survey(
    roots: Sequence[Path],
    settings: InspectOptions,
    folder: ResultFolder,
    on_progress: OnProgress,
    *,
    summarise: bool = True,
) -> list[str]:
    """Bring the folder up to date with the inputs. Progress counts photos and mosaics' windows.

    Returns notes on any of the user's files that were moved aside.
    """
    workers, scheduler, helpers = settings["workers"], settings["scheduler"], files_in(settings).values()
    check_apart(folder, [*roots, *helpers])
    inputs = find_inputs(roots, [folder.path, *helpers], stereo=files_in(settings).get("stereo"))
    inspector = Inspector(settings, [item.source for item in inputs])
    job = Job.of(inspector, (item.source for item in inputs))
    with ExitStack() as stack:
        cluster = None if scheduler is None else stack.enter_context(cluster_pool(job, scheduler))
        stack.enter_context(locked(folder))
        stack.enter_context(_explaining_write_errors(folder))
        with thread_limit(workers or 0):
            digests = Digests(folder, inputs)
        run = _Run(folder, inspector, job, digests, workers, cluster, on_progress)
        entries = tuple(map(run.entry, inputs))
        index = Index(
            crackline_version=version("crackline"),
            roots=tuple(sorted(_stored_path(root, folder) for root in roots)),
            finder=inspector.finder_name,
            settings=to_jsonable_python(changed(settings, RunOptions)),
            notices=inspector.notices,
            inputs=entries,
        )
        claim(folder, index)
        folder.sweep()
        digests.remember()
        run.bring_up_to_date(list(zip(inputs, entries, strict=True)))
        if not summarise:
            return []
        summary = write_summaries(folder, settings)
    summary.raise_faults()
    return summary.notes


def failure(item: Input, error: InputError) -> InputResult:
    """The message names the file at fault, unless that is the input itself."""
    is_input = error.file in (item.source, str(item.files[0]))
    message = error.cause if is_input else f"{Path(error.file).name}: {error.cause}"
    return InputResult(source=item.source, status="failed", message=message.encode(errors="replace").decode())


@contextmanager
def _explaining_write_errors(folder: ResultFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fault = error if isinstance(error, WriteError) else write_fault(Path(error.filename or folder.path), error)
        raise CracklineError(f"{fault}. What was finished is kept: run the command again") from error


def _stored_path(path: Path, folder: ResultFolder) -> str:
    with suppress(ValueError):  # on Windows, another drive
        return Path(os.path.relpath(path.resolve(), folder.path.resolve())).as_posix()
    return path.resolve().as_posix()


@dataclass
class _Run:
    folder: ResultFolder
    inspector: Inspector
    job: Job
    digests: Digests
    workers: int | None
    cluster: Pool | None
    on_progress: OnProgress
    done: int = 0
    total: int = 0

    def entry(self, item: Input) -> Entry:
        recipe = ""
        with suppress(InputError):  # it fails by name when its turn comes
            recipe = self.inspector.recipe(item.source)
        files = tuple(_stored_path(file, self.folder) for file in item.files)
        return Entry(source=item.source, files=files, sha256=self.digests.sha256[item.source], recipe=recipe)

    def bring_up_to_date(self, inputs: Sequence[tuple[Input, Entry]]) -> None:
        photos, mosaics = [], []
        for item, entry in inputs:
            try:
                if not (entry.sha256 and entry.recipe):
                    content_digest(*item.files)
                    self.inspector.recipe(item.source)
                    raise InputError(item.source, CHANGED)
            except InputError as error:
                self._fail(item, entry, error)
                continue
            if not self._is_current(item, entry):
                if self._is_mosaic(item):
                    mosaics.append((item, entry))
                else:
                    photos.append(Task(item.source, self._megapixels(item), inspect_input, (item, entry)))
        windows = [self._windows(item) for item, _ in mosaics]
        self.done = len(inputs) - len(photos) - len(mosaics)
        self.total = len(inputs) + sum(map(len, windows))
        self.on_progress(self.done, self.total)
        photos.sort(key=lambda task: -task.megapixels)  # so that no core waits at the end for one large photo
        megapixels = [*(task.megapixels for task in photos), *chain.from_iterable(windows)]
        with self._pool(megapixels, may_grow=not mosaics) as pool:
            self._inspect_photos(pool, photos)
            for (item, entry), sizes in zip(mosaics, windows, strict=True):
                after = self.done + len(sizes)
                self._inspect_mosaic(pool, item, entry)
                self.done = after
                self._step()

    def _is_mosaic(self, item: Input) -> bool:
        settings = self.inspector.settings
        return not files_in(settings).get("stereo") and is_mosaic(item.files[0], settings["window_px"])

    def _is_current(self, item: Input, entry: Entry) -> bool:
        record = self.folder.read_record(item.source)
        if record is None or (record.sha256, record.recipe) != (entry.sha256, entry.recipe):
            return False
        result = record.result
        if result.status == "failed" or (result.status == "partial" and result.kind == "mosaic"):
            return False  # the cause may have passed
        if result.kind == "photo" and is_geotiff(item.files[0]) and self._is_mosaic(item):
            return False  # rasterio has been installed since
        if result.kind == "mosaic":
            drop_work(self.folder, item.source)  # a run was killed between the record and this
        preview = self.folder.part("views", item.source) / PREVIEW_FILE
        return preview.exists() and all(self.folder.part(kind, item.source).exists() for kind in record.parts)

    def _megapixels(self, item: Input) -> float:
        if is_video(item.files[0]):
            return _VIDEO_MEGAPIXELS
        with suppress(Exception), Image.open(item.files[0]) as image:  # its worker says what is wrong with it
            return prod(image.size) / 1e6 * (_STEREO_WEIGHT if files_in(self.inspector.settings).get("stereo") else 1)
        return 12

    def _windows(self, item: Input) -> list[float]:
        """The megapixels of each, near enough to plan by."""
        size, side = tiff_size(item.files[0]), self.inspector.settings["window_px"] or WINDOW_PX
        count = min(10**6, prod(ceil(length / side) for length in size))
        return [prod(min(length, side + 2 * MARGIN_PX) for length in size) / 1e6] * count

    def _pool(self, megapixels: Sequence[float], *, may_grow: bool) -> AbstractContextManager[Pool]:
        if self.cluster:
            return nullcontext(self.cluster)
        return local_pool(self.job, self.inspector, self.workers, megapixels, may_grow=may_grow)

    def _step(self) -> None:
        self.done += 1
        self.on_progress(self.done, self.total)

    def _inspect_photos(self, pool: Pool, tasks: Sequence[Task]) -> None:
        for task, outcome in pool.run(tasks, len(tasks)):
            item, entry = task.arguments
            if isinstance(outcome, InputError):
                self._fail(item, entry, outcome)
            else:
                clear(self.folder, task.source)
                self.folder.write(outcome)
            self._step()

    def _inspect_mosaic(self, pool: Pool, item: Input, entry: Entry) -> None:
        try:
            record = MosaicRun(self.folder, self.inspector, item, entry).finish(pool, self._step)
            is_touched = stamp(item.files) != self.digests.stamps[item.source]
            sha256 = content_digest(*item.files) if is_touched else entry.sha256
            if (sha256, self.inspector.recipe(item.source)) != (entry.sha256, entry.recipe):
                clear(self.folder, item.source)
                raise InputError(item.source, CHANGED)
        except Exception as error:
            if isinstance(error, CracklineError | OSError) and not isinstance(error, InputError):
                raise  # the disk, the workers or the cluster: it would strike every other input too
            self._fail(item, entry, blamed(item.source, error))
        else:
            self.folder.write_record(record)
            if record.result.status == "ok":
                drop_work(self.folder, item.source)

    def _fail(self, item: Input, entry: Entry, error: InputError) -> None:
        set_aside(self.folder, item.source, entry.sha256)
        self.folder.write_record(Record(sha256=entry.sha256, recipe=entry.recipe, result=failure(item, error)))

"""Inspecting each input that a result folder still lacks."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import chain
from math import prod
from pathlib import Path

from pydantic_core import to_jsonable_python

from crackline.edits.carrying import carry_edits
from crackline.edits.drawing import measure_drawn_lines_again
from crackline.edits.store import EditStore
from crackline.errors import CracklineError, InputError
from crackline.io.inputs import Input, content_digest, find_inputs
from crackline.notices import counted, some
from crackline.options import InspectOptions, RunOptions, changed, files_in
from crackline.report.pictures import PREVIEW_FILE
from crackline.report.refresh import write_summaries
from crackline.report.stale import editing
from crackline.results import InputResult
from crackline.store.folder import Entry, Index, Record, ResultFolder
from crackline.survey.claim import check_apart, claim, clear, drop_work, keep_tables, locked, set_aside
from crackline.survey.cluster import cluster_pool
from crackline.survey.digests import Digests, stamp
from crackline.survey.inspector import Inspector, MeansFor
from crackline.survey.pool import local_pool
from crackline.survey.tasks import CHANGED, Job, Outcome, Pool, Task, blamed, inspect_input
from crackline.survey.walls.run import WallRun
from crackline.survey.windows.run import WindowedRun, window_megapixels
from crackline.tiling import thread_limit

OnProgress = Callable[[int, int], None]

_USUAL_MEGAPIXELS = 12  # for a file whose header does not say


def survey(
    roots: Sequence[Path],
    options: InspectOptions,
    means_for: MeansFor,
    folder: ResultFolder,
    on_progress: OnProgress,
    *,
    summarise: bool = True,
) -> list[str]:
    """Bring the folder up to date with the inputs. Progress counts photos, windows and the steps towards walls.

    Returns notes: on inputs that another method had measured, and on any of the user's files that were moved aside.
    """
    workers, scheduler, helpers = options["workers"], options["scheduler"], files_in(options).values()
    check_apart(folder, [*roots, *helpers])
    inputs = find_inputs(roots, [folder.path, *helpers], stereo=files_in(options).get("stereo"))
    inspector = Inspector(options, [item.source for item in inputs], means_for)
    connected = nullcontext() if scheduler is None else cluster_pool(Job.of(inspector), scheduler)
    with connected as cluster, locked(folder), thread_limit(workers or 0):
        digests = Digests(folder, inputs)
        run = _Run(folder, inspector, digests, cluster, on_progress)
        entries = tuple(map(run.entry, inputs))
        index = Index(
            crackline_version=version("crackline"),
            roots=tuple(sorted(_stored_path(root, folder) for root in roots)),
            finder=inspector.finder_name,
            model="" if inspector.masks else inspector.means.model,
            area_finder=inspector.area_finder_name,
            settings=to_jsonable_python(changed(options, RunOptions)),
            notices=inspector.notices,
            inputs=entries,
        )
        claim(folder, index)
        folder.sweep()
        digests.remember()
        notes = run.bring_up_to_date(list(zip(inputs, entries, strict=True)))
        index = folder.read_index()  # which now has the walls
        if unplaced := inspector.unplaced(index.inputs):
            folder.write_index(index.model_copy(update={"notices": (*index.notices, *unplaced)}))
        with editing(folder):
            if heirs := carry_edits(folder, index):
                notes.append(f"Edits have followed their photos to {some(heirs)}. Look them over in review.")
            measure_drawn_lines_again(folder, index)
        if not summarise:
            return notes
        summary = write_summaries(folder, options)
    summary.raise_faults()
    return notes + summary.notes


def _stored_path(path: Path, folder: ResultFolder) -> str:
    with suppress(ValueError):  # on Windows, another drive
        return Path(os.path.relpath(path.resolve(), folder.path.resolve())).as_posix()
    return path.resolve().as_posix()


@dataclass
class _Run:
    folder: ResultFolder
    inspector: Inspector
    digests: Digests
    cluster: Pool | None
    on_progress: OnProgress
    done: int = 0
    total: int = 0

    def entry(self, item: Input) -> Entry:
        recipe = ""
        with suppress(InputError):  # it fails by name when its turn comes
            recipe = self.inspector.recipe(item)
        files = tuple(_stored_path(file, self.folder) for file in item.files)
        return Entry(source=item.source, files=files, sha256=self.digests.sha256[item.source], recipe=recipe)

    def bring_up_to_date(self, inputs: Sequence[tuple[Input, Entry]]) -> list[str]:
        photos, mosaics, windows, remeasured = [], [], [], []
        for item, entry in inputs:
            try:
                if not (entry.sha256 and entry.recipe):
                    content_digest(*item.files)
                    self.inspector.recipe(item)
                    raise InputError(item.source, CHANGED)
            except InputError as error:
                self._fail(item, entry, error)
                continue
            source, record = self.inspector.source_of(item), self.folder.read_record(item.source)
            if record and self._is_current(record, entry, in_windows=source.in_windows):
                continue
            if record and record.result.method not in ("", self.inspector.means.widths_name):
                remeasured.append(entry)
            size_px = source.size_px(item.files[0])
            if source.in_windows:
                mosaics.append((item, entry))
                windows.append(window_megapixels(size_px, self.inspector.options))
            else:
                megapixels = (prod(size_px) / 1e6 or _USUAL_MEGAPIXELS) * source.weight
                photos.append(Task(item.source, megapixels, inspect_input, (item, entry)))
        notes = [self._before_another_method(remeasured, [entry for _, entry in inputs])] if remeasured else []
        self.done = len(inputs) - len(photos) - len(mosaics)
        self.total = len(inputs) + sum(map(len, windows))
        self.on_progress(self.done, self.total)
        photos.sort(key=lambda task: -task.megapixels)  # so that no core waits at the end for one large photo
        sizes = [*(task.megapixels for task in photos), *chain.from_iterable(windows)]
        here = local_pool(self.inspector, self.inspector.options["workers"], sizes, may_grow=not mosaics)
        with nullcontext(self.cluster) if self.cluster else here as pool:
            self._inspect_photos(pool, photos)
            for (item, entry), own in zip(mosaics, windows, strict=True):
                after = self.done + len(own)
                self._inspect_mosaic(pool, item, entry)
                self.done = after
                self._step()
            WallRun(self.folder, self.inspector, inputs, partial(self._counted, pool)).bring_up_to_date()
        return notes

    def _before_another_method(self, remeasured: Sequence[Entry], entries: Sequence[Entry]) -> str:
        """Keeps the tables, which may have been signed off, and says what will differ from them."""
        note = f"Measured again by another method, so grades may differ: {counted(len(remeasured), 'input')}."
        edits = EditStore(self.folder, entries)
        if reviewed := [entry.source for entry in remeasured if edits.read(entry).edits]:
            note += f" Look again at those that were reviewed: {some(reviewed)}."
        return f"{note} The earlier tables are in {kept}." if (kept := keep_tables(self.folder)) else note

    def _is_current(self, record: Record, entry: Entry, *, in_windows: bool) -> bool:
        if (record.sha256, record.recipe) != (entry.sha256, entry.recipe):
            return False
        result = record.result
        if result.status == "failed" or (result.status == "partial" and in_windows):
            return False  # the cause may have passed
        if in_windows and result.pyramid is None:
            return False  # rasterio has been installed since
        if in_windows:
            drop_work(self.folder, entry.source)  # a run was killed between the record and this
        preview = self.folder.part("views", entry.source) / PREVIEW_FILE
        return preview.exists() and all(self.folder.part(kind, entry.source).exists() for kind in record.parts)

    def _counted(self, pool: Pool, tasks: Iterable[Task], count: int) -> Iterator[tuple[Task, Outcome]]:
        """For tasks whose number is not known at the start."""
        self.total += count
        for finished in pool(tasks, count):
            yield finished
            self._step()

    def _step(self) -> None:
        self.done += 1
        self.on_progress(self.done, self.total)

    def _inspect_photos(self, pool: Pool, tasks: Sequence[Task]) -> None:
        for task, outcome in pool(tasks, len(tasks)):
            item, entry = task.arguments
            if isinstance(outcome, InputError):
                self._fail(item, entry, outcome)
            else:
                clear(self.folder, task.source)
                self.folder.write(outcome)
            self._step()

    def _inspect_mosaic(self, pool: Pool, item: Input, entry: Entry) -> None:
        try:
            record = WindowedRun(self.folder, self.inspector, item, entry).finish(pool, self._step)
            is_touched = stamp(item.files) != self.digests.stamps[item.source]
            sha256 = content_digest(*item.files) if is_touched else entry.sha256
            if (sha256, self.inspector.recipe(item)) != (entry.sha256, entry.recipe):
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
        is_own = error.file in (item.source, str(item.files[0]))
        result = InputResult.failure(item.source, error.cause if is_own else f"{Path(error.file).name}: {error.cause}")
        self.folder.write_record(Record(sha256=entry.sha256, recipe=entry.recipe, result=result))

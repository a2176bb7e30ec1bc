"""What a worker does. It only reads: what it makes is sent back, and written by the run that holds the lock."""

import gc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Self
from uuid import uuid4

import cv2
from threadpoolctl import threadpool_limits

from crackline.errors import CracklineError, InputError, UsageError
from crackline.io.inputs import Input, content_digest
from crackline.io.photos import picture_bytes
from crackline.options import InspectOptions, checked, files_in
from crackline.pipeline import inspect_scene
from crackline.report.pictures import picture_files
from crackline.store.folder import PARTS, Entry, Files, Record, part_name
from crackline.survey.area_maps import area_maps
from crackline.survey.inspector import Inspector, MeansFor
from crackline.tiling import in_parallel, thread_limit

Outcome = Files | InputError
CHANGED = "it, or its mask, changed while it was being inspected. Run the command again"
_loading = Lock()


@dataclass(frozen=True)
class Task:
    source: str
    megapixels: float
    """Of the picture that it holds at once, which decides its memory."""
    function: Callable[..., Files]
    """Is called with an Inspector and the arguments."""
    arguments: tuple[Any, ...]

    def killed_its_worker(self) -> InputError:
        return InputError(self.source, "each worker that tried it died: it ran out of memory, or crashed")


Pool = Callable[[Iterable[Task], int], Iterator[tuple[Task, Outcome]]]
"""Given tasks and their count, yields each once, as it finishes. Only a few are taken ahead of time."""


@dataclass(frozen=True)
class Job:
    """What a worker needs to build the same Inspector as the run's."""

    options: InspectOptions = field(repr=False, compare=False)
    sources: tuple[str, ...] = field(repr=False, compare=False)
    means_for: MeansFor = field(compare=False)
    software: str
    name: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, inspector: Inspector) -> Self:
        # A worker may have another working folder.
        paths = {name: path.absolute() for name, path in files_in(inspector.options).items()}
        options = checked(InspectOptions, {**inspector.options, **paths})
        return cls(options, inspector.sources, inspector.means_for, _software(inspector))


def _software(inspector: Inspector) -> str:
    finders = " and ".join(filter(None, (inspector.finder_name, inspector.area_finder_name)))
    return f"Crackline {version('crackline')} with {finders}"


@lru_cache(maxsize=1)
def _load(job: Job) -> Inspector:
    inspector = Inspector(job.options, job.sources, job.means_for)
    if _software(inspector) != job.software:
        raise UsageError(f"a worker has {_software(inspector)}, but this run has {job.software}")
    threadpool_limits(1)
    gc.collect()
    return inspector


def perform_in_worker(job: Job, task: Task, threads: int, has_spare: Callable[[], bool] = lambda: False) -> Outcome:
    with _loading:
        inspector = _load(job)
    return perform(inspector, task, threads, has_spare)


def perform(inspector: Inspector, task: Task, threads: int, has_spare: Callable[[], bool] = lambda: False) -> Outcome:
    """Whatever goes wrong with one input fails that input alone: a survey runs unattended.

    Once `has_spare` says so, it takes twice the threads.
    """
    cv2.setNumThreads(threads)
    try:
        with thread_limit(lambda: 2 * threads if has_spare() else threads):
            return task.function(inspector, *task.arguments)
    except UsageError:
        raise
    except Exception as error:
        return blamed(task.source, error)


def blamed(source: str, error: Exception) -> InputError:
    """A new error, since the old one's traceback would keep the picture alive."""
    if isinstance(error, InputError):
        return InputError(error.file, error.cause)
    if isinstance(error, MemoryError):
        return InputError(source, "there is not enough memory for it")
    return InputError(source, str(error) if isinstance(error, CracklineError) else f"unexpected error: {error!r}")


def inspect_input(inspector: Inspector, item: Input, entry: Entry) -> Files:
    """An input that is held whole: all of its parts, and its record last."""
    source = item.source
    with TemporaryDirectory(prefix="crackline-") as scratch:
        scene = inspector.open(item, Path(scratch))
        inspected = inspect_scene(scene, inspector.means)
        result, files = inspected.result, {}
        if scene.write_video:
            scene.write_video(result.cracks, video := Path(scratch, "annotated.mp4"))
            files[part_name("video", source)] = video.read_bytes()
    # Not among the others: a thread of its own could not reuse the memory that finding has freed.
    files[part_name("mask", source)] = picture_bytes(inspected.mask, ".png")
    encoders: list[Callable[[], dict[str, bytes]]] = [
        lambda: {} if scene.is_in_file else {part_name("picture", source): picture_bytes(inspected.picture, ".png")},
        lambda: picture_files(source, inspected.picture, result.cracks, result.areas),
        lambda: {part_name(kind, source): content for kind, content in area_maps(result).items()},
    ]
    for encoded in in_parallel(call, encoders):
        files |= encoded
    if (content_digest(*item.files), inspector.recipe(item)) != (entry.sha256, entry.recipe):
        raise InputError(source, CHANGED)
    parts = tuple(kind for kind in PARTS if part_name(kind, source) in files)
    return files | dict(Record(sha256=entry.sha256, recipe=entry.recipe, parts=parts, result=result).files)

"""Copying photos into a job, and taking them out again. No photo is ever written over or deleted."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from uuid import uuid4

from crackline.app import scales
from crackline.app.job import Job
from crackline.app.shelf import free_path
from crackline.errors import InputError, UsageError
from crackline.io.atomic import replace_file, writing
from crackline.io.inputs import find_inputs
from crackline.io.names import portable
from crackline.io.photos import PICTURE_SUFFIXES
from crackline.io.unread import UNREAD
from crackline.io.video import VIDEO_SUFFIXES
from crackline.survey.claim import locked, set_aside
from crackline.survey.run import OnProgress

MOST_DROPPED_BYTES = 2_000_000_000
_REMOVED = "removed"
_ROOM_FOR_RESULTS = 2  # times the photo's own size


def check_dropped(job: Job, name: str, size_bytes: int) -> None:
    """Raises InputError for a file that is not worth sending. The page asks first, so that nobody waits for a no."""
    path = PurePosixPath(name)
    if path.is_absolute() or any(part.startswith(".") for part in path.parts):
        raise InputError(name, "a hidden file, or one outside the job")
    if path.suffix.lower() not in PICTURE_SUFFIXES | VIDEO_SUFFIXES:
        raise InputError(name, UNREAD.get(path.suffix.lower(), "not a photo or a video"))
    if size_bytes == 0:
        raise InputError(name, "the file is empty")
    if size_bytes > MOST_DROPPED_BYTES:
        limit = f"{size_bytes / 1e9:.1f} GB is too large to drop here: the limit is {MOST_DROPPED_BYTES / 1e9:g} GB"
        raise InputError(name, f'{limit}. Use "Choose a folder", which can read it where it lies')
    _check_room(job, name, size_bytes)


def _check_room(job: Job, name: str, size_bytes: int) -> None:
    if _ROOM_FOR_RESULTS * size_bytes > (free := shutil.disk_usage(job.path).free):
        raise InputError(name, f"{size_bytes / 1e9:.1f} GB and the results will not fit in {free / 1e9:.1f} GB of disk")


def take_in(job: Job, name: str, chunks: Iterable[bytes]) -> None:
    """A photo that is there already is not added twice. Another of its name gets a number."""
    wanted, arriving = job.own_photos / portable(name), job.path / f".{uuid4().hex}.partial"
    try:
        with writing(wanted):
            with arriving.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            wanted.parent.mkdir(parents=True, exist_ok=True)
            with job.folder.lock(".photos.lock"):
                namesakes = (each for each in wanted.parent.iterdir() if each.name.startswith(wanted.stem))
                if not any(filecmp.cmp(arriving, each, shallow=False) for each in namesakes):
                    job.replan([*job.roots, job.own_photos])
                    replace_file(arriving, free_path(wanted, wanted.suffix))
    finally:
        arriving.unlink(missing_ok=True)


def copy_folder(job: Job, folder: Path, on_progress: OnProgress) -> list[str]:
    """Returns what could not be copied."""
    inputs, notes = find_inputs([folder], [job.path]), []
    _check_room(job, str(folder), sum(item.files[0].stat().st_size for item in inputs if item.files[0].exists()))
    for done, item in enumerate(inputs):
        on_progress(done, len(inputs))
        try:
            file = item.files[0].open("rb")
        except OSError as error:
            notes.append(f"{item.source} was not copied: {error.strerror}")
            continue
        with file:
            take_in(job, item.source, iter(partial(file.read, 1 << 20), b""))
    return notes


def take_out(job: Job, source: str) -> None:
    item = job.input(source)
    if not all(map(job.holds, item.files)):
        raise UsageError(f"{source} is read where it lies. Move it out of {item.files[0].parent} to leave it out")
    with locked(job.folder):
        scales.forget(job, source)
        job.replan()
        _put_aside(job, [source], item.files)


def take_all_out(job: Job) -> None:
    """Folders that were read where they lie are only let go of."""
    copies = [file for item in job.inputs() for file in item.files if job.holds(file)]
    with locked(job.folder):
        job.replan(roots=[], scales=None)
        _put_aside(job, [entry.source for entry in job.folder.read_index().inputs] if job.has_begun else [], copies)


def _put_aside(job: Job, sources: Iterable[str], copies: Iterable[Path]) -> None:
    """Photos go into `removed`, since they may be the only copies, and their results into `superseded`."""
    for file in copies:
        (job.path / _REMOVED).mkdir(exist_ok=True)
        replace_file(file, free_path(job.path / _REMOVED / file.name, file.suffix))
    for source in sources:
        set_aside(job.folder, source, None)

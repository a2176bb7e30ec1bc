"""The long steps of a job, each through the public call that the command uses."""

import os
from pathlib import Path

from crackline import api
from crackline.app.job import PLAN_FILE, Job
from crackline.app.shelf import folder_name
from crackline.changes.folder import is_comparison
from crackline.io.atomic import write_atomic
from crackline.io.photos import write_picture
from crackline.results import Frozen
from crackline.store.versioned import read_cache
from crackline.survey.run import OnProgress
from crackline.synth.demo import MM_PER_PX, STANDARD, demo_scene

_COMPARED_FILE = ".compared.json"


class Compared(Frozen):
    """A job's last comparison. Both paths are relative to the job, where the system allows it."""

    earlier: str
    folder: str


def inspect(job: Job, on_progress: OnProgress) -> list[str]:
    notes = api.inspect_into(job.path, job.roots, on_progress=on_progress, **job.options)
    (job.path / PLAN_FILE).unlink(missing_ok=True)
    return notes


def prepare_demo(job: Job) -> None:
    write_picture(job.own_photos / "wall.png", demo_scene().rgb)
    job.choose({"standard": STANDARD})
    job.replan([job.own_photos], mm_per_px=MM_PER_PX, tone="srgb")


def compare(job: Job, earlier: Job, dates: tuple[str | None, str | None], on_progress: OnProgress) -> list[str]:
    """Into a folder beside the job. Cracks keep their names from the earlier job's own comparison."""
    out = job.path.with_name(f"{job.path.name} - changes since {folder_name(earlier.path.name)}")
    past = comparison_of(earlier)
    follows = past[1] if past and past[0] != job else None
    api.compare(
        earlier.path,
        job.path,
        out=out,
        follows=follows,
        before_date=dates[0],
        after_date=dates[1],
        on_progress=on_progress,
    )
    is_near = earlier.path.drive == job.path.drive
    where = os.path.relpath(earlier.path, job.path) if is_near else str(earlier.path)
    write_atomic(job.path / _COMPARED_FILE, Compared(earlier=where, folder=f"../{out.name}").model_dump_json())
    return []


def comparison_of(job: Job) -> tuple[Job, Path] | None:
    """The earlier job that it was last compared with, and the comparison's folder."""
    if (last := read_cache(job.path / _COMPARED_FILE, Compared)) and is_comparison(job.path / last.folder):
        return Job((job.path / last.earlier).resolve()), (job.path / last.folder).resolve()
    return None

"""A job's run, through the public call that the command uses."""

from crackline import api
from crackline.app.job import PLAN_FILE, Job
from crackline.io.photos import write_picture
from crackline.survey.run import OnProgress
from crackline.synth.demo import MM_PER_PX, STANDARD, demo_scene


def inspect(job: Job, on_progress: OnProgress) -> list[str]:
    notes = api.inspect_into(job.path, job.roots, on_progress=on_progress, **job.options)
    (job.path / PLAN_FILE).unlink(missing_ok=True)
    return notes


def prepare_demo(job: Job) -> None:
    write_picture(job.own_photos / "wall.png", demo_scene().rgb)
    job.choose({"standard": STANDARD})
    job.replan([job.own_photos], mm_per_px=MM_PER_PX, tone="srgb")

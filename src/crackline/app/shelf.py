"""The user's jobs: those in the folder of jobs, and those that were opened from elsewhere."""

import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

from crackline.app.job import PLAN_FILE, Job, Plan
from crackline.errors import UsageError
from crackline.io.atomic import write_atomic, writing
from crackline.io.names import portable
from crackline.options import ReportOptions, checked
from crackline.results import Frozen
from crackline.store.signing import user_folder
from crackline.store.versioned import read_cache

_RECENT_FILE = "recent.json"
_MOST_RECENT, _LONGEST_NAME = 200, 60


class _Recent(Frozen):
    folders: tuple[Path, ...] = ()


class Shelf:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self._lock = threading.Lock()
        self._known: dict[str, Job] = {}

    def jobs(self) -> list[Job]:
        """The last opened first."""
        folders = list(self._recent())
        with suppress(OSError):
            folders += sorted(self.home.iterdir())
        jobs = [job for job in map(Job, dict.fromkeys(folders)) if job.exists]
        self._known = {job.key: job for job in jobs}
        return jobs

    def job(self, key: str) -> Job:
        job = self._known.get(key) or next((each for each in self.jobs() if each.key == key), None)
        if job is None or not job.exists:
            raise UsageError("this job's folder has been moved or deleted. Open it from the list of jobs")
        return job

    def open(self, folder: Path) -> Job:
        if not (job := Job(folder.resolve())).exists:
            raise UsageError(f"{folder} is not a job. To inspect the photos in it, start a new job")
        with self._lock:
            folders = tuple(dict.fromkeys([job.path, *self._recent()]))[:_MOST_RECENT]
            write_atomic(user_folder() / _RECENT_FILE, _Recent(folders=folders).model_dump_json(indent=1))
        return job

    def new(self, title: str) -> Job:
        if not (title := " ".join(title.split())):
            raise UsageError("give the job a name, such as the structure and the day")
        checked(ReportOptions, {"title": title})
        with self._lock, writing(self.home):
            job = Job(free_path(self.home / folder_name(title)))
            job.path.mkdir(parents=True)
        job.choose({"title": title})
        write_atomic(job.path / PLAN_FILE, Plan().model_dump_json())
        return self.open(job.path)

    def _recent(self) -> tuple[Path, ...]:
        return (read_cache(user_folder() / _RECENT_FILE, _Recent) or _Recent()).folders


def folder_name(title: str) -> str:
    """One that every desktop allows, and that is neither hidden nor a path.

    >>> folder_name("../A14: pier 3/4 <north>.")
    'A14 pier 3 4 north'
    """
    words = "".join(letter if letter.isalnum() or letter in "-_,.()+&'" else " " for letter in title).split()
    return portable(" ".join(words)[:_LONGEST_NAME].strip(". ") or "Job")


def free_path(wanted: Path, suffix: str = "") -> Path:
    """It, or the first of "it (2)", "it (3)" and so on that is not taken."""
    stem = wanted.name.removesuffix(suffix)
    paths = (wanted.with_name(f"{stem} ({number}){suffix}") if number > 1 else wanted for number in count(1))
    return next(path for path in paths if not path.exists())

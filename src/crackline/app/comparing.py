"""A job's comparison with an earlier one. It lies beside the job, which remembers where."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from crackline import api
from crackline.app.job import Job
from crackline.app.shelf import folder_name
from crackline.changes.folder import is_comparison
from crackline.io.atomic import write_atomic
from crackline.report.opened import OpenedFolder
from crackline.results import Frozen
from crackline.store.versioned import read_cache
from crackline.survey.run import OnProgress

_COMPARED_FILE = ".compared.json"


class _Stored(Frozen):
    """Paths are relative to the job, where the system allows it."""

    earlier: str
    folder: str
    fingerprints: tuple[str, str]


@dataclass(frozen=True)
class Compared:
    earlier: Job
    later: Job
    folder: Path
    fingerprints: tuple[str, str]

    @property
    def is_stale(self) -> bool:
        """Either job has been inspected or reviewed since. An earlier one that is out of reach is taken as it was."""
        jobs = zip((self.earlier, self.later), self.fingerprints, strict=True)
        return any(job.has_begun and _fingerprint(job) != then for job, then in jobs)


def compare(job: Job, earlier: Job, dates: tuple[str | None, str | None], on_progress: OnProgress) -> list[str]:
    """Cracks keep their names from the earlier job's own comparison."""
    out = job.path.with_name(f"{job.path.name} - changes since {folder_name(earlier.path.name)}")
    past, fingerprints = comparison_of(earlier), (_fingerprint(earlier), _fingerprint(job))
    api.compare(
        earlier.path,
        job.path,
        out=out,
        follows=past.folder if past and past.earlier != job else None,
        before_date=dates[0],
        after_date=dates[1],
        on_progress=on_progress,
    )
    where = os.path.relpath(earlier.path, job.path) if earlier.path.drive == job.path.drive else str(earlier.path)
    stored = _Stored(earlier=where, folder=f"../{out.name}", fingerprints=fingerprints)
    write_atomic(job.path / _COMPARED_FILE, stored.model_dump_json())
    return []


def comparison_of(job: Job) -> Compared | None:
    if (last := read_cache(job.path / _COMPARED_FILE, _Stored)) and is_comparison(job.path / last.folder):
        earlier, folder = ((job.path / path).resolve() for path in (last.earlier, last.folder))
        return Compared(Job(earlier), job, folder, last.fingerprints)
    return None


def _fingerprint(job: Job) -> str:
    opened = OpenedFolder(job.folder)
    return hashlib.sha256("".join(map(opened.fingerprint, opened.index.inputs)).encode()).hexdigest()

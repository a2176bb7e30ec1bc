"""A job is a result folder. The app adds only its plan: what to inspect next, and how."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from crackline.errors import UsageError
from crackline.grade.choices import ReportSettings
from crackline.io.atomic import write_atomic
from crackline.io.folders import INDEX_FILE
from crackline.io.inputs import Input, find_inputs
from crackline.options import InspectOptions, ReportOptions, checked, declarations, files_in
from crackline.report.opened import settings_of
from crackline.report.stale import editing, mark_all_stale
from crackline.store.folder import ResultFolder
from crackline.store.versioned import Versioned, read_versioned

PLAN_FILE = "plan.json"
"""It is there from a change of photos or scale until the run that takes that in has ended."""
PHOTOS, SCALES_FILE = "photos", "photo-scales.csv"


class Plan(Versioned):
    roots: tuple[str, ...] = ()
    """Paths are relative to the job where they lie inside it, so that it can be moved."""
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it


@dataclass(frozen=True)
class Job:
    path: Path

    @property
    def key(self) -> str:
        """Stands for its path in addresses."""
        return hashlib.sha256(os.fsencode(self.path)).hexdigest()[:12]

    @property
    def folder(self) -> ResultFolder:
        return ResultFolder(self.path)

    @property
    def has_begun(self) -> bool:
        return (self.path / INDEX_FILE).is_file()

    @property
    def needs_run(self) -> bool:
        return (self.path / PLAN_FILE).is_file()

    @property
    def exists(self) -> bool:
        return os.access(self.path / INDEX_FILE, os.F_OK) or os.access(self.path / PLAN_FILE, os.F_OK)

    @property
    def own_photos(self) -> Path:
        """Where copies go. Walls are named after it."""
        return next((root for root in self.roots if self.holds(root)), self.path / PHOTOS / self.path.name)

    def holds(self, file: Path) -> bool:
        return file.is_relative_to(self.path / PHOTOS)

    @property
    def settings(self) -> ReportSettings:
        return settings_of(self.folder)

    @property
    def title(self) -> str:
        return self.settings.title or self.path.name

    def choose(self, choices: Mapping[str, Any]) -> None:
        """Store these `ReportOptions`, none of which needs another run."""
        with editing(self.folder):
            before = self.settings
            if settings_of(self.folder, checked(ReportOptions, choices)) != before:
                mark_all_stale(self.folder)

    @property
    def plan(self) -> Plan:
        """The last run's, whether the app or the command began it, unless it has been changed here since."""
        plan, index = self.path / PLAN_FILE, self.path / INDEX_FILE
        if self.needs_run and not (self.has_begun and index.stat().st_mtime_ns > plan.stat().st_mtime_ns):
            return read_versioned(plan, Plan)
        last = self.folder.read_index()
        spent = {*declarations(ReportOptions), "seconds"}  # the folder remembers those, and a recording is now a file
        options = {name: value for name, value in last.settings.items() if name not in spent}
        return Plan(roots=last.roots, options=options)

    def replan(self, roots: Sequence[Path] | None = None, **changes: Any) -> None:
        """An option of None is taken back. Raises UsageError, having changed nothing, for any that cannot be run."""
        options = {name: value for name, value in (self.plan.options | changes).items() if value is not None}
        checked(InspectOptions, options)
        roots = list(dict.fromkeys(self.roots if roots is None else roots))
        stored = (root.relative_to(self.path) if root.is_relative_to(self.path) else root for root in roots)
        plan = Plan(roots=tuple(root.as_posix() for root in stored), options=options)
        write_atomic(self.path / PLAN_FILE, plan.model_dump_json(indent=1))

    @property
    def roots(self) -> list[Path]:
        return [Path(os.path.normpath(self.path / root)) for root in self.plan.roots]

    @property
    def options(self) -> InspectOptions:
        options = checked(InspectOptions, self.plan.options)
        return cast(InspectOptions, options | {name: self._located(file) for name, file in files_in(options).items()})

    def _located(self, file: Path) -> Path:
        """A run stores a file as it was given, which is often from the folder that holds the job."""
        own = [self.path / SCALES_FILE] * (file.name == SCALES_FILE)
        return next(filter(Path.exists, [*own, self.path.parent / file]), file)

    def inputs(self) -> list[Input]:
        """Those that can be reached now. A memory card may be out."""
        files = files_in(self.options)
        with suppress(UsageError):  # there are none
            roots = list(filter(Path.exists, self.roots))
            return find_inputs(roots, [self.path, *files.values()], stereo=files.get("stereo"))
        return []

    def input(self, source: str) -> Input:
        if item := next((each for each in self.inputs() if each.source == source), None):
            return item
        raise UsageError(f"{source} is no longer among this job's photos")

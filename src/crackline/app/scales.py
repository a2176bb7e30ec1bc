"""A job's scale: one for every photo, which is an option, or each photo's own, which is a row of its table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from crackline.app.job import SCALES_FILE, Job
from crackline.errors import UsageError
from crackline.io.tables import write_table
from crackline.options import ScaleChoice, checked, declarations, reference_points
from crackline.scale.table import PhotoFacts, read_photo_table

_NAMES = tuple(declarations(ScaleChoice))
_NO_SCALE = dict.fromkeys(_NAMES)


def _given(choice: Mapping[str, Any]) -> dict[str, Any]:
    return {name: choice[name] for name in _NAMES if choice.get(name) is not None}


def common_scale(job: Job) -> dict[str, Any]:
    return _given(job.options)


def own_scales(job: Job) -> dict[str, dict[str, Any]]:
    return {source: own for source, facts in _rows(job).items() if (own := _given(facts.scale))}


def set_common_scale(job: Job, scale: Mapping[str, Any]) -> None:
    """It takes the place of every photo's own. An empty one leaves the job in pixels."""
    if reference_points(choice := checked(ScaleChoice, scale)):
        raise UsageError("points belong to one photo")
    rows = {source: replace(facts, scale={}) for source, facts in _rows(job).items()}
    job.replan(**choice, scales=_written(job, rows))


def set_own_scale(job: Job, source: str, scale: Mapping[str, Any]) -> None:
    """It takes the place of a common scale. An empty one takes the photo's away."""
    job.input(source)
    rows = _rows(job)
    rows[source] = replace(rows.get(source, PhotoFacts()), scale=checked(ScaleChoice, scale))
    job.replan(**_NO_SCALE, scales=_written(job, rows))


def use_table(job: Job, table: Path) -> list[str]:
    """Take a user's own table of scales and elements. Returns what in it went unused."""
    rows, notices = read_photo_table(table, [item.source for item in job.inputs()])
    replaced = _NO_SCALE if any(_given(facts.scale) for facts in rows.values()) else {}
    job.replan(**replaced, scales=_written(job, rows))
    return list(map(str, notices))


def forget(job: Job, source: str) -> None:
    """Before a photo leaves, so that another of its name does not get its scale."""
    if (rows := _rows(job)).pop(source, None):
        job.replan(scales=_written(job, rows))


def _rows(job: Job) -> dict[str, PhotoFacts]:
    """A table that can no longer be read gives no scale, stops a run by name, and is replaced by the next one set."""
    table = job.options["scales"]
    try:
        return read_photo_table(Path(table), [item.source for item in job.inputs()])[0] if table else {}
    except UsageError:
        return {}


def _written(job: Job, rows: Mapping[str, PhotoFacts]) -> str | None:
    """The option that names the table, if it has a row that says anything."""
    cells = []
    for source, facts in rows.items():
        row = {name: _cell(name, value) for name, value in _given(facts.scale).items()}
        row |= {"element": facts.element or None, "chainage_m": facts.chainage_m, "clock": facts.clock}
        if any(value is not None for value in row.values()):
            cells.append({"source": source, **row})
    if not cells:
        return None
    write_table(job.path / SCALES_FILE, ["source", *_NAMES, "element", "chainage_m", "clock"], cells)
    return SCALES_FILE


def _cell(name: str, value: Any) -> object:
    if name == "mm_per_px":
        return "x".join(map(str, dict.fromkeys(value)))
    return " ".join(map(str, value)) if isinstance(value, tuple) else value

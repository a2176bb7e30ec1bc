"""The two visits' names and dates, checked against each other, the comparison that they follow and their last run."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from crackline.changes.model import Comparison, VisitRecord
from crackline.changes.visits import Visit
from crackline.errors import UsageError

_DIGEST_LETTERS = 12


def visit_records(
    visits: Sequence[Visit],
    dates: Sequence[date | None],
    out: Path,
    past: Comparison | None,
    last_run: Comparison | None,
) -> tuple[VisitRecord, VisitRecord]:
    """A date that was given once holds until another is."""
    paths = [visit.path.resolve() for visit in visits]
    names = [f"{path.parent.name}/{path.name}" if paths[0].name == paths[1].name else path.name for path in paths]
    earlier = [last_run and last_run.before, past and past.after], [last_run and last_run.after]
    records = []
    for name, visit, given, kept in zip(names, visits, dates, earlier, strict=True):
        given = given or next(
            (each.date for each in kept if isinstance(each, VisitRecord) and each.is_date_given), None
        )
        pictures = tuple(entry.sha256[:_DIGEST_LETTERS] for entry in visit.opened.index.inputs if entry.sha256)
        day = given or visit.date
        records.append(VisitRecord(name=name, pictures=pictures, date=day, is_date_given=bool(given)))
    first, second = records
    if past and not first.is_same(past.after):
        raise UsageError(
            f"the comparison to follow ends with {past.after.name}, which shares no picture with {first.name}"
        )
    if last_run and not (first.is_same(last_run.before) and second.is_same(last_run.after)):
        raise UsageError(
            f"{out} holds the comparison of {last_run.before.name} and {last_run.after.name}. Choose another --out"
        )
    if last_run and last_run.follows_another and not past:
        raise UsageError(f"{out} holds names and histories from earlier visits. Give --follows again, to keep them")
    if first.date and second.date and second.date < first.date:
        raise UsageError(
            f"{first.name} is of {first.date}, and so later than {second.name}, of {second.date}. "
            "Give the earlier visit first. If a camera's clock was wrong, add --before-date and --after-date"
        )
    return first, second

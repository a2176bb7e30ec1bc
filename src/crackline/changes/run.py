"""Two result folders to a comparison, and a person's verdict on one of its rows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crackline.changes import folder as stored
from crackline.changes.links import links_between
from crackline.changes.looking import TRIES, look
from crackline.changes.model import VERDICTS, Change, Comparison, Drawing, Overruling, VisitRecord
from crackline.changes.names import overruled, place_of
from crackline.changes.rows import Roster, worst_first
from crackline.changes.sheet import on_sheet
from crackline.changes.show import publish
from crackline.changes.visits import Visit
from crackline.errors import UsageError
from crackline.geometry import Pixels
from crackline.io.atomic import write_atomic
from crackline.io.pyramid import jpeg, within
from crackline.notices import counted
from crackline.report.pictures import read_preview

_DRAWING_PX = 2000
_SCALES_AGREE = 0.08


def compare_into(
    out: Path,
    before: Path,
    after: Path,
    dates: tuple[date | None, date | None],
    on_progress: Callable[[int, int], None],
) -> tuple[Comparison, list[str]]:
    """Also returns notes on any of the user's files that were moved aside."""
    past = stored.read_comparison(before) if stored.is_comparison(before) else None
    inputs = [before, after, *([before / past.after.folder] if past else [])]
    if past:
        before, dates = inputs[-1], (dates[0] or past.after.date, dates[1])
    if before.resolve() == after.resolve():
        raise UsageError(
            f"{after} is both the earlier and the later visit. Inspect each visit into a folder of its own"
        )
    stored.check_is_free(out, inputs)
    visits = Visit(before), Visit(after)
    records = _records(visits, dates, out)
    words = _earlier_words(out, records)
    with TemporaryDirectory(prefix="crackline-") as name:
        sizes_px = _look(*visits, Path(name), on_progress)
        roster = Roster(records, past)
        changes, unmatched = overruled(roster.rows(*visits, sizes_px), words)
        changes, is_sheet_in_mm = on_sheet(visits[1], changes)
        comparison = Comparison(
            before=records[0],
            after=records[1],
            changes=worst_first(changes),
            warnings=tuple(_warnings(*visits, past, len(unmatched))),
            missing=tuple(
                f"{record.name}: {fault}"
                for record, visit in zip(records, visits, strict=True)
                for fault in visit.faults
            ),
            drawings=tuple(_drawings(visits, changes)),
            names_used=roster.names_used,
            inches=visits[1].opened.settings.inches,
            is_sheet_in_mm=is_sheet_in_mm,
            unmatched=unmatched,
        )
        with stored.locked(out):
            _keep_pictures(out, comparison, visits, Path(name))
            stored.write_comparison(out, comparison)
            return comparison, publish(out, comparison)


def overrule(folder: Path, name: str, change: str | None, note: str = "") -> tuple[Comparison, list[str]]:
    """A `change` of None takes an earlier overruling back."""
    stored.read_comparison(folder)
    with stored.locked(folder):
        comparison = stored.read_comparison(folder)
        row = next((each for each in comparison.changes if each.name.casefold() == name.strip().casefold()), None)
        if row is None:
            raise UsageError(f"{folder} has no crack named {name!r}")
        verdict = next((each for each in VERDICTS if each == (change or "").strip().casefold()), None)
        if change is not None and verdict is None:
            raise UsageError(f"{change!r} is no verdict. Give one of: {', '.join(VERDICTS)}")
        word = verdict and Overruling(change=verdict, note=note, sha256=row.sha256, place_px=place_of(row))
        changes = (each.model_copy(update={"overruled": word}) if each is row else each for each in comparison.changes)
        comparison = comparison.model_copy(update={"changes": worst_first(changes)})
        stored.write_comparison(folder, comparison)
        return comparison, publish(folder, comparison)


def _records(visits: Sequence[Visit], dates: Sequence[date | None], out: Path) -> tuple[VisitRecord, VisitRecord]:
    paths = [visit.path.resolve() for visit in visits]
    names = [f"{path.parent.name}/{path.name}" if paths[0].name == paths[1].name else path.name for path in paths]
    first, second = (
        VisitRecord(name=name, folder=stored.relative(visit.path, out), date=given or visit.date)
        for name, visit, given in zip(names, visits, dates, strict=True)
    )
    if first.date and second.date and second.date < first.date:
        raise UsageError(
            f"{first.name} is of {first.date}, and so later than {second.name}, of {second.date}. "
            "Give the earlier visit first. If a camera's clock was wrong, add --before-date and --after-date"
        )
    return first, second


def _earlier_words(out: Path, records: Sequence[VisitRecord]) -> list[Overruling]:
    if not stored.is_comparison(out):
        return []
    earlier = stored.read_comparison(out)
    if [earlier.before.folder, earlier.after.folder] != [record.folder for record in records]:
        raise UsageError(
            f"{out} holds the comparison of {earlier.before.name} and {earlier.after.name}. Choose another --out"
        )
    return [*(each.overruled for each in earlier.changes if each.overruled), *earlier.unmatched]


def _look(before: Visit, after: Visit, scratch: Path, on_progress: Callable[[int, int], None]) -> list[tuple[int, int]]:
    """Every patch goes into `scratch`, since which are worth showing is known only at the end. Returns their sizes."""
    for visit in (visit for visit in (before, after) if not visit.plates):
        cause = f", such as {visit.faults[0]}" if visit.faults else ""
        raise UsageError(f"{visit.path}: none of its pictures can be read{cause}")
    done, sizes_px = count(1), list[tuple[int, int]]()
    plates = len(before.plates) + len(after.plates)
    links = links_between(before.plates, after.plates, lambda: on_progress(next(done), 3 * plates))
    if not links:
        raise UsageError(
            f"{before.path} and {after.path} have no surface in common. Pictures are paired by the concrete's grain, "
            "so they must show it sharply, from within about 30° and five times the distance of each other"
        )

    def keep(earlier: Pixels, later: Pixels) -> int:
        for side, rgb in (("before", earlier), ("after", later)):
            write_atomic(scratch / f"{len(sizes_px)}-{side}.jpg", jpeg(rgb, 88))
        sizes_px.append((earlier.shape[1], earlier.shape[0]))
        return len(sizes_px) - 1

    steps, looked = TRIES * len(links), count(1)
    look(before, after, links, keep, lambda: on_progress(plates + 2 * plates * next(looked) // steps, 3 * plates))
    for link in links:
        link.coarse.picture.is_paired = link.fine.picture.is_paired = True
    return sizes_px


def _drawings(visits: Sequence[Visit], changes: Sequence[Change]) -> Iterator[Drawing]:
    """The picture with the worst change first."""
    pictures = {each.sha256: (each, visit is visits[0]) for visit in visits for each in visit.pictures}
    for sha256 in dict.fromkeys(each.sha256 for each in worst_first(changes)):
        picture, is_earlier = pictures[sha256]
        yield Drawing(source=picture.source, sha256=sha256, size_px=picture.size_px, is_earlier=is_earlier)


def _keep_pictures(out: Path, comparison: Comparison, visits: Sequence[Visit], scratch: Path) -> None:
    numbers = {shown.number for each in comparison.changes for shown in each.close_ups}
    kept = {out / "close-ups" / f"{number}-{side}.jpg" for number in numbers for side in ("before", "after")}
    for file in kept:
        write_atomic(file, (scratch / file.name).read_bytes())
    for number, drawing in enumerate(comparison.drawings):
        preview, _ = read_preview(visits[not drawing.is_earlier].opened.folder, drawing.source, drawing.size_px)
        write_atomic(file := out / "drawings" / f"{number}.jpg", jpeg(within(preview, _DRAWING_PX)))
        kept.add(file)
    ours = ("close-ups/[0-9]*-before.jpg", "close-ups/[0-9]*-after.jpg", "drawings/[0-9]*.jpg")
    for file in {file for pattern in ours for file in out.glob(pattern)} - kept:
        file.unlink()


def _warnings(before: Visit, after: Visit, past: Comparison | None, unmatched: int) -> Iterator[str]:
    for visit, word, other in ((before, "earlier", "later"), (after, "later", "earlier")):
        if alone := [each.source for each in visit.pictures if each.plates and not each.is_paired]:
            yield f"No {other} picture shows the surface of {counted(len(alone), f'{word} picture')}: {_some(alone)}."
    earlier = {each.sha256 for each in before.pictures}
    if same := [each.source for each in after.pictures if each.sha256 in earlier]:
        yield f"The very same file is in both visits, and so can show no change: {_some(same)}."
    for picture in after.pictures:
        ratios = np.concatenate(
            [[np.nan], *(each.readings.other_mm[:, 0] / each.mm_per_px[:, 0] for each in picture.trails)]
        )
        if np.isfinite(ratios).any() and abs((ratio := np.nanmedian(ratios)) - 1) > _SCALES_AGREE:
            yield (
                f"{picture.source}: by the earlier visit's scale, it is {ratio:.2f} times as large as by its own. "
                "No verdict rests on that, but check both. Millimetres are by the later one."
            )
    if len({each.method for visit in (before, after) for each in visit.pictures}) > 1:
        yield "The visits were measured by different methods. Both were read again: do not go by their listed widths."
    if past and (lost := {each.source for each in past.drawings if not each.is_earlier and each.sha256 not in earlier}):
        yield f"Changed since the last comparison, so that its cracks have new names: {_some(sorted(lost))}."
    if unmatched:
        yield f"{counted(unmatched, 'overruled verdict')} no longer on a crack: kept, but not applied."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)

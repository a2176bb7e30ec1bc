"""Two result folders to a comparison, and a person's verdict on one of its rows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from crackline.changes import folder as stored
from crackline.changes.areas import area_changes
from crackline.changes.cautions import cautions
from crackline.changes.links import Link, links_between
from crackline.changes.looking import TRIES, look
from crackline.changes.model import VERDICTS, AreaChange, Change, Comparison, Drawing, Overruling
from crackline.changes.names import Register, overruled, place_of
from crackline.changes.order import visit_records
from crackline.changes.overruling import with_word
from crackline.changes.rows import Rows, worst_first
from crackline.changes.scales import lent_scales
from crackline.changes.sheet import areas_on_sheet, on_sheet
from crackline.changes.show import publish
from crackline.changes.unlisted import add_unlisted
from crackline.changes.visits import Visit
from crackline.errors import UsageError
from crackline.find.unet import UNetFinder
from crackline.geometry import Pixels
from crackline.io.atomic import write_atomic
from crackline.io.pyramid import jpeg, within
from crackline.report.pictures import read_preview

_DRAWING_PX = 2000


def compare_into(
    out: Path,
    before: Path,
    after: Path,
    *,
    follows: Path | None,
    dates: tuple[date | None, date | None],
    on_progress: Callable[[int, int], None],
) -> tuple[Comparison, list[str]]:
    """Also returns notes on any of the user's files that were moved aside."""
    if before.resolve() == after.resolve():
        raise UsageError(f"{after} is both the earlier and the later visit. Inspect each into a folder of its own")
    past = stored.read_comparison(follows) if follows else None
    stored.check_is_free(out, [before, after, *([follows] if follows else [])])
    last_run = stored.read_comparison(out) if stored.is_comparison(out) else None
    visits = Visit(before, past.lent_scales if past else {}), Visit(after, {})
    records = visit_records(visits, dates, out, past, last_run)
    words = [*(row.overruled for row in last_run.changes if row.overruled), *last_run.unmatched] if last_run else []
    with TemporaryDirectory(prefix="crackline-") as name:
        links, sizes_px = _look(*visits, Path(name), on_progress)
        register = Register(past, last_run)
        changes, unmatched = overruled(Rows(records, register, sizes_px).of(*visits), words)
        changes, is_sheet_in_mm = on_sheet(visits[1], changes)
        lent = lent_scales(visits[1], links)
        areas = areas_on_sheet(visits[1], area_changes(*visits, links, lent))
        histories = past.retired | {row.name: row.sightings for row in past.changes} if past else {}
        comparison = Comparison(
            before=records[0],
            after=records[1],
            changes=worst_first(changes),
            areas=areas,
            warnings=tuple(cautions(*visits, past, len(unmatched))),
            missing=tuple(fault for visit in visits for fault in visit.faults),
            drawings=tuple(_drawings(visits, changes, areas)),
            names_used=register.names_used,
            follows_another=bool(past),
            retired={name: histories[name] for name in sorted(histories.keys() - {row.name for row in changes})},
            lent_scales=lent,
            inches=visits[1].opened.settings.inches,
            is_sheet_in_mm=is_sheet_in_mm,
            unmatched=unmatched,
        )
        with stored.locked(out):
            _keep_pictures(out, comparison, visits, Path(name))
            stored.write_comparison(out, comparison)
            return comparison, publish(out, comparison)


def overrule(folder: Path, name: str, change: str | None, note: str = "") -> tuple[Comparison, list[str]]:
    """A `change` of None takes an earlier overruling back. With a note, it confirms what was found."""
    stored.read_comparison(folder)
    with stored.locked(folder):
        comparison = stored.read_comparison(folder)
        row = next((each for each in comparison.changes if each.name.casefold() == name.strip().casefold()), None)
        if row is None:
            raise UsageError(f"{folder} has no crack named {name!r}")
        verdict = next((each for each in VERDICTS if each == (change or "").strip().casefold()), None)
        if change is not None and verdict is None:
            raise UsageError(f"{change!r} is no verdict. Give one of: {', '.join(VERDICTS)}")
        verdict = verdict or (row.found if note.strip() else None)
        word = verdict and Overruling(change=verdict, note=note, sha256=row.sha256, place_px=place_of(row))
        changes = (with_word(each, word) if each is row else each for each in comparison.changes)
        comparison = comparison.model_copy(update={"changes": worst_first(changes)})
        stored.write_comparison(folder, comparison)
        return comparison, publish(folder, comparison)


def _look(
    before: Visit, after: Visit, scratch: Path, on_progress: Callable[[int, int], None]
) -> tuple[list[Link], list[tuple[int, int]]]:
    """Every patch goes into `scratch`, since which to show is known only at the end. Also returns their sizes."""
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

    if after.opened.index.model:  # a person's own masks are the last word
        add_unlisted(after, links, UNetFinder())
    steps, looked = TRIES * len(links), count(1)
    look(before, after, links, keep, lambda: on_progress(plates + 2 * plates * next(looked) // steps, 3 * plates))
    for link in links:
        link.coarse.picture.is_paired = link.fine.picture.is_paired = True
    return links, sizes_px


def _drawings(visits: Sequence[Visit], changes: Sequence[Change], areas: Sequence[AreaChange]) -> Iterator[Drawing]:
    """The picture with the worst change first."""
    pictures = {each.sha256: (each, visit is visits[0]) for visit in visits for each in visit.pictures}
    for sha256 in dict.fromkeys([*(each.sha256 for each in worst_first(changes)), *(each.sha256 for each in areas)]):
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

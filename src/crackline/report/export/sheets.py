"""The PDF's pictures: a sheet for each input. Places are given as shares of the picture."""

from collections.abc import Container
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from crackline.errors import InputError
from crackline.geometry import Floats
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.kinds import look_of
from crackline.grade.units import Units
from crackline.io import pyramid
from crackline.notices import TooCoarse, counted, findings, some, without_advice
from crackline.report import pictures
from crackline.report.area_content import extent
from crackline.report.export import linework
from crackline.report.export.close_ups import CloseUps, scale_bar
from crackline.report.export.schedules import anchor
from crackline.report.export.tags import placed
from crackline.report.export.underlay import lay
from crackline.report.rows import crack_row, worst_first
from crackline.report.summary import Summary
from crackline.report.view import photo_facts
from crackline.results import InputResult, WallPhoto
from crackline.scale.coverage import coverage
from crackline.scale.flat import mended
from crackline.scale.placement import to_wall
from crackline.scale.stored import shape_of

_SHEET_PX = 1700
_WALL_PENS, _PHOTO_PENS = 620, 420  # across the longer side. A photo shares its page, and is printed smaller
_MOST_LABELS, _MOST_STRIPS = 120, 8
_STEP_PX = 50
_THUMBNAIL_PX, _MOST_THUMBNAILS = 420, 600


class Sheets:
    """Writes its pictures into the folder that Typst reads."""

    def __init__(self, summary: Summary, scratch: Path) -> None:
        self._summary, self._scratch, self._numbers = summary, scratch, count()
        self._thumbnails, self._close_ups = count(), CloseUps(summary, self.save)

    def sheet(self, result: AssessedInput, pictured: Container[str] = ()) -> dict[str, Any]:
        """With close-ups of the cracks whose anchors are in `pictured`."""
        summary, size = self._summary, np.array(result.size_px)
        units, classes = summary.settings.units, summary.settings.classes
        rows = sorted((crack_row(result, crack) for crack in result.cracks), key=worst_first)
        totals = next(digest.totals for digest in summary.inputs if digest.source == result.source)
        cracks, strips = {crack.crack_id: crack for crack in result.cracks}, _strips(result)
        pen = max(size[0] / strips, size[1]) / (_WALL_PENS if result.photos else _PHOTO_PENS)
        worst = [cracks[row["crack_id"]] for row in rows[:_MOST_LABELS]]
        tags = placed(_named(worst, units, has_room=size[0] > size[1] / 3), size, strips, pen)
        ringed, leaders = {crack.crack_id for crack in worst}, [tag.leader for tag in tags]
        lines, legend = linework.of_input(result, classes, pen, ringed, leaders, self.not_inspected(result))
        is_clear = not (result.cracks or result.areas or result.photos or result.pyramid)
        length = units.length_or_px(totals.length_mm if result.scale else None, totals.unscaled_px)
        facts = [
            result.element,
            "" if result.chainage_m is None else f"chainage {result.chainage_m:g} m",
            counted(len(rows), "crack") + f", {length} in all" * bool(rows),
            *(f"{kind} {extent(totals, kind, units)}" for kind in summary.area_kinds if kind in totals.kind_areas),
            counted(len(result.photos), "photo") * bool(result.photos),
            units.area(result.area_m2) * bool(result.photos and result.area_m2),
            f"{result.scale.mm_per_px:.3g} mm per pixel ({result.scale.source})" if result.scale else "no scale",
            "checked" if result.checked else "not checked",
        ]
        others = [other for other in summary.overlapping.get(result.source, ()) if other != result.source]
        overlapping = [f"Seems to overlap {some(others, 4)}, so a crack may count twice."] if others else []
        remarks = [without_advice(result.message), *findings(result.notices), *overlapping, result.note]
        if result.capture and not rows and not any(isinstance(each, TooCoarse) for each in result.notices):
            unseen = units.width_or_px(result.capture.finest_visible_mm, result.capture.finest_visible_px)
            remarks.append(f"A crack under about {unseen} may have been too fine to see.")
        return {
            "source": result.source,
            "facts": " · ".join(filter(None, facts)),
            "remarks": " ".join(filter(None, remarks)),
            "cracks": len(rows),
            "is_clear": is_clear,
            "aspect": size[0] / size[1],
            "strips": strips,
            "picture": self._whole_picture(result, _SHEET_PX // 2 if is_clear else _SHEET_PX * strips),
            "lines": self.save(lines.encode(), "svg"),
            "labels": [(tag.words, *(tag.middle_px / size).tolist()) for tag in tags],
            "area_labels": [
                (f"A{area.area_id}", look_of(area.kind).colour, *(area.place_px / size).tolist())
                for area in result.areas[:_MOST_LABELS]
            ],
            "bar": scale_bar(units, result.scale, size / 2, size[0] / strips),
            "legend": legend,
            "close_ups": [
                self._close_ups.of(result, cracks[row["crack_id"]]) for row in rows if anchor(row) in pictured
            ],
            "photos": [self._photo(result, *each) for each in zip(result.photos, _numbers_at(result), strict=True)],
            "outlines": result.photos and self.save(linework.of_photos(result, pen).encode(), "svg"),
        }

    def _photo(self, wall: AssessedInput, photo: WallPhoto, at: Floats) -> dict[str, Any]:
        shown = {"source": photo.source, "facts": photo_facts(photo, wall.scale), "at": at.tolist()}
        if next(self._thumbnails) < _MOST_THUMBNAILS:
            with suppress(InputError):
                preview, _ = pictures.read_preview(self._summary.folder, photo.source, photo.size_px)
                return shown | {"picture": self.save(pyramid.jpeg(pyramid.within(preview, _THUMBNAIL_PX), 70), "jpg")}
        return shown | {"picture": None}

    def save(self, data: bytes, suffix: str) -> str:
        name = f"{next(self._numbers)}.{suffix}"
        (self._scratch / name).write_bytes(data)
        return name

    def _whole_picture(self, result: AssessedInput, longest_px: int) -> str | None:
        folder, size = self._summary.folder, result.size_px or (1, 1)
        if result.photos:
            fineness = np.clip(np.sqrt(len(result.photos)) / 2, 1, 3)  # more photos hold more to zoom into
            size_px = np.ceil(np.array(size) * min(1, fineness * longest_px / max(size))).astype(int)
            zoom, canvas = size_px / size, np.full((*size_px[::-1], 3), 255, np.uint8)
            lay(folder, result, np.vstack([np.c_[np.diag(zoom), (zoom - 1) / 2], [0, 0, 1]]), canvas)
            return self.save(pyramid.jpeg(canvas, 78), "jpg")
        if result.pyramid:
            level = pyramid.level_within(size, longest_px * 3 // 2)
            box = 0, 0, *pyramid.size_at(size, level)
            whole = pyramid.read_region(folder.part("views", result.source), box, level)
            return self.save(pyramid.jpeg(whole, 78), "jpg")
        try:
            preview, _ = pictures.read_preview(folder, result.source, size)
        except InputError:
            return None
        return self.save(pyramid.jpeg(pyramid.within(preview, longest_px), 78), "jpg")

    def not_inspected(self, result: AssessedInput) -> shapely.Geometry:
        """What was excluded in review or ignored. On a wall, another photo may show what one ignores."""
        opened, ignored = self._summary.opened, _ignored(result)
        if result.photos and "ignore" in opened.index.settings:
            own = [_ignored(opened.stored(opened.entries[photo.source])) for photo in result.photos]
            laid = [
                mended(shapely.transform(shapely.segmentize(region, _STEP_PX), partial(to_wall, photo)))
                for photo, region in zip(result.photos, own, strict=True)
            ]
            outlines = [mended(shapely.Polygon(photo.outline_px)).buffer(-_STEP_PX / 10) for photo in result.photos]
            ignored = shapely.union_all(laid) - shapely.union_all(shapely.difference(outlines, laid))
        left_out = shapely.union_all([ignored, *(mended(shapely.Polygon(area)) for area in result.excluded_px)])
        return left_out if left_out.is_empty else mended(left_out & coverage(result))


def _ignored(result: InputResult) -> shapely.Geometry:
    return mended(shape_of(result.framing.off_surface_px if result.framing else ()))


def _strips(result: AssessedInput) -> int:
    """A long wall is cut into this many, set one below another, so that it fills the page."""
    width, height = result.size_px or (1, 1)
    return int(np.clip(np.sqrt(0.8 * width / height), 1, _MOST_STRIPS))


def _numbers_at(wall: AssessedInput) -> Floats:
    """Where each photo is numbered: at its middle, or beside it if another's number is there."""
    size, places = np.array(wall.size_px), np.empty((0, 2))
    apart = 0.03 * size.max() / _strips(wall)
    for photo in wall.photos:
        middle = to_wall(photo, np.array([photo.size_px]) / 2)
        tried = np.clip(middle + apart * np.array([(x, y) for y in (0, 1, -1) for x in (0, 1, -1)]), 0, size - 1)
        is_free = (np.abs(tried[:, None] - places).max(axis=2) > 0.9 * apart).all(axis=1)
        places = np.vstack([places, tried[is_free.argmax()]])
    return np.asarray(places / size)


def _named(cracks: list[AssessedCrack], units: Units, has_room: bool) -> list[tuple[AssessedCrack, str]]:
    """Each has its number, and the widest its width too."""
    named = [(crack, str(crack.crack_id)) for crack in cracks]
    if has_room and (read := [crack for crack in cracks if crack.width_from]):
        widest = max(read, key=lambda crack: (crack.max_width_mm or 0, crack.max_width_px or 0))
        width = units.width_or_px(widest.max_width_mm, widest.max_width_px)
        return [(crack, f"{number}: {width}" if crack is widest else number) for crack, number in named]
    return named

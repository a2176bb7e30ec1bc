"""The PDF's pictures: a sheet for each input, and close-ups. Places are given as shares of the picture."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.geometry import Floats, Pixels
from crackline.grade.assessed import AssessedInput
from crackline.grade.kinds import look_of
from crackline.grade.profile import MM_PER_UNIT
from crackline.io import pyramid
from crackline.notices import counted, findings, without_advice
from crackline.report import content, pictures
from crackline.report.area_content import extent
from crackline.report.export import linework
from crackline.report.export.underlay import lay
from crackline.report.plan import round_step
from crackline.report.rows import Row, crack_row, worst_first
from crackline.report.summary import Summary
from crackline.report.view import is_even, mm_per_px_across, photo_facts
from crackline.results import ScaleRecord, WallPhoto
from crackline.scale.placement import pitches, steps_on_wall, to_photo, to_wall, widest_in

_SHEET_PX = 1700
_PEN_SHARE = 1 / 620
_LABEL_SHARES = np.array([0.032, 0.02])
_MOST_LABELS, _CLOSE_UPS, _MOST_STRIPS = 120, 4, 8
_CLOSE_UP_PX = np.array([480, 360])
_THUMBNAIL_PX, _MOST_THUMBNAILS = 420, 600


class Sheets:
    """Writes its pictures into the folder that Typst reads."""

    def __init__(self, summary: Summary, scratch: Path) -> None:
        self._summary, self._scratch, self._numbers = summary, scratch, count()
        self._thumbnails = count()

    def sheet(self, result: AssessedInput) -> dict[str, Any]:
        summary, size = self._summary, np.array(result.size_px)
        units, classes = summary.settings.units, summary.settings.classes
        rows = sorted((crack_row(result, crack) for crack in result.cracks), key=worst_first)
        totals = next(digest.totals for digest in summary.inputs if digest.source == result.source)
        strips, labels = _strips(result), _labels(result, rows)
        pen = _PEN_SHARE * max(size[0] / strips, size[1])
        lines, legend = linework.of_input(result, classes, pen, {number for number, *_ in labels})
        length = units.length_or_px(totals.length_mm if result.scale else None, totals.unscaled_px)
        facts = [
            result.element,
            "" if result.chainage_m is None else f"chainage {result.chainage_m:g} m",
            counted(len(rows), "crack") + f", {length} in all" * bool(rows),
            *(f"{kind} {extent(totals, kind, units)}" for kind in summary.area_kinds if kind in totals.kind_areas),
            counted(len(result.photos), "photo") * bool(result.photos),
            units.area(result.area_m2) * bool(result.photos and result.area_m2),
            f"{result.scale.mm_per_px:.3g} mm per pixel ({result.scale.source})" if result.scale else "no scale",
            "checked" * result.checked,
        ]
        overlapping = [
            f"Seems to overlap {other}, so a crack may count twice."
            for other in summary.overlapping.get(result.source, ())
            if other != result.source
        ]
        remarks = [without_advice(result.message), *findings(result.notices), *overlapping, result.note]
        if result.capture and not rows:
            unseen = units.width_or_px(result.capture.finest_visible_mm, result.capture.finest_visible_px)
            remarks.append(f"A crack under about {unseen} may have been too fine to see.")
        remarks += ["Shaded areas are excluded."] * bool(result.excluded_px)
        return {
            "source": result.source,
            "facts": " · ".join(filter(None, facts)),
            "remarks": " ".join(filter(None, remarks)),
            "aspect": size[0] / size[1],
            "strips": strips,
            "picture": self._whole_picture(result),
            "lines": self.save(lines.encode(), "svg"),
            "labels": [(str(number), x, y) for number, x, y in labels],
            "area_labels": [
                (f"A{area.area_id}", look_of(area.kind).colour, *(area.place_px / size).tolist())
                for area in result.areas[:_MOST_LABELS]
            ],
            "bar": self._scale_bar(result.scale, size / 2, size[0] / strips),
            "legend": legend,
            "close_ups": [self.close_up(row, result) for row in rows[:_CLOSE_UPS]],
            "photos": [self._photo(result, *each) for each in zip(result.photos, _numbers_at(result), strict=True)],
            "outlines": result.photos and self.save(linework.of_photos(result, pen).encode(), "svg"),
        }

    def close_up(self, row: Row, result: AssessedInput | None = None) -> dict[str, Any]:
        summary = self._summary
        result = result or next(summary.opened.results({row["source"]}))
        crack = next(crack for crack in result.cracks if crack.crack_id == row["crack_id"])
        place, size = np.array(crack.place_px), result.size_px or (1, 1)
        photo = widest_in(result, crack) if result.photos else None
        if photo:
            pitch = float(pitches(photo, to_photo(photo, place[None]))[0])
            across = float(np.clip(14 * (crack.max_width_px or 0), 200 * pitch, 1000 * pitch))
        else:
            across = int(min(np.clip(14 * (crack.max_width_px or 0), 200, 1000), size[0], size[1] * 4 / 3))
        shown = {
            "source": row["source"],
            "name": f"Crack {crack.crack_id}",
            "photo": photo and photo.source,
            "width": summary.settings.units.width_or_px(crack.max_width_mm, crack.max_width_px),
            "grade": crack.grade,
            "colour": content.grade_colour(summary, crack.grade),
            "bar": self._scale_bar(None if crack.length_mm is None else result.scale, place, across),
        }
        try:
            part, at = self._from_photo(photo, place, across) if photo else self._from_own(result, place, int(across))
        except InputError:
            return shown | {"picture": None}
        return shown | {"picture": self.save(pyramid.jpeg(part), "jpg"), "at": at.tolist()}

    def _from_own(self, result: AssessedInput, place: Floats, across: int) -> tuple[Pixels, Floats]:
        """The close-up, and where in it the place lies."""
        sides = across, max(1, across * 3 // 4)
        part, corner = pictures.close_up(self._summary.folder, result.source, result.size_px or (1, 1), place, sides)
        kind = cv2.INTER_AREA if across > _CLOSE_UP_PX[0] else cv2.INTER_CUBIC
        return cv2.resize(part, _CLOSE_UP_PX.tolist(), interpolation=kind), (place - corner + 0.5) / sides

    def _from_photo(self, photo: WallPhoto, place: Floats, across: float) -> tuple[Pixels, Floats]:
        """The photo's own pixels, turned and squared up as the wall is, so that the wall's scale bar holds."""
        there = to_photo(photo, place[None])
        steps = np.linalg.inv(steps_on_wall(photo, there)[0]) * across / _CLOSE_UP_PX[0]
        reach = np.abs(steps) @ _CLOSE_UP_PX
        part, corner = pictures.close_up(self._summary.folder, photo.source, photo.size_px, there[0], reach + 4)
        # Near the photo's edge, the place moves off the middle so that the close-up stays filled.
        aside = np.linalg.solve(steps, corner + (np.array(part.shape[1::-1]) - 1) / 2 - there[0])
        at = (_CLOSE_UP_PX - 1) / 2 - np.clip(aside, -0.4 * _CLOSE_UP_PX, 0.4 * _CLOSE_UP_PX)
        back, flags = np.c_[steps, there[0] - corner - steps @ at], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        turned = cv2.warpAffine(part, back, _CLOSE_UP_PX.tolist(), flags=flags, borderValue=(pyramid.BLANK,) * 3)
        return turned, (at + 0.5) / _CLOSE_UP_PX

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

    def _whole_picture(self, result: AssessedInput) -> str | None:
        folder, size, longest_px = self._summary.folder, result.size_px or (1, 1), _SHEET_PX * _strips(result)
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

    def _scale_bar(self, record: ScaleRecord | None, place_px: Floats, across_px: float) -> dict[str, Any]:
        """A round length of up to a quarter of `across_px`, as a share of it."""
        units = self._summary.settings.units
        per_px, unit = float(mm_per_px_across(record, place_px[None])[0]) if record else np.nan, "px"
        if np.isfinite(per_px):
            unit = units.large if per_px * across_px / 4 >= MM_PER_UNIT[units.large] else units.small
        across = across_px if unit == "px" else across_px * per_px / MM_PER_UNIT[unit]
        length = round_step(across / 4)
        exact = unit == "px" or (record is not None and is_even(record))
        return {"share": float(length / across), "label": f"{'' if exact else '≈ '}{length:g} {unit}", "even": exact}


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


def _labels(result: AssessedInput, rows: list[Row]) -> list[tuple[int, float, float]]:
    """The worst cracks are numbered first, and a number that would cover another is left out."""
    size, by_number = np.array(result.size_px), {crack.crack_id: crack for crack in result.cracks}
    taken, labels = np.empty((0, 2)), []
    for crack in (by_number[row["crack_id"]] for row in rows[:_MOST_LABELS]):
        place = np.array(crack.place_px)
        if not (np.abs(taken - place) < _LABEL_SHARES * size.max() / _strips(result)).all(axis=1).any():
            taken = np.vstack([taken, place])
            labels.append((crack.crack_id, float(place[0] / size[0]), float(place[1] / size[1])))
    return labels

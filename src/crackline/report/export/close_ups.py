"""The PDF's close-up of each crack, at the width that governs its grade."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.geometry import Floats, Pixels
from crackline.grade.assessed import AssessedCrack, AssessedInput
from crackline.grade.profile import MM_PER_UNIT
from crackline.grade.units import Units
from crackline.io import pyramid
from crackline.report import content, pictures
from crackline.report.export import schedules
from crackline.report.plan import round_step
from crackline.report.rows import crack_row
from crackline.report.summary import Summary
from crackline.report.view import is_even, mm_per_px_across
from crackline.results import ScaleRecord, WallPhoto
from crackline.scale.placement import pitches, steps_on_wall, to_photo, widest_in

_SIZE_PX = np.array([480, 360])
_ACROSS_WIDTHS, _ACROSS_PX = 14, np.array([160, 1000])


class CloseUps:
    def __init__(self, summary: Summary, save: Callable[[bytes, str], str]) -> None:
        self._summary, self._save = summary, save
        self._preview = lru_cache(6)(partial(pictures.read_preview, summary.folder))

    def of(self, result: AssessedInput, crack: AssessedCrack) -> dict[str, Any]:
        """Places are shares of the close-up. Its picture is None if the folder has lost the pixels."""
        units, row = self._summary.settings.units, crack_row(result, crack)
        place, size = np.array(crack.place_px), result.size_px or (1, 1)
        wanted = _ACROSS_WIDTHS * (crack.max_width_px or 0)
        if photo := widest_in(result, crack) if result.photos else None:
            across = float(np.clip(wanted, *_ACROSS_PX * pitches(photo, to_photo(photo, place[None]))[0]))
        else:
            across = int(min(np.clip(wanted, *_ACROSS_PX), size[0], size[1] * 4 / 3))
        shown = {
            "source": result.source,
            "name": f"Crack {crack.crack_id}",
            "anchor": schedules.anchor(row),
            "width": schedules.width(row, units) if crack.max_width_at_px else "No width",
            "interval": schedules.interval(row, units),
            "origin": schedules.origin(row, units, photo.source if photo else None),
            "grade": crack.grade,
            "colour": content.grade_colour(self._summary, crack.grade),
            "bar": scale_bar(units, None if crack.length_mm is None else crack.scale or result.scale, place, across),
        }
        try:
            part, at = self._from_photo(photo, place, across) if photo else self._from_own(result, place, int(across))
        except InputError:
            return shown | {"picture": None}
        measured = (spot for spot in crack.spots if spot.by == crack.width_from and spot.at_px == crack.place_px)
        edges = np.reshape(next((spot.edges_px for spot in measured), None) or (), (-1, 2))
        return shown | {
            "picture": self._save(pyramid.jpeg(part), "jpg"),
            "at": crack.max_width_at_px and at.tolist(),
            "edges": (at + (edges - place) / (across * _SIZE_PX / _SIZE_PX[0])).tolist(),
        }

    def _part(
        self, source: str, size_px: pictures.Size, centre_px: Floats, extent_px: pictures.Size | Floats
    ) -> tuple[Pixels, tuple[int, int]]:
        preview = self._preview(source, size_px)
        return pictures.close_up(self._summary.folder, source, size_px, centre_px, extent_px, preview)

    def _from_own(self, result: AssessedInput, place: Floats, across: int) -> tuple[Pixels, Floats]:
        """The close-up, and where in it the place lies."""
        sides = across, max(1, across * 3 // 4)
        part, corner = self._part(result.source, result.size_px or (1, 1), place, sides)
        kind = cv2.INTER_AREA if across > _SIZE_PX[0] else cv2.INTER_CUBIC
        return cv2.resize(part, _SIZE_PX.tolist(), interpolation=kind), (place - corner + 0.5) / sides

    def _from_photo(self, photo: WallPhoto, place: Floats, across: float) -> tuple[Pixels, Floats]:
        """The photo's own pixels, turned and squared up as the wall is, so that the wall's scale bar holds."""
        there = to_photo(photo, place[None])
        steps = np.linalg.inv(steps_on_wall(photo, there)[0]) * across / _SIZE_PX[0]
        part, corner = self._part(photo.source, photo.size_px, there[0], np.abs(steps) @ _SIZE_PX + 4)
        # Near the photo's edge, the place moves off the middle so that the close-up stays filled.
        aside = np.linalg.solve(steps, corner + (np.array(part.shape[1::-1]) - 1) / 2 - there[0])
        at = (_SIZE_PX - 1) / 2 - np.clip(aside, -0.4 * _SIZE_PX, 0.4 * _SIZE_PX)
        back, flags = np.c_[steps, there[0] - corner - steps @ at], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        turned = cv2.warpAffine(part, back, _SIZE_PX.tolist(), flags=flags, borderValue=(pyramid.BLANK,) * 3)
        return turned, (at + 0.5) / _SIZE_PX


def scale_bar(units: Units, record: ScaleRecord | None, place_px: Floats, across_px: float) -> dict[str, Any]:
    """A round length of up to a third of `across_px`, as a share of it."""
    per_px, unit = float(mm_per_px_across(record, place_px[None])[0]) if record else np.nan, "px"
    if np.isfinite(per_px):
        unit = units.large if per_px * across_px / 3 >= MM_PER_UNIT[units.large] else units.small
    across = across_px if unit == "px" else across_px * per_px / MM_PER_UNIT[unit]
    length = round_step(across / 3)
    exact = unit == "px" or (record is not None and is_even(record))
    return {"share": float(length / across), "label": f"{'' if exact else '≈ '}{length:g} {unit}", "even": exact}

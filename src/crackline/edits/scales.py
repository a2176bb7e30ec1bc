"""The scale that a picture has from the points that were set in review, on it or on its photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from crackline.edits.model import Rescale
from crackline.geometry import Points
from crackline.notices import NoScale, Notices, ScaleElsewhere, some
from crackline.results import InputResult, ScaleRecord
from crackline.scale.coverage import elsewhere
from crackline.scale.placement import best_photos, given_at, rescaled, scale_in
from crackline.scale.plane import CLICK_SD_PX, between_points, from_rectangle, undistort, uniform
from crackline.scale.steps import step_doubts
from crackline.scale.stored import record_along, shape_of
from crackline.scale.vote import vote

_SOURCE, _RECTANGLE = "two points set in review", "a rectangle set in review"


class _Voice(NamedTuple):
    name: str
    source: str
    mm_per_px: float
    sd: float
    shape_sd: float
    points_px: Points


def reviewed_scale(result: InputResult, edits: Sequence[Rescale]) -> tuple[ScaleRecord | None, Notices]:
    """`result` is the machine's. On a wall, an edit replaces the scales of only those photos that it was made on."""
    if not result.photos:
        last, lens = edits[-1], result.scale.lens if result.scale else None
        if last.height_mm:
            corners, sides = undistort(np.array(last.points_px), lens), (last.distance_mm, last.height_mm)
            return from_rectangle(corners, sides, _RECTANGLE, CLICK_SD_PX, last.size_px, lens).record, ()
        record = between_points(np.array(last.points_px), last.distance_mm, lens).record
        return record.model_copy(update={"source": _SOURCE}), ()
    astray = [edit for edit in edits if _is_elsewhere(result, edit)]
    notices: Notices = (ScaleElsewhere(photos=some([_name(result, edit) for edit in astray])),) * bool(astray)
    if not (voices := _voices(result, [edit for edit in edits if edit not in astray])):
        return None, notices
    names, sources, sizes, sds, shape_sds, points = zip(*voices, strict=True)
    voted = vote(names, np.log(sizes), np.array(sds), np.square(shape_sds), np.zeros((len(names), len(names))))
    if voted.size is None:
        remedy = {"remedy": "Set the wall's own scale in review"}
        return None, tuple(each.model_copy(update=remedy) for each in voted.notices if isinstance(each, NoScale))
    kept, places = np.flatnonzero(voted.shares), [_place(result, voice) for voice in voices]
    gaps = {places[i]: abs(np.log(sizes[i] / voted.size)) for i in np.flatnonzero(voted.shares == 0)}
    doubts = step_doubts(result.photos, [(places[i], points[i].mean(axis=0)) for i in kept], gaps)
    record = uniform((voted.size,) * 2, " and ".join(dict.fromkeys(sources[i] for i in kept)), voted.sd).record
    record = rescaled(result.photos, record, np.vstack([points[i] for i in kept]), doubts)
    return record, (*notices, *voted.notices, *doubts.notices)


def _name(wall: InputResult, edit: Rescale) -> str:
    return edit.origin.source if edit.origin else wall.source


def _is_elsewhere(wall: InputResult, edit: Rescale) -> bool:
    own = [photo for photo in wall.photos if edit.origin and edit.origin.photos == (photo.sha256,)]
    other = shape_of(own[0].elsewhere_px) if own else elsewhere(wall)
    return bool(shapely.intersects_xy(other, *np.mean(edit.points_px, axis=0)))


def _place(wall: InputResult, voice: _Voice) -> int:
    """The index of the photo that it was given for, or else of the one that shows its points best."""
    own = (index for index, photo in enumerate(wall.photos) if photo.source == voice.name)
    return next(own, max(0, int(best_photos(wall.photos, voice.points_px.mean(axis=0, keepdims=True))[0])))


def photo_scales(wall: InputResult, edits: Sequence[Rescale]) -> dict[str, ScaleRecord | None]:
    """What these edits of a wall make of its photos' scales, by their SHA-256. Empty if none of them applies."""
    edits = [edit for edit in edits if edit.size_px == wall.size_px and not (edit.origin and edit.origin.left_out)]
    if not edits:
        return {}
    record, scales = reviewed_scale(wall, edits)[0], {}
    for photo in wall.photos:
        there = record and record_along(record, np.mean([photo.outline_px], axis=1))
        scales[photo.sha256] = there and scale_in(photo, there, there.relative_sd)
    return scales


def _voices(result: InputResult, edits: Sequence[Rescale]) -> list[_Voice]:
    shape_sds = {photo.sha256: photo.shape_sd for photo in result.photos}
    voices = {
        frozenset([photo.sha256]): _Voice(
            photo.source, "its photos' own", *photo.given_scale, photo.shape_sd, given_at(photo)[None]
        )
        for photo in result.photos
        if photo.given_scale
    }
    for edit in edits:
        photos = frozenset(edit.origin.photos if edit.origin else shape_sds)
        # One that was set on a wall settled its photos' own scales, and those that join later do not reopen that.
        voices = {
            own: voice
            for own, voice in voices.items()
            if not own & photos and (len(photos) == 1 or voice.source == _SOURCE)
        }
        ends_px, distance_mm = edit.line  # a wall is laid flat already
        record = between_points(points_px := np.array(ends_px), distance_mm).record
        name, shape_sd = _name(result, edit), max(shape_sds.get(p, 0) for p in photos)
        voices[photos] = _Voice(name, _SOURCE, record.mm_per_px, record.relative_sd, shape_sd, points_px)
    return list(voices.values())

"""The scale that a picture has from the points that were set in review, on it or on its photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackline.edits.model import Rescale
from crackline.geometry import Points
from crackline.notices import NoScale, Notices
from crackline.results import InputResult, ScaleRecord
from crackline.scale.placement import rescaled, scale_in
from crackline.scale.plane import between_points, uniform
from crackline.scale.stored import record_along
from crackline.scale.vote import vote

_SOURCE = "two points set in review"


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
        lens = result.scale.lens if result.scale else None
        record = between_points(np.array(edits[-1].points_px), edits[-1].distance_mm, lens).record
        return record.model_copy(update={"source": _SOURCE}), ()
    names, sources, sizes, sds, shape_sds, points = zip(*_voices(result, edits), strict=True)
    voted = vote(names, np.log(sizes), np.array(sds), np.square(shape_sds), np.zeros((len(names), len(names))))
    if voted.size is None:
        remedy = {"remedy": "Set the wall's own scale in review"}
        return None, tuple(each.model_copy(update=remedy) for each in voted.notices if isinstance(each, NoScale))
    kept = np.flatnonzero(voted.shares)
    record = uniform((voted.size,) * 2, " and ".join(dict.fromkeys(sources[i] for i in kept)), voted.sd).record
    return rescaled(result.photos, record, np.vstack([points[i] for i in kept])), voted.notices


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
            photo.source, "its photos' own", *photo.given_scale, photo.shape_sd, np.mean([photo.outline_px], axis=1)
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
        record = between_points(points_px := np.array(edit.points_px), edit.distance_mm).record
        name, shape_sd = edit.origin.source if edit.origin else result.source, max(shape_sds.get(p, 0) for p in photos)
        voices[photos] = _Voice(name, _SOURCE, record.mm_per_px, record.relative_sd, shape_sd, points_px)
    return list(voices.values())

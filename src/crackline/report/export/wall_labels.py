"""A reviewed wall's verdicts, brought back into each of its photos. Training never sees the blended picture."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import shapely
from scipy.spatial import cKDTree

from crackline.branches import hidden, runs, stretch
from crackline.edits.mask import drawn_mask, excluded_mask
from crackline.geometry import Mask, Points
from crackline.grade.assessed import BY_HAND, AssessedInput
from crackline.results import Branch, Candidate, Crack, WallPhoto
from crackline.scale.placement import pitches, to_photo
from crackline.scale.stored import polygons_of

_SLACK_PX = 8  # for the error in a photo's place


def photo_labels(wall: AssessedInput, index: int, found: Mask) -> tuple[Mask, Mask, Mask]:
    """The photo's cracks, its excluded areas, and what is undecided in it, from the mask that was `found` there.

    Undecided are open candidates, marks that the wall did not take up, and cracks that only other photos show.
    """
    photo = wall.photos[index]
    outline = shapely.make_valid(shapely.Polygon(photo.outline_px))
    areas = shapely.union_all([shapely.make_valid(shapely.Polygon(area)) for area in wall.excluded_px]) & outline
    rings = [to_photo(photo, np.array(shell)).tolist() for shell, *_ in polygons_of(areas.segmentize(20))]
    by_hand = [
        crack.model_copy(update={"branches": tuple(_seen([crack], photo, read_in=index))})
        for crack in wall.cracks
        if crack.review in BY_HAND
    ]
    excluded = excluded_mask(wall.model_copy(update={"excluded_px": rings}), found.shape)
    counted = list(_seen(wall.cracks, photo))
    near = _band(counted, found.shape)
    mask = drawn_mask((found & near).astype(np.uint8), by_hand) & ~excluded
    marked = cKDTree(np.argwhere(mask)[:, ::-1])
    missed = [
        stretch(branch, run, branch.nodes)
        for branch in counted
        for run in runs((marked.query(branch.points_px)[0] > _SLACK_PX) & ~hidden(branch))
    ]
    dropped = found & ~near & ~_band(list(_seen(wall.rejected, photo)), found.shape)
    undecided = dropped | _band([*missed, *_seen(wall.candidates, photo)], found.shape)
    return mask, excluded, undecided & ~mask


def _seen(marks: Sequence[Crack | Candidate], photo: WallPhoto, read_in: int | None = None) -> Iterator[Branch]:
    """What lies inside the photo, in its pixels; or only what was read in it, if its number is given."""
    outline = shapely.Polygon(photo.outline_px)
    for branch in (branch for mark in marks for branch in mark.branches):
        is_kept = shapely.intersects_xy(outline, points := np.array(branch.points_px))
        if read_in is not None and branch.photos:
            is_kept &= np.array(branch.photos) == read_in
        for run in runs(is_kept):
            part, there = stretch(branch, run, branch.nodes), to_photo(photo, points[run])
            widths = part.widths_px and tuple(np.array(part.widths_px) / pitches(photo, there))
            yield part.model_copy(update={"points_px": tuple(map(tuple, there)), "widths_px": widths})


def _band(branches: Sequence[Branch], shape: tuple[int, ...]) -> Mask:
    band = np.zeros(shape, np.uint8)
    for branch in branches:
        line: Points = np.array(branch.points_px)
        across = round(max(branch.widths_px or [0])) + 2 * _SLACK_PX
        cv2.polylines(band, [np.vstack([line, line[-1:]]).round().astype(np.int32)], False, 1, across)
    return band.view(bool)

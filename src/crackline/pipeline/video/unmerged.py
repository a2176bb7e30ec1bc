"""A video as the stereo paper treats it: each keyframe that passes the screen is measured alone."""

from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from crackline.geometry import Floats
from crackline.io.photos import Photo
from crackline.notices import FramesNotMerged
from crackline.papers.stereo.measures import PaperWidth, measure_as_paper
from crackline.pipeline.inspected import Inspected
from crackline.pipeline.video.keyframes import Reading
from crackline.pipeline.video.stitch import MAX_SHEET_PIXELS
from crackline.pipeline.video.wall import Means
from crackline.results import Crack, InputResult
from crackline.trace import trace


def inspect_unmerged(source: str, reading: Reading, means: Means, method: PaperWidth) -> Inspected:
    """The picture is a contact sheet of those keyframes, or the first one if none passed."""
    passed = [key for key in reading.keyframes if not means.has_crack or means.has_crack(Photo(key.rgb()))]
    width, height = reading.keyframes[0].size
    room, stopped = MAX_SHEET_PIXELS // (width * height), reading.stopped
    if len(passed) > room:
        passed, stopped = (
            passed[:room],
            f"only the first {passed[room].time_s:.0f} s fit in one picture: split the video",
        )
    columns = ceil(sqrt(len(passed) or 1))
    picture = np.full((ceil((len(passed) or 1) / columns) * height, columns * width, 3), 235, np.uint8)
    picture[:height, :width] = reading.keyframes[0].rgb()
    mask = np.zeros(picture.shape[:2], bool)
    cracks: list[Crack] = []
    first = next((key.surface for key in reading.keyframes if key.surface), None)
    record = first.record.model_copy(update={"homography": None, "lens": None}) if first else None
    for index, key in enumerate(passed):
        corner = np.array([index % columns * width, index // columns * height])
        window = slice(corner[1], corner[1] + height), slice(corner[0], corner[0] + width)
        picture[window] = key.rgb()
        mask[window] = found = means.finder.find(Photo(key.rgb(), means.surface)).mask
        scale = replace(key.surface, origin_mm=corner * record.mm_per_px) if key.surface and record else None
        for crack in measure_as_paper(found, trace(found), scale, method):
            cracks.append(
                _moved(crack, corner).model_copy(update={"crack_id": len(cracks) + 1, "time_s": round(key.time_s, 2)})
            )
    result = InputResult(
        source=source,
        kind="video",
        status="partial" if stopped else "ok",
        message=stopped,
        notices=(FramesNotMerged(passed=len(passed), keyframes=len(reading.keyframes)),),
        size_px=(picture.shape[1], picture.shape[0]),
        scale=record,
        cracks=tuple(cracks),
    )
    return Inspected(result, picture, mask)


def _moved(crack: Crack, shift_px: Floats) -> Crack:
    branches = tuple(
        branch.model_copy(update={"points_px": tuple(map(tuple, (branch.points_px + shift_px).round(2).tolist()))})
        for branch in crack.branches
    )
    at = crack.max_width_at_px and tuple((crack.max_width_at_px + shift_px).tolist())
    return crack.model_copy(update={"branches": branches, "max_width_at_px": at})

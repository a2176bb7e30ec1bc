"""A video as the stereo paper treats it: each keyframe that passes the screen is measured alone."""

from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from crackline.io.photos import Photo
from crackline.notices import FramesNotMerged
from crackline.papers.stereo.screen import Screen
from crackline.register.sheet import BLANK, MAX_SHEET_PIXELS
from crackline.register.views import View
from crackline.results import ScaleRecord
from crackline.scale.stereo.depth import FindDepth
from crackline.scale.stored import with_regions
from crackline.sources.scene import Given, InMemory, Scene
from crackline.sources.stitched import FlatChart
from crackline.sources.video.footage import Footage
from crackline.sources.video.keyframes import read_keyframes
from crackline.sources.video.scales import depth_causes, scale_notices
from crackline.tiling import corner_of, grid


def open_unmerged(screen: Screen, given: Given, find_depth: FindDepth) -> Scene:
    """The picture is a contact sheet of those keyframes, or the first one if none passed."""
    footage = Footage.open(given)
    reading = read_keyframes(footage, given.scratch, find_depth)
    passed = [key for key in reading.keyframes if screen.has_crack(key.read().rgb)]
    width, height = footage.eye_size
    room, stopped = MAX_SHEET_PIXELS // (width * height), reading.stopped
    if len(passed) > room:
        stopped = f"only the first {passed[room].time_s:.0f} s fit in one picture: split the video"
    shown = passed[:room] or reading.keyframes[:1]
    columns = ceil(sqrt(len(shown)))
    rows = ceil(len(shown) / columns)
    sheet = Photo(np.full((rows * height, columns * width, 3), BLANK, np.uint8), tone=footage.tone)
    typical = next((key.surface.record for key in reading.keyframes if key.surface), None)

    parts, regions = [], []
    for index, (key, tile) in enumerate(zip(shown, grid(sheet.size, (width, height), 0).values(), strict=False)):
        photo = key.read()
        sheet.rgb[tile.core] = photo.rgb
        corner, record = corner_of(tile.core), None
        if key.surface and typical:
            surface = replace(key.surface, origin_mm=corner * typical.mm_per_px)
            record = surface.record
            regions.append((surface.shifted(corner).record, np.arange(rows * columns).reshape(rows, columns) == index))
        itself = View(key, FlatChart(None, key.size, np.eye(3), np.inf), np.eye(3))
        frame = InMemory(replace(photo, rgb=sheet.rgb[tile.core]))
        parts.append((tile.core, Scene(given, "video", frame, record, views=[itself])))
    scale = None
    if typical:
        plain = ScaleRecord(**typical.model_dump(include={"source", "mm_per_px", "relative_sd", "tilt_deg"}))
        scale = with_regions(plain, regions, sheet.size)
    count = len(reading.keyframes)
    of_scale = scale_notices(depth_causes(reading.keyframes), count, has_scale=bool(scale))
    notices = (*footage.notices, *of_scale, FramesNotMerged(passed=len(passed[:room]), keyframes=count))
    taken = footage.videos[0].taken
    return Scene(given, "video", InMemory(sheet), scale, notices=notices, taken=taken, broke_off=stopped, parts=parts)

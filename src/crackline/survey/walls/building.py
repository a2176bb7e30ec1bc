"""One wall's files: its cracks from its photos' records, and its picture window by window."""

from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from crackline.edits.mask import drawn_mask
from crackline.errors import InputError
from crackline.io import pyramid
from crackline.io.atomic import write_atomic
from crackline.io.photos import Photo, picture_bytes
from crackline.io.tiff import LARGEST_PHOTO_PIXELS
from crackline.pipeline import Means, inspect_wall
from crackline.results import Pyramid
from crackline.sources.scene import Scene
from crackline.sources.wall.scene import WallPicture
from crackline.store.folder import Entry, Files, Record, ResultFolder, part_name
from crackline.survey.area_maps import area_maps
from crackline.survey.claim import clear
from crackline.survey.inspector import Inspector
from crackline.survey.tasks import Pool, Task
from crackline.survey.windows.masks import window_levels
from crackline.survey.windows.run import finish_pictures
from crackline.tiling import Window, corner_of, grid

_WINDOW_PX = 4096


def build(folder: ResultFolder, entry: Entry, scene: Scene, means: Means, pool: Pool) -> None:
    """Its record is written last. Raises InputError if one of its photos can no longer be read."""
    picture, source = scene.picture, entry.source
    assert isinstance(picture, WallPicture)
    size_px, levels = picture.size_px, window_levels(picture.size_px, _WINDOW_PX)
    clear(folder, source)
    windows, faults = [tile.core for tile in grid(size_px, _WINDOW_PX, 0).values()], []
    largest_px = max(prod(photo.size_px) for photo, _, _ in picture.photos)
    megapixels = (largest_px + min(prod(size_px), _WINDOW_PX**2)) / 1e6
    views = part_name("views", source)
    tasks = (Task(source, megapixels, _tiles, (views, picture.within(window), window, levels)) for window in windows)
    for _, outcome in pool(tasks, len(windows)):
        if isinstance(outcome, InputError):
            faults.append(outcome)
        else:
            folder.write(outcome)
    if faults:
        raise faults[0]
    tiles = Pyramid(tile_px=pyramid.TILE_PX, levels=pyramid.level_within(size_px, pyramid.TILE_PX) + 1)
    result, parts = inspect_wall(scene, means, tiles, partial(_from_tiles, folder.part("views", source))), ["overlay"]
    finish_pictures(folder, result, levels)
    if prod(size_px) <= LARGEST_PHOTO_PIXELS:
        mask = drawn_mask(np.zeros(size_px[::-1], np.uint8), result.cracks)
        write_atomic(folder.part("mask", source), picture_bytes(mask, ".png"))
        parts.append("mask")
    for kind, content in area_maps(result).items():
        write_atomic(folder.part(kind, source), content)
        parts.append(kind)
    folder.write_record(Record(sha256=entry.sha256, recipe=entry.recipe, parts=parts, result=result))


def _from_tiles(views: Path, window: Window) -> Photo:
    """Far quicker than blending the photos again."""
    rows, columns = window
    return Photo(pyramid.read_region(views, (columns.start, rows.start, columns.stop, rows.stop)))


def _tiles(_: Inspector, views: str, picture: WallPicture, window: Window, levels: int) -> Files:
    with picture.reader() as read:
        tiles = pyramid.window_tiles(read(window).rgb, tuple(corner_of(window).tolist()), levels)
    return {f"{views}/{name}": content for name, content in tiles}

"""The pictures that a result folder keeps of each input, so that its report needs no other file.

views/SOURCE/preview.jpg is the whole picture, shrunk by a whole factor. views/SOURCE/0/X_Y.jpg are its own pixels, in
tiles, kept only where there are cracks. A mosaic or a wall has every tile, and coarser levels as well.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from math import ceil
from pathlib import Path

import cv2
import numpy as np
import shapely

from crackline.branches import hidden, runs
from crackline.errors import InputError
from crackline.geometry import Floats, Pixels, Points, resample
from crackline.grade.assessed import BY_HAND, AssessedInput
from crackline.io.atomic import write_atomic
from crackline.io.photos import read_photo
from crackline.io.pyramid import TILE_PX, jpeg, read_region, tile_name
from crackline.report.hatching import by_look, hatching
from crackline.results import Area, Crack
from crackline.scale.placement import to_photo
from crackline.store.folder import Entry, ResultFolder, part_name

PREVIEW_FILE = "preview.jpg"
_PREVIEW_PX, _MARGIN_PX = 2400, 96
_STATION_STEP = 8
_LINE, _INK, _HALO = (255, 40, 120), (20, 20, 20), (255, 255, 255)
Tile = tuple[int, int]
Size = tuple[int, int]


def picture_files(
    source: str, picture: Pixels, cracks: Sequence[Crack], areas: Sequence[Area] = ()
) -> dict[str, bytes]:
    """The overlay, the preview and the tiles of a photo, by their paths below the result folder."""
    size_px = picture.shape[1], picture.shape[0]
    shrink = ceil(max(size_px) / _PREVIEW_PX)
    width, height = (max(1, side // shrink) for side in size_px)
    preview = cv2.resize(picture[: height * shrink, : width * shrink], (width, height), interpolation=cv2.INTER_AREA)
    views = part_name("views", source)
    files = {
        part_name("overlay", source): _overlay(preview, shrink, cracks, areas),
        f"{views}/{PREVIEW_FILE}": _preview_jpeg(preview, shrink),
    }
    for tile in _tiles_along(_lines(cracks), size_px):
        files[f"{views}/{tile_name(0, *tile)}"] = tile_jpeg(picture, tile)
    return files


def write_overview(
    folder: ResultFolder,
    source: str,
    preview: Pixels,
    size_px: Size,
    cracks: Sequence[Crack],
    areas: Sequence[Area] = (),
) -> None:
    """The overlay and the preview of a mosaic, from the whole of it shrunk by a whole factor."""
    shrink = shrink_of(preview.shape, size_px)
    write_atomic(folder.part("overlay", source), _overlay(preview, shrink, cracks, areas))
    write_atomic(folder.part("views", source) / PREVIEW_FILE, _preview_jpeg(preview, shrink))


def _preview_jpeg(preview: Pixels, shrink: int) -> bytes:
    return jpeg(preview, 90 if shrink == 1 else 82)


def redraw(folder: ResultFolder, entry: Entry, result: AssessedInput) -> None:
    """The overlay, and the tiles under drawn cracks. Raises InputError if those need a photo that has gone."""
    source, size_px = entry.source, result.size_px or (1, 1)
    overlay = _overlay(*read_preview(folder, source, size_px), result.cracks, result.areas)
    write_atomic(folder.part("overlay", source), overlay)
    drawn = [crack for crack in result.cracks if crack.review in BY_HAND and not result.pyramid]
    _keep_tiles(folder, entry, _tiles_along(_lines(drawn), size_px))


def keep_originals(folder: ResultFolder, entries: Mapping[str, Entry], wall: AssessedInput) -> None:
    """The tiles of a wall's photos in which its widths were read. Without a photo, close-ups come from its preview."""
    read_in = defaultdict(list)
    for branch in (branch for crack in wall.cracks for branch in crack.branches if branch.photos):
        points, photos = np.array(branch.points_px[::_STATION_STEP]), np.array((branch.photos or ())[::_STATION_STEP])
        for index in np.unique(photos[photos >= 0]):
            read_in[index].append(points[photos == index])
    for index, parts in read_in.items():
        there = to_photo(photo := wall.photos[index], np.vstack(parts))
        with suppress(InputError):
            _keep_tiles(folder, entries[photo.source], _tiles_along([there[np.isfinite(there[:, 0])]], photo.size_px))


def _keep_tiles(folder: ResultFolder, entry: Entry, tiles: Iterable[Tile]) -> None:
    if missing := [tile for tile in tiles if not tile_file(folder, entry.source, tile).exists()]:
        picture = read_photo(folder.original_file(entry)).rgb
        for tile in missing:
            write_atomic(tile_file(folder, entry.source, tile), tile_jpeg(picture, tile))


def _overlay(preview: Pixels, shrink: int, cracks: Sequence[Crack], areas: Sequence[Area]) -> bytes:
    """The outline runs beside each crack, so that the crack itself stays in view. A ring marks the widest place.

    A hidden stretch is dotted.
    """
    canvas, size = preview.copy(), preview.shape[1::-1]
    pen = max(1, round(max(size) / 1100))
    for look, region in by_look(areas):
        region = shapely.transform(region, lambda points: points / shrink)
        strokes = shapely.get_parts([region.boundary, hatching(region, look.angles_deg, 12 * pen)])
        lines = [shapely.get_coordinates(line).round().astype(np.int32) for line in strokes]
        cv2.polylines(canvas, lines, False, tuple(bytes.fromhex(look.colour[1:])), pen, cv2.LINE_AA)
    band = np.zeros(canvas.shape[:2], np.uint8)
    for branch in (branch for crack in cracks for branch in crack.branches):
        points = (np.array(branch.points_px) / shrink).round().astype(np.int32)
        is_hidden, band_px = hidden(branch), round((branch.median_width_px or 0) / shrink) + 7 * pen
        cv2.polylines(band, [points[run] for run in runs(~is_hidden)], False, 1, band_px)
        for dot in points[is_hidden][:: 3 * pen * shrink].tolist():
            cv2.circle(canvas, dot, pen, _LINE, -1, cv2.LINE_AA)
    outlines, _ = cv2.findContours(band, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(canvas, outlines, -1, _LINE, pen, cv2.LINE_AA)
    for crack in cracks:
        x, y = (round(value / shrink) for value in crack.place_px)
        radius = round((crack.max_width_px or 0) / shrink / 2) + 7 * pen
        cv2.circle(canvas, (x, y), radius, _HALO, pen, cv2.LINE_AA)
        label, x, y = str(crack.crack_id), min(x + radius + 2, size[0] - 24 * pen), max(y - radius, 14 * pen)
        (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, pen)
        cv2.rectangle(canvas, (x - 2, y - height - 1), (x + width + 2, y + 3), _HALO, -1)
        cv2.putText(canvas, label, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, _INK, pen, cv2.LINE_AA)
    return jpeg(canvas, 88)


def shrink_of(preview_shape: Sequence[int], size_px: Size) -> int:
    return round(max(size_px) / max(preview_shape[:2]))


def read_preview(folder: ResultFolder, source: str, size_px: Size) -> tuple[Pixels, int]:
    preview = read_photo(folder.part("views", source) / PREVIEW_FILE).rgb
    return preview, shrink_of(preview.shape, size_px)


def _lines(cracks: Iterable[Crack]) -> list[Points]:
    return [resample(np.array(branch.points_px), _MARGIN_PX / 2) for crack in cracks for branch in crack.branches]


def _tiles_along(lines: Sequence[Points], size_px: Size) -> list[Tile]:
    """The tiles that close-ups of these points need. None where the preview already has every pixel."""
    if not lines or max(size_px) <= _PREVIEW_PX:
        return []
    corners = np.vstack(lines)[:, None] + _MARGIN_PX * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    tiles = np.clip(corners.reshape(-1, 2), 0, np.array(size_px) - 1).astype(int) // TILE_PX
    return [(column, row) for column, row in np.unique(tiles, axis=0).tolist()]


def tile_jpeg(picture: Pixels, tile: Tile) -> bytes:
    """Padded to the full square, as a mosaic's are."""
    left, top = (index * TILE_PX for index in tile)
    part = picture[top : top + TILE_PX, left : left + TILE_PX]
    return jpeg(cv2.copyMakeBorder(part, 0, TILE_PX - len(part), 0, TILE_PX - part.shape[1], cv2.BORDER_REPLICATE))


def tile_file(folder: ResultFolder, source: str, tile: Tile) -> Path:
    return folder.part("views", source) / tile_name(0, *tile)


def close_up(
    folder: ResultFolder,
    source: str,
    size_px: Size,
    centre_px: Floats,
    extent_px: Size | Floats,
    read: tuple[Pixels, int] | None = None,
) -> tuple[Pixels, tuple[int, int]]:
    """A part of the picture, from tiles where there are any and from the preview elsewhere; and its corner.

    `read` is what `read_preview` gave, for a caller that cuts many.
    """
    preview, shrink = read or read_preview(folder, source, size_px)
    extent = np.minimum(extent_px, size_px).astype(int)
    left, top = np.clip(centre_px - extent / 2, 0, size_px - extent).astype(int).tolist()
    middle = (shrink - 1) / 2
    from_preview = np.array([[shrink, 0, middle - left], [0, shrink, middle - top]], float)
    part = cv2.warpAffine(preview, from_preview, extent.tolist(), borderMode=cv2.BORDER_REPLICATE)
    box = left, top, left + extent[0], top + extent[1]
    return read_region(folder.part("views", source), box, behind=part), (left, top)

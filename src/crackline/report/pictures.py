"""The pictures that a result folder keeps of each input, so that its report needs no other file.

views/SOURCE/preview.jpg is the whole picture, shrunk by a whole factor. views/SOURCE/0/X_Y.jpg are its own pixels, in
tiles, kept only where there are cracks. A mosaic has every tile, and coarser levels as well.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import InputError
from crackline.geometry import Pixels, resample
from crackline.io.atomic import write_atomic
from crackline.io.inputs import content_digest
from crackline.io.photos import read_photo
from crackline.io.pyramid import TILE_PX, tile_name
from crackline.report.overlaps import LANDMARKS_FILE, landmarks_file
from crackline.report.overlay import PREVIEW_PX, outlined, shrunk
from crackline.results import Crack
from crackline.store.folder import Entry, ResultFolder

PREVIEW_FILE = "preview.jpg"
_MARGIN_PX = 96
Tile = tuple[int, int]
Size = tuple[int, int]


def jpeg(rgb: Pixels, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def picture_files(source: str, picture: Pixels, cracks: Sequence[Crack]) -> dict[str, bytes]:
    """The overlay, the preview, the tiles and the landmarks of a photo, by their paths below the result folder."""
    preview, shrink = shrunk(picture)
    files = _overview_files(source, preview, shrink, cracks)
    for column, row in crack_tiles(cracks, (picture.shape[1], picture.shape[0])):
        files[f"views/{source}/{tile_name(0, column, row)}"] = tile_jpeg(picture, (column, row))
    if cracks:
        files[f"views/{source}/{LANDMARKS_FILE}"] = landmarks_file(preview)
    return files


def write_overview(folder: ResultFolder, source: str, preview: Pixels, size_px: Size, cracks: Sequence[Crack]) -> None:
    """The overlay and the preview of a mosaic, from the whole of it shrunk by a whole factor."""
    for name, content in _overview_files(source, preview, shrink_of(preview.shape, size_px), cracks).items():
        write_atomic(folder.path / name, content)


def _overview_files(source: str, preview: Pixels, shrink: int, cracks: Sequence[Crack]) -> dict[str, bytes]:
    return {
        f"overlays/{source}.jpg": jpeg(outlined(preview, shrink, cracks), 88),
        f"views/{source}/{PREVIEW_FILE}": jpeg(preview, 90 if shrink == 1 else 82),
    }


def redraw_overlay(folder: ResultFolder, source: str, size_px: Size, cracks: Sequence[Crack]) -> None:
    preview, shrink = read_preview(folder, source, size_px)
    write_atomic(folder.part("overlay", source), jpeg(outlined(preview, shrink, cracks), 88))


def shrink_of(preview_shape: Sequence[int], size_px: Size) -> int:
    return round(max(size_px) / max(preview_shape[:2]))


def read_preview(folder: ResultFolder, source: str, size_px: Size) -> tuple[Pixels, int]:
    preview = read_photo(folder.part("views", source) / PREVIEW_FILE).rgb
    return preview, shrink_of(preview.shape, size_px)


def crack_tiles(cracks: Iterable[Crack], size_px: Size) -> list[Tile]:
    """The tiles that close-ups of these cracks need. None where the preview already has every pixel."""
    lines = [resample(np.array(branch.points_px), _MARGIN_PX / 2) for crack in cracks for branch in crack.branches]
    if not lines or max(size_px) <= PREVIEW_PX:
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
    folder: ResultFolder, source: str, size_px: Size, centre_px: tuple[float, float], extent_px: Size
) -> tuple[Pixels, tuple[int, int]]:
    """A part of the picture, from tiles where there are any and from the preview elsewhere; and its corner."""
    preview, shrink = read_preview(folder, source, size_px)
    extent = np.minimum(extent_px, size_px)
    left, top = np.clip(np.array(centre_px) - extent / 2, 0, size_px - extent).astype(int).tolist()
    middle = (shrink - 1) / 2
    from_preview = np.array([[shrink, 0, middle - left], [0, shrink, middle - top]], float)
    part = cv2.warpAffine(preview, from_preview, extent.tolist(), borderMode=cv2.BORDER_REPLICATE)
    for row in range(top // TILE_PX, (top + extent[1] - 1) // TILE_PX + 1):
        for column in range(left // TILE_PX, (left + extent[0] - 1) // TILE_PX + 1):
            if (file := tile_file(folder, source, (column, row))).exists():
                shift = np.array([[1, 0, column * TILE_PX - left], [0, 1, row * TILE_PX - top]], float)
                tile = read_photo(file).rgb
                cv2.warpAffine(tile, shift, extent.tolist(), part, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return part, (left, top)


def original_file(folder: ResultFolder, entry: Entry) -> Path:
    """The file whose pixels a result refers to. Raises InputError if it has moved or changed since."""
    if (made := folder.part("picture", entry.source)).exists():
        return made
    file = folder.path.resolve() / entry.files[0]
    if file.is_file() and content_digest(file) == entry.sha256:
        return file
    raise InputError(entry.source, "it has moved or changed since it was inspected. Run crackline inspect on it again")

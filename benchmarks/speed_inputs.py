"""The pictures that benchmarks/speed.py times: real photos, and rendered walls of any size."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import rasterio
from PIL import Image
from scipy.spatial import Voronoi

from crackline.io.colour import to_srgb
from crackline.synth import Stroke, crack_shape, render
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete
from crackline.tiling import grid

PIER = "bridge-pier.jpg"
_TEXTURE_PX = 1024
MOSAIC_MM_PER_PX = 0.2


def bridge_photos(data: Path) -> list[Path]:
    """Thirteen whole photos as inspectors took them, of 1 to 10 MP. Each shows cracks, and some overlap."""
    folders = data / "segmentation/cracksight-whole/test/images", data / "revisits/bridge/images"
    return [file for folder in folders for file in sorted(folder.glob("*.jpg"))]


def copies(photos: Sequence[Path], folder: Path, count: int) -> Path:
    """The JPEG files in turn. They differ in their last bytes, so that none is known for a repeat by its digest."""
    folder.mkdir()
    for number, photo in zip(range(count), cycle(photos)):
        (folder / f"{number:05}.jpg").write_bytes(photo.read_bytes() + str(number).encode())
    return folder


def small_photos(folder: Path, count: int) -> Path:
    """Different walls of 320 x 240 px, each with a crack."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for first in range(0, count, 100):
        cracks = [
            crack_shape(rng, (0, 120 + 240 * row), (3200, 120 + 240 * row), 3.0, roughness=0.06) for row in range(10)
        ]
        wall = render(rng, (3200, 2400), cracks).rgb
        for number, (row, column) in zip(range(first, count), np.ndindex(10, 10), strict=False):
            Image.fromarray(wall[240 * row :, 320 * column :][:240, :320]).save(folder / f"{number:05}.jpg", quality=90)
    return folder


def hard_photos(folder: Path, size: tuple[int, int]) -> dict[str, Path]:
    """Pure noise, and crazing in cells of several sizes."""
    rng = np.random.default_rng(0)
    pictures = {"noise": rng.integers(0, 256, (*size[::-1], 3), np.uint8)}
    for cell_px in (40, 130, 200):
        cells = Voronoi(rng.uniform(-0.1, 1.1, (int(1.44 * np.prod(size) / cell_px**2), 2)) * size)
        lines = np.zeros(size[::-1], np.uint8)
        for ends in (cells.vertices[ridge] for ridge in cells.ridge_vertices if -1 not in ridge):
            if np.abs(ends).max() < 2 * max(size):
                bent = np.linspace(*ends, 6) + np.r_[0, 1, 1, 1, 1, 0][:, None] * rng.normal(0, cell_px / 50, (6, 2))
                cv2.polylines(lines, [bent.round().astype(np.int32)], False, 255, 2, cv2.LINE_AA)
        pictures[f"crazing in cells of {cell_px} px"] = _darkened(_wall(size), lines / np.float32(255))
    folder.mkdir()
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}.jpg", quality=92)
    return {name: folder / f"{name}.jpg" for name in pictures}


def mosaic(path: Path, size: tuple[int, int]) -> float:
    """A tiled GeoTIFF with one crack across its whole width. Returns that crack's length in pixels."""
    crack = crack_shape(np.random.default_rng(0), (0, 0.3 * size[1]), (size[0] - 1, 0.7 * size[1]), 4.0)
    (stroke,), wall, pixel_m = crack.strokes, _wall((2 * _TEXTURE_PX,) * 2), MOSAIC_MM_PER_PX / 1000
    profile = {
        "driver": "GTiff",
        "width": size[0],
        "height": size[1],
        "count": 3,
        "dtype": "uint8",
        "crs": "EPSG:32633",
    }
    profile |= {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "yes"}
    with rasterio.open(path, "w", transform=rasterio.Affine(pixel_m, 0, 5e5, 0, -pixel_m, 5e6), **profile) as dataset:
        for tile in grid(size, len(wall), 0).values():
            (top, bottom), (left, right) = place = tuple((span.start, span.stop) for span in tile.core)
            rgb = wall[: bottom - top, : right - left]
            local = stroke.points - (left, top)
            if (near := ((local > -50) & (local < len(wall) + 50)).all(axis=1)).sum() > 2:
                part = slice(near.argmax(), len(near) - near[::-1].argmax())
                rgb = _darkened(rgb, coverage([Stroke(local[part], stroke.widths[part])], rgb.shape[1::-1]))
            dataset.write(rgb.transpose(2, 0, 1), window=place)
    return crack.length


def _wall(size: tuple[int, int]) -> np.ndarray:
    """Mirrored copies of one piece of concrete, which meet without a seam."""
    piece = to_srgb(concrete(np.random.default_rng(0), (_TEXTURE_PX,) * 2))
    return np.pad(piece, ((0, size[1] - _TEXTURE_PX), (0, size[0] - _TEXTURE_PX), (0, 0)), "symmetric")


def _darkened(rgb: np.ndarray, share: np.ndarray) -> np.ndarray:
    light = (1 - 0.85 * cv2.GaussianBlur(share, (0, 0), 0.7)) ** (1 / 2.2)
    return (rgb * light[..., None]).astype(np.uint8)

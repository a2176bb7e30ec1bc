"""Small walls, as photos and as TIFFs, and ways to look into a result folder."""

import csv
from functools import cache

import numpy as np
import rasterio
from PIL import Image

from crackline.synth import crack_shape, render

UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(2e-4, 0, 500_000, 0, -2e-4, 5_000_000)}


@cache
def small_wall(seed):
    rng = np.random.default_rng(seed)
    return render(rng, (192, 128), [crack_shape(rng, (10, 30 + seed), (180, 90), 3.0)]).rgb


@cache
def long_wall():
    """1200 x 640. In windows of 512 px, one crack crosses every seam and forks, and one lies inside a window."""
    rng = np.random.default_rng(5)
    cracks = [crack_shape(rng, (15, 330), (1185, 590), 4.0, branches=1), crack_shape(rng, (60, 40), (300, 90), 3.0)]
    return render(rng, (1200, 640), cracks)


def save_photos(folder, names, first_seed=0):
    for seed, name in enumerate(names, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(small_wall(seed)).save(folder / name)
    return folder


def save_tiff(path, pixels, **profile):
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    shape = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2], "dtype": bands.dtype}
    with rasterio.open(path, "w", driver="GTiff", **shape, **{"tiled": True} | profile) as dataset:
        dataset.write(bands)
    return path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file's bytes by its path, except for the lock and the remembered digests."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.name not in (".lock", "digests.json"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def identities(folder, pattern):
    """A file that is written again gets another inode or time, even with the same bytes."""
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in folder.glob(pattern) if file.is_file()}

"""How much a photo's results change when it is turned, mirrored or cropped without loss, and when it is resampled."""

import cv2
import numpy as np

from crackline.find.unet import UNetFinder
from crackline.io.folders import files_below
from crackline.io.photos import Photo, read_photo
from crackline.pipeline import Means, inspect_scene
from crackline.sources.photo import photo_scene
from crackline.sources.scene import Given

SETS = ("cracksight", "deepcrack", "facades", "sdnet-walls", "tongji-tunnel")
MOVES = {"turn": np.rot90, "mirror": np.fliplr, "crop": lambda rgb: rgb[3:, 3:]}


def tilted(rgb):
    """By one degree, as when the photo is taken again. The finder cannot undo this as it does the lossless moves."""
    size = rgb.shape[1::-1]
    warp = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 1, 1)
    return cv2.warpAffine(rgb, warp, size, flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)


def cracked_photos(data, split, count):
    """`count` from each set, evenly spread over those whose label holds a crack."""
    for name in SETS:
        folder = data / "segmentation" / name / split
        files = [f for f in files_below(folder / "images") if read_photo(folder / f"masks/{f.stem}.png").rgb.any()]
        yield from (files[index] for index in np.linspace(0, len(files) - 1, min(count, len(files))).astype(int))


def figures(rgb, finder):
    """The widest crack's width and interval, and the length of all. 0 where there is none."""
    cracks = inspect_scene(photo_scene(Given(""), Photo(np.ascontiguousarray(rgb))), Means(finder)).result.cracks
    widths = [(c.max_width_px, c.max_width_low_px, c.max_width_high_px) for c in cracks if c.max_width_px]
    return *max(widths, default=(0, 0, np.inf)), sum(crack.length_px for crack in cracks)


def changes(files, moves):
    """For each photo and move: the change of the widest crack and of the length, over their means; and whether the two
    intervals are disjoint. A width or a crack that is there only once is a change of 200%.
    """
    finder, rows = UNetFinder(), []
    for file in files:
        rgb = read_photo(file).rgb
        before = np.array(figures(rgb, finder))
        for move in moves:
            after = np.array(figures(move(rgb), finder))
            width, length = (2 * abs(before[i] - after[i]) / max(before[i] + after[i], 1e-9) for i in (0, 3))
            rows.append((width, length, before[1] > after[2] or after[1] > before[2]))
    return np.reshape(rows, (len(files), len(moves), 3))

"""Small rendered sets for each trainer."""

import numpy as np

from crackline.io.photos import write_picture
from crackline.synth.cracks import crack_shape
from crackline.synth.scene import render
from crackline.train.widths.examples import OPEN_BACKGROUNDS


def wall(seed, size=(128, 96), width_px=5.0):
    """A rendered wall, exposed by its seed, with one crack and its tight mask."""
    rng = np.random.default_rng(seed)
    ends = rng.uniform([[0.08, 0.1], [0.7, 0.6]], [[0.3, 0.4], [0.92, 0.9]]) * size
    scene = render(rng, size, [crack_shape(rng, *ends, width_px)])
    return (scene.rgb * rng.uniform(0.45, 1)).astype(np.uint8), scene.mask()


def write_walls(folder, seeds=range(6), size=(128, 96)):
    for seed in seeds:
        rgb, mask = wall(seed, size)
        write_picture(folder / "images" / f"{seed}.png", rgb)
        write_picture(folder / "masks" / f"{seed}.png", mask)
    return folder


def write_patches(folder, count=12):
    rng = np.random.default_rng(0)
    for index in range(count):
        for name in ("Positive", "Negative"):
            patch = rng.integers(140, 180, (48, 48, 3), np.uint8)
            if name == "Positive":
                patch[:, (x := rng.integers(4, 38)) : x + 6] = 20
            write_picture(folder / name / f"photo{index // 2}-{index}.png", patch)
    return folder


def write_backgrounds_and_profiles(folder):
    for source in OPEN_BACKGROUNDS:
        rgb = np.random.default_rng(0).integers(140, 160, (220, 220, 3), np.uint8)
        write_picture(folder / source.folder / "a.png", rgb)
        if source.masks:
            write_picture(folder / source.masks / "a.png", np.zeros((220, 220), bool))
    levels = " ".join(map(str, [150] * 14 + [90, 20, 20, 90] + [150] * 14))
    (folder / "gauge-profiles.csv").write_text(f"site,mm_per_px,reference_mm,grey_levels\nA,0.1,0.3,{levels}\n")
    return folder

"""Patches from `crack` and `none` folders, and the batches that are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import UsageError
from crackline.geometry import Ints, Pixels, heading
from crackline.io.colour import to_linear, to_srgb
from crackline.io.folders import files_below
from crackline.io.photos import read_photo
from crackline.papers.stereo.screen import shrink_patch
from crackline.papers.stereo.train_classifier.settings import Schedule
from crackline.synth.camera import Camera
from crackline.synth.cracks import crack_shape
from crackline.synth.noise import Rng, log_uniform
from crackline.synth.strokes import coverage
from crackline.synth.surfaces import concrete, shade
from crackline.train.labelled_sets import split_by_source

_CLASS_FOLDERS = ({"none", "negative", "uncracked", "non-cracked"}, {"crack", "positive", "cracked"})


@dataclass(frozen=True)
class Patches:
    rgb: Pixels
    """(n, side, side, 3)."""
    cracked: Ints
    sources: Sequence[str]
    """The photo that each was cut from: its file name up to the last hyphen."""

    def __len__(self) -> int:
        return len(self.sources)

    def split(self, validation_share: float) -> tuple["Patches", "Patches"]:
        """Training and validation patches. Whole source photos are held out, the same ones for every seed."""
        sides = split_by_source(range(len(self)), self.sources, validation_share)
        if not all(sides):
            raise UsageError("training needs patches from at least two source photos, so that one can be held out")
        kept, held = (Patches(self.rgb[side], self.cracked[side], [self.sources[i] for i in side]) for side in sides)
        return kept, held


def read_patches(folder: Path, side_px: int) -> Patches:
    """Every picture below `folder`'s `crack` and `none` (or `Positive` and `Negative`) folders."""
    files = [
        (file, cracked)
        for cracked, names in enumerate(_CLASS_FOLDERS)
        for child in sorted(folder.glob("*"))
        if child.name.casefold() in names
        for file in files_below(child)
    ]
    if len({cracked for _, cracked in files}) < 2:
        raise UsageError(f"{folder}: needs pictures in both a crack/ and a none/ folder")
    rgb = np.empty((len(files), side_px, side_px, 3), np.uint8)
    for index, (file, _) in enumerate(files):
        rgb[index] = shrink_patch(read_photo(file).rgb, side_px)
    sources = tuple(file.stem.rsplit("-", 1)[0] for file, _ in files)
    return Patches(rgb, np.array([cracked for _, cracked in files]), sources)


@dataclass(frozen=True)
class Batches:
    """Turned and relit patches. A share of the crack-free ones get a rendered crack, or become a rendered wall."""

    sets: Sequence[Patches]
    shares: Sequence[float]
    schedule: Schedule
    seed: int

    def __getitem__(self, step: int) -> tuple[Pixels, Ints]:
        rng, pictures, labels = np.random.default_rng([self.seed, step]), [], []
        for index in rng.choice(len(self.sets), self.schedule.batch, p=np.divide(self.shares, sum(self.shares))):
            pick = rng.integers(len(self.sets[index]))
            rgb, cracked = self.sets[index].rgb[pick], bool(self.sets[index].cracked[pick])
            if not cracked and rng.random() < self.schedule.rendered_share:
                rgb, cracked = _rendered(rng, rgb)
            pictures.append(_varied(rng, rgb))
            labels.append(int(cracked))
        return np.stack(pictures), np.array(labels)


def _rendered(rng: Rng, background: Pixels) -> tuple[Pixels, bool]:
    side = len(background)
    real = rng.random() < 0.6
    light = to_linear(background) if real else concrete(rng, (side, side), grit=log_uniform(rng, 0.03, 0.2))
    cracked = real or rng.random() < 0.5
    if cracked:
        middle, reach = rng.uniform(0.15, 0.85, 2) * side, heading(rng.uniform(0, 180)) * side
        shape = crack_shape(rng, middle - rng.uniform(0.2, 0.8) * reach, middle + 0.8 * reach, log_uniform(rng, 0.6, 8))
        share = coverage(shape.strokes, (side, side))
        shade(light, cv2.GaussianBlur(share, (0, 0), rng.uniform(0.5, 1.1)), rng.uniform(0.1, 0.4))
    return to_srgb(light) if real else Camera(blur_px=rng.uniform(0.4, 1)).photograph(rng, light), cracked


def _varied(rng: Rng, rgb: Pixels) -> Pixels:
    """Nothing is cropped, because the crack may lie at the very edge."""
    rgb = cv2.flip(rgb, int(rng.integers(-1, 2))) if rng.random() < 0.75 else rgb
    rgb = cv2.transpose(rgb) if rng.random() < 0.5 else rgb
    middle = float(rgb[::8, ::8].mean())
    levels = (np.arange(256) - middle) * log_uniform(rng, 0.7, 1.45) + middle * rng.uniform(0.75, 1.2)
    table = np.clip(levels[:, None] * np.exp(rng.normal(0, 0.03, 3)), 0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table[None]))

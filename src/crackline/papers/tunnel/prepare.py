"""The tunnel paper's data set (its section 2.1): split by source photo, then augment, with a manifest.

None of its five disturbances moves a pixel, so labels stay valid.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np

from crackline.errors import UsageError
from crackline.geometry import Pixels
from crackline.io.atomic import write_atomic
from crackline.io.colour import to_linear, to_srgb
from crackline.io.labels import Labelled
from crackline.io.labels.sources import SOURCES_FILE, held_out
from crackline.io.labels.voc import write_voc
from crackline.io.masks import name_key
from crackline.io.photos import write_picture
from crackline.io.tables import write_table
from crackline.synth.noise import Rng
from crackline.train.folder import refuse_used_folder
from crackline.train.labelled_sets import LabelledSet, OnWarning, source_groups

# The paper drops "extensive saturation" and gives no number.
MAX_NEWLY_CLIPPED_SHARE = 0.05
_LEVELS = np.arange(256, dtype=np.uint8)


def _brightness(rgb: Pixels, rng: Rng) -> Pixels:
    shift = rng.choice([-1, 1]) * rng.integers(10, 46)
    return np.asarray(cv2.LUT(rgb, np.clip(_LEVELS.astype(int) + shift, 0, 255).astype(np.uint8)))


def _local_contrast(rgb: Pixels, rng: Rng) -> Pixels:
    reach = max(3, min(rgb.shape[:2]) // 6)
    gain = 1.5 ** (rng.choice([-1, 1]) * rng.uniform(0.3, 1))
    return np.asarray(cv2.addWeighted(rgb, gain, cv2.blur(rgb, (reach, reach)), 1 - gain, 0))


def _sharpening(rgb: Pixels, rng: Rng) -> Pixels:
    amount = rng.uniform(0.4, 1.2)
    return np.asarray(cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), 1.2), -amount, 0))


def _blur(rgb: Pixels, rng: Rng) -> Pixels:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.2)))


def _exposure(rgb: Pixels, rng: Rng) -> Pixels:
    stops = rng.uniform(-1.6, -0.3) if rng.random() < 0.6 else rng.uniform(0.3, 0.9)
    return np.asarray(cv2.LUT(rgb, to_srgb(to_linear(_LEVELS) * 2**stops)))


DISTURBANCES: dict[str, Callable[[Pixels, Rng], Pixels]] = {
    "brightness": _brightness,
    "contrast": _local_contrast,
    "sharpening": _sharpening,
    "blur": _blur,
    "exposure": _exposure,
}


def _clipped_share(rgb: Pixels) -> float:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return 1 - cv2.countNonZero(cv2.inRange(grey, np.array(3), np.array(252))) / grey.size


def disturb(rgb: Pixels, kind: str, rng: Rng) -> Pixels | None:
    """An altered copy, or None if it came out saturated."""
    altered = DISTURBANCES[kind](rgb, rng)
    return altered if _clipped_share(altered) - _clipped_share(rgb) <= MAX_NEWLY_CLIPPED_SHARE else None


class Entry(NamedTuple):
    image: str
    """Below the output folder. Empty if the copy was dropped."""
    original: str
    source_photo: str
    subset: str
    augmentation: str
    status: str


def prepare(
    folder: Path,
    out: Path,
    *,
    test_share: float = 0.2,
    augment: bool = True,
    classes: Collection[str] = (),
    seed: int = 2024,
    on_warning: OnWarning = lambda _: None,
) -> list[Entry]:
    """Write `out/{train,test}/{images,labels,masks}`, with labels as Pascal VOC. Returns the manifest."""
    if not 0 <= test_share < 1:
        raise UsageError("the test share must be at least 0 and less than 1")
    if out.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"{out} lies inside {folder}, where its copies would be read as new photos. Choose another")
    refuse_used_folder(out)
    pictures = LabelledSet(name=folder.name, folder=folder, classes=tuple(classes)).pictures(on_warning)
    for item in pictures:
        item.load()  # so that a faulty label stops the job before anything is written
    sources = source_groups(pictures)
    test = held_out(sources, test_share) if test_share else set()
    stems = Counter(name_key(_stem(item)) for item in pictures)
    rng, manifest = np.random.default_rng(seed), []
    for item, source in zip(pictures, sources, strict=True):
        stem = _stem(item) if stems[name_key(_stem(item))] == 1 else item.name
        subset = "test" if source in test else "train"
        for kind, path in _write_copies(item, out / subset, stem, DISTURBANCES if augment else (), rng):
            image = path.relative_to(out).as_posix() if path else ""
            manifest.append(Entry(image, item.name, source, subset, kind, "kept" if path else "dropped: saturated"))
    write_table(out / SOURCES_FILE, ["image", "source_photo"], (entry._asdict() for entry in manifest if entry.image))
    write_table(out / "manifest.csv", Entry._fields, map(Entry._asdict, manifest))
    return manifest


def _stem(item: Labelled) -> str:
    return str(PurePosixPath(item.name).with_suffix(""))


def _write_copies(
    item: Labelled, subset: Path, stem: str, kinds: Collection[str], rng: Rng
) -> Iterator[tuple[str, Path | None]]:
    sample = item.load()
    for kind in ("original", *kinds):
        path = subset / "images" / kind / f"{stem}{item.picture.suffix if kind == 'original' else '.png'}"
        if kind == "original":
            write_atomic(path, item.picture.read_bytes())
        elif (rgb := disturb(sample.photo.rgb, kind, rng)) is None:
            yield kind, None
            continue
        else:
            surface = sample.photo.surface
            write_picture(path, rgb if surface is None else np.dstack([rgb, surface.view(np.uint8) * 255]))
        write_voc(subset / "labels" / kind / f"{stem}.xml", path.name, sample.photo.size, sample.boxes)
        if sample.mask is not None:
            write_picture(subset / "masks" / kind / f"{stem}.png", sample.mask)
        yield kind, path

"""The tunnel paper's data set (its section 2.1): split by source photo, then augment, with a manifest."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path, PurePosixPath

import numpy as np

from crackline.errors import UsageError
from crackline.io.atomic import write_atomic
from crackline.io.labels import Labelled
from crackline.io.labels.sources import SOURCES_FILE
from crackline.io.labels.voc import write_voc
from crackline.io.masks import name_key
from crackline.io.photos import write_picture
from crackline.io.tables import write_table
from crackline.papers.tunnel.augment import DISTURBANCES, Rng, disturb
from crackline.train.folder import refuse_used_folder
from crackline.train.labelled_sets import LabelledSet, source_groups, split_by_source


@dataclass(frozen=True)
class Entry:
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
    on_warning: Callable[[str], None] = lambda _: None,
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
    test = {item.name for item in split_by_source(pictures, test_share)[1]} if test_share else set()
    stems = Counter(name_key(_stem(item)) for item in pictures)
    rng, manifest = np.random.default_rng(seed), []
    for item, source in zip(pictures, source_groups(pictures), strict=True):
        stem = _stem(item) if stems[name_key(_stem(item))] == 1 else item.name
        subset = "test" if item.name in test else "train"
        for kind, path in _write_copies(item, out / subset, stem, DISTURBANCES if augment else (), rng):
            image = path.relative_to(out).as_posix() if path else ""
            manifest.append(Entry(image, item.name, source, subset, kind, "kept" if path else "dropped: saturated"))
    write_table(out / SOURCES_FILE, ["image", "source_photo"], (asdict(entry) for entry in manifest if entry.image))
    write_table(out / "manifest.csv", [field.name for field in fields(Entry)], map(asdict, manifest))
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

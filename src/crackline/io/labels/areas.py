"""Pictures whose areas are labelled: by numbered pixels in `areas/`, or by outlines that are named for their kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from crackline.errors import InputError, UsageError
from crackline.geometry import Pixels
from crackline.io.folders import files_below
from crackline.io.labels.folder import Labelled, child_named, placed_shapes, read_labels
from crackline.io.labels.shapes import draw, reading
from crackline.io.labels.sources import roboflow_source, source_photos
from crackline.io.masks import MaskSource, name_key
from crackline.io.photos import Photo, read_photo
from crackline.io.text import read_text

KINDS_FILE = "kinds.txt"


@dataclass(frozen=True)
class AreaLabels:
    kinds: Sequence[str]
    pictures: tuple[Labelled, ...]
    warnings: tuple[str, ...]
    numbered_kinds: Sequence[str] = ()
    """What the numbers in `areas/` mean."""

    def load(self, item: Labelled) -> tuple[Photo, Pixels]:
        """The labels are 0 for nothing, and one more than its place in `kinds` for anything else."""
        photo = read_photo(item.picture)
        if item.mask_file:
            places = {name_key(kind): label for label, kind in enumerate(self.kinds, 1)}
            renumbered = np.array([0, *(places.get(name_key(kind), 0) for kind in self.numbered_kinds)], np.uint8)
            return photo, renumbered[_numbered(item.mask_file, photo, self.numbered_kinds)]
        assert item.annotation
        shapes, labels = placed_shapes(item.annotation, item.picture, photo), np.zeros(photo.size[::-1], np.uint8)
        if any(shape.kind in ("box", "line") for shape in shapes):
            raise InputError(item.annotation.file, "an area in it is a box or a line. Draw polygons or masks")
        with reading(item.annotation.file, "as a mask"):
            for label, kind in enumerate(self.kinds, 1):
                labels[draw([each for each in shapes if name_key(each.label) == name_key(kind)], photo.size)] = label
        return photo, labels


def read_area_labels(folder: Path, kinds: Sequence[str]) -> AreaLabels:
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    images, areas = child_named(folder, "images"), child_named(folder, "areas")
    if not (images and areas):
        found = read_labels(folder, kinds, with_masks=False)
        return AreaLabels(kinds, found.pictures, found.warnings)
    warnings: list[str] = []
    if not (names := {file: file.relative_to(images).as_posix() for file in files_below(images)}):
        raise UsageError(f"{images}: no pictures here")
    numbered, sources = MaskSource(areas, names.values()), source_photos(folder, list(names), warnings.append)
    pictures = tuple(
        Labelled(name, file, sources.get(file) or roboflow_source(file.name), None, numbered.find(name))
        for file, name in names.items()
    )
    listed = listed_kinds(folder) or kinds
    if others := [kind for kind in listed if name_key(kind) not in map(name_key, kinds)]:
        warnings.append(f"{folder}: these kinds count as sound surface: {', '.join(others)}")
    return AreaLabels(kinds, pictures, tuple(warnings), listed)


def listed_kinds(folder: Path) -> list[str]:
    """Those of its kinds.txt, if it has one."""
    if not (path := folder / KINDS_FILE).exists():
        return []
    with reading(path, "as a list of kinds"):
        return [line.strip() for line in read_text(path, 10**6).content.splitlines() if line.strip()]


def _numbered(path: Path, photo: Photo, kinds: Sequence[str]) -> Pixels:
    with reading(path, "as a picture of labels"), Image.open(path) as picture:
        if picture.size != photo.size:
            raise InputError(
                path, "it is {} x {} px, but the upright photo is {} x {} px".format(*picture.size, *photo.size)
            )
        planes = np.atleast_3d(np.asarray(picture))[..., : 1 if picture.mode == "LA" else 3]  # a palette's indices
    if planes.max() > len(kinds) or (planes != planes[..., :1]).any():
        meanings = ", ".join(f"{label} for {kind}" for label, kind in enumerate(("nothing", *kinds)))
        raise InputError(path, f"its pixels must be {meanings}. List other kinds in {KINDS_FILE}, a line each")
    return planes[..., 0].astype(np.uint8)

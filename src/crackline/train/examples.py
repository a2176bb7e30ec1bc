"""Labelled photos, split into training and validation by the photo that each was cut from."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from crackline.errors import InputError, UsageError
from crackline.find.protocol import Finder
from crackline.geometry import Mask, Pixels, Points
from crackline.io.folders import files_below
from crackline.io.photos import Photo, read_photo
from crackline.train.labelled_sets import LabelledSet, OnWarning, source_groups, split_by_source
from crackline.train.recipe import TrainingSet

_SPOTS = 200
_BESIDE_A_CANDIDATE = np.ones((15, 15), np.uint8)


@dataclass(frozen=True)
class Example:
    source_photo: str
    rgb: Pixels
    mask: Mask
    doubtful: Mask | None
    crack_spots: Points
    busy_spots: Points
    """Places with strong edges and no crack, where look-alikes are."""


@dataclass(frozen=True)
class SplitSet:
    entry: TrainingSet
    training: list[Example]
    validation: list[Example]


def load_split(
    entry: TrainingSet, validation_share: float, on_warning: OnWarning = lambda _: None, labeller: Finder | None = None
) -> SplitSet:
    """Read a set and hold out whole source photos. A set cut from a single photo is used for training only."""
    if entry.labels == "unknown":  # nothing could be scored on it
        return SplitSet(entry, _model_labelled(entry, labeller), [])
    examples = list(_sound(entry) if entry.labels == "none" else _labelled(entry, on_warning))
    return SplitSet(entry, *split_by_source(examples, [example.source_photo for example in examples], validation_share))


def _labelled(entry: TrainingSet, on_warning: OnWarning) -> Iterator[Example]:
    pictures = LabelledSet(name=entry.name, folder=entry.folder, classes=entry.classes).pictures(on_warning)
    for item, source_photo in zip(pictures, source_groups(pictures), strict=True):
        sample = item.load()
        if sample.mask is None:
            raise InputError(item.picture, "has only boxes. A segmenter needs masks, polygons or line strips")
        yield _example(source_photo, sample.photo, sample.mask)


def _photos(entry: TrainingSet) -> Iterator[tuple[str, Photo]]:
    if not (files := list(files_below(entry.folder))):
        raise UsageError(f"{entry.folder}: no pictures here")
    return ((file.relative_to(entry.folder).as_posix(), read_photo(file)) for file in files)


def _model_labelled(entry: TrainingSet, labeller: Finder | None) -> list[Example]:
    """The labeller sees each photo whole and as it is, and the learner sees it shrunk and spoilt (Xie et al. 2020).

    Where it finds nothing it may have missed a crack, so those photos are left out. Without one, all is in doubt.
    """
    examples = []
    for name, photo in _photos(entry):
        mask, doubtful = np.zeros(photo.rgb.shape[:2], bool), np.ones(photo.rgb.shape[:2], bool)
        if labeller:
            found = labeller.find(photo)
            assert found.candidates is not None
            mask, doubtful = found.mask, cv2.dilate(found.candidates.view(np.uint8), _BESIDE_A_CANDIDATE) > 0
        if mask.any() or not labeller:
            examples.append(_example(name, photo, mask, doubtful))
    if not examples:
        raise UsageError(f"{entry.folder}: the labeller finds no crack here")
    return examples


def _sound(entry: TrainingSet) -> Iterator[Example]:
    lines = json.loads(entry.lines.read_bytes()) if entry.lines else {}
    for name, photo in _photos(entry):
        cracks, doubtful = (lines.get(name, {}).get(kind, []) for kind in ("cracks", "doubtful"))
        in_doubt = _drawn(doubtful, 30, photo.size) & ~_drawn(cracks, 12, photo.size) if doubtful else None
        match = re.search(entry.source_pattern, name) if entry.source_pattern else None
        yield _example(match[0] if match else name, photo, _drawn(cracks, 2, photo.size), in_doubt)


def _example(source_photo: str, photo: Photo, mask: Mask, doubtful: Mask | None = None) -> Example:
    if photo.surface is not None:
        doubtful = ~photo.surface if doubtful is None else doubtful | ~photo.surface
    return Example(source_photo, photo.rgb, mask, doubtful, _crack_spots(mask), _busy_spots(photo.rgb, mask))


def _drawn(lines: list[list[list[int]]], width_px: int, size: tuple[int, int]) -> Mask:
    canvas = np.zeros(size[::-1], np.uint8)
    cv2.polylines(canvas, [np.array(line, np.int32) for line in lines], False, 1, width_px)
    return canvas.view(bool)


def _crack_spots(mask: Mask) -> Points:
    points = np.argwhere(mask)[:, ::-1]
    return points[:: max(1, len(points) // _SPOTS)].copy()


def _busy_spots(rgb: Pixels, mask: Mask) -> Points:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    dark_lines = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_BLACKHAT, np.ones((11, 11), np.uint8))
    weights = (dark_lines * ~mask)[::3, ::3].astype(float) ** 3 + 1e-6
    picks = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(_SPOTS) + 0.5) / _SPOTS)
    return 3 * np.column_stack(np.unravel_index(picks, weights.shape)[::-1])

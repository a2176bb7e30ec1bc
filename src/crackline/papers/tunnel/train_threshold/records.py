"""The threshold data set: five features and a reference threshold for each picture and altered copy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from crackline.errors import InputError, UsageError
from crackline.geometry import Floats
from crackline.io.labels import Labelled
from crackline.io.labels.shapes import boxes_mask
from crackline.papers.tunnel.augment import DISTURBANCES, Rng, disturb
from crackline.papers.tunnel.cards import Region
from crackline.papers.tunnel.features import Features, binarise, grey_features, to_grey
from crackline.papers.tunnel.train_threshold.references import MAX_SPREAD, Reading, best_threshold, read_thresholds
from crackline.train.labelled_sets import LabelledSet, source_groups


@dataclass(frozen=True)
class Record:
    set_name: str
    picture: Labelled
    source_photo: str
    augmentation: str
    features: Features
    reference: dict[Region, float]
    reviewed: bool
    """The reference is a person's reading, not a mask's best threshold."""
    otsu: float


def features_of(records: Sequence[Record]) -> Floats:
    return np.array([record.features for record in records])


def references_of(records: Sequence[Record], region: Region) -> Floats:
    return np.array([record.reference[region] for record in records])


def groups_of(records: Sequence[Record]) -> list[str]:
    return [f"{record.set_name}/{record.source_photo}" for record in records]


def build_records(
    sets: Sequence[LabelledSet], wanted: int, seed: int, on_warning: Callable[[str], None] = lambda _: None
) -> list[Record]:
    """A record for each picture that has a crack, then altered copies, up to five of each, until there are `wanted`."""
    pictures = [each for entry in sets for each in _with_readings(entry, on_warning)]
    rng = np.random.default_rng(seed)
    # Each picture is decoded once and let go, so its copies are made now; a spare covers those that are crack-free.
    copies = 0 if wanted <= len(pictures) else -(-wanted // len(pictures))
    made = (enumerate(islice(_records(*picture, rng), 1 + copies)) for picture in pictures)
    ranked = sorted(((rank, rng.random(), record) for each in made for rank, record in each), key=lambda row: row[:2])
    records = [record for place, (rank, _, record) in enumerate(ranked) if rank == 0 or place < wanted]
    if not records:
        raise UsageError("no picture has both a crack and a reference threshold")
    return records


def _with_readings(
    entry: LabelledSet, on_warning: Callable[[str], None]
) -> list[tuple[LabelledSet, Labelled, str, Reading | None]]:
    pictures = entry.pictures(on_warning)
    readings = read_thresholds(entry.thresholds, [item.name for item in pictures]) if entry.thresholds else {}
    for name, reading in readings.items():
        if reading.disputed:
            on_warning(
                f"{name}: its readings run from {min(reading.readings):g} to {max(reading.readings):g}, a spread over "
                f"{MAX_SPREAD}. Their median is used until a column named agreed settles it"
            )
    groups = source_groups(pictures)
    return [(entry, item, group, readings.get(item.name)) for item, group in zip(pictures, groups, strict=True)]


def _records(entry: LabelledSet, item: Labelled, source: str, reading: Reading | None, rng: Rng) -> Iterator[Record]:
    """The picture's own record, then those of its copies in a random order."""
    sample = item.load()
    valid = np.ones(sample.photo.rgb.shape[:2], bool) if sample.photo.surface is None else sample.photo.surface
    boxed = boxes_mask(sample.boxes, sample.photo.size) & valid
    if not boxed.any():
        return
    # A copy's reference is the threshold that selects most nearly what the reading selected in the original.
    target = binarise(to_grey(sample.photo.rgb), reading.threshold) & boxed if reading else sample.mask
    if target is None:
        raise InputError(item.picture, "has boxes, but no mask and no reading. Give its threshold in --thresholds CSV")
    for kind in ("original", *rng.permutation(list(DISTURBANCES)).tolist()):
        rgb = sample.photo.rgb if kind == "original" else disturb(sample.photo.rgb, kind, rng)
        if rgb is None or (kind != "original" and not target.any()):
            continue
        grey = to_grey(rgb)
        in_boxes = reading.threshold if reading and kind == "original" else best_threshold(grey, target, boxed)
        reference: dict[Region, float] = {
            "boxes": in_boxes,
            "whole": in_boxes if reading else best_threshold(grey, target, valid),
        }
        otsu = cv2.threshold(grey[valid], 0, 1, cv2.THRESH_OTSU)[0] / 255
        if features := grey_features(grey, boxed, valid):
            yield Record(entry.name, item, source, kind, features, reference, reading is not None, otsu)

"""All that a segmenter has learnt from, which is what decides who may use it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from crackline.models.card import SegmenterCard, Source
from crackline.train.areas.recipe import AreaSet
from crackline.train.recipe import TrainingSet


def folder_digest(folder: Path) -> str:
    """Of the contents of every file below it, whatever their names and order."""
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in folder.rglob("*") if file.is_file())
    return hashlib.sha256(b"".join(digests)).hexdigest()


def of_set(entry: TrainingSet | AreaSet) -> Source:
    described = entry.model_dump(include={"name", "labels", "use", "credit", "terms"})
    return Source(sha256=folder_digest(entry.folder), **described)


def of_encoders(names: Sequence[str]) -> tuple[Source, ...]:
    return tuple(Source(name=name, labels="weights", use="open", credit="timm", terms="Apache-2.0") for name in names)


def of_model(folder: Path, card: SegmenterCard) -> tuple[Source, ...]:
    """A card that has no manifest proves nothing, so what learns from its model cannot be called open."""
    unproven = Source(name=folder.name, labels="weights", use="research", credit="", terms="see its model card")
    return card.manifest or (unproven,)

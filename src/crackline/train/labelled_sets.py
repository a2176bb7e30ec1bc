"""Labelled folders, named and credited, and their split by source photo."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from crackline.errors import UsageError
from crackline.io.labels import Labelled, read_labels
from crackline.io.labels.sources import held_out
from crackline.train.settings import DataSet, Settings

Item = TypeVar("Item")
OnWarning = Callable[[str], None]

_SPLITS = ("train", "test", "val", "valid")


class LabelledSet(DataSet):
    labels: Path | None = None
    """A label file or folder that lies elsewhere. In a recipe, its path starts beside the recipe."""
    thresholds: Path | None = None
    """A CSV of reference thresholds. Without one they come from the masks."""

    def pictures(self, on_warning: OnWarning = lambda _: None) -> tuple[Labelled, ...]:
        found = read_labels(self.folder, self.classes, self.labels)
        for warning in found.warnings:
            on_warning(warning)
        return found.pictures


class _Listing(Settings, extra="ignore"):
    sets: tuple[LabelledSet, ...] = Field(min_length=1)


def labelled_sets(
    folders: Sequence[Path], recipe: Path | None = None, classes: Sequence[str] = (), thresholds: Path | None = None
) -> list[LabelledSet]:
    """Each folder as a set; or the `[[sets]]` of a TOML recipe, whose folders lie below the one folder."""
    if recipe is None:
        if thresholds and len(folders) > 1:
            raise UsageError(
                "a CSV of thresholds belongs to one folder. For several, list each with its own in a recipe"
            )
        # Data sets are often split into folders named train and test, which alone would say nothing.
        names = ["/".join(path.parts[-2 if path.name in _SPLITS else -1 :]) for path in map(Path.resolve, folders)]
        names = [name if names.count(name) == 1 else f"{name} {index}" for index, name in enumerate(names, 1)]
        return [
            LabelledSet(name=name, folder=folder, classes=tuple(classes), thresholds=thresholds)
            for name, folder in zip(names, folders, strict=True)
        ]
    if len(folders) != 1 or classes or thresholds:
        raise UsageError("with a recipe, give only the folder that its sets lie below")
    return [entry.placed(folders[0], recipe) for entry in _Listing.read(recipe).sets]


def source_groups(pictures: Sequence[Labelled]) -> list[str]:
    """Each picture's source photo. Copies of one file under several names have the first one's."""
    first: dict[str, str] = {}
    return [first.setdefault(item.digest, item.source_photo) for item in pictures]


def split_by_source(items: Sequence[Item], sources: Sequence[str], share: float) -> tuple[list[Item], list[Item]]:
    """The items to train on, and those of about `share` of the source photos. `sources` has each item's."""
    aside = held_out(sources, share)
    sides: tuple[list[Item], list[Item]] = [], []
    for item, source in zip(items, sources, strict=True):
        sides[source in aside].append(item)
    return sides

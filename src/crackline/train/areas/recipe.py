"""What to teach the area network, and how. Nothing here needs torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from crackline.errors import UsageError
from crackline.io.labels.areas import listed_kinds
from crackline.io.masks import name_key
from crackline.models.area_card import KINDS, MOST_KINDS, SURE
from crackline.models.card import Use
from crackline.options import Option
from crackline.train.settings import RATE, DataSet, RunSettings, first_weights, set_names


class AreaSet(DataSet):
    labels: Literal["areas", "none"] = "areas"
    """"none" reads no label: its pictures show no area."""
    use: Use = "own"


class AreaRecipe(RunSettings):
    start: Annotated[
        str | Path, first_weights("imagenet (the default: DINOv2, downloaded once), random or a folder")
    ] = "imagenet"
    sets: tuple[AreaSet, ...] = Field(min_length=1)
    kinds: tuple[str, ...] = Field(KINDS, min_length=1, max_length=MOST_KINDS)
    steps: Annotated[int, Option("How many batches to learn from.", "N")] = Field(600, gt=0)
    batch: Annotated[int, Option("Crops in a batch.", "N")] = Field(4, gt=1)
    side_px: Annotated[int, Option("The side of the square that it sees.", "PX")] = Field(
        320, ge=32, le=2048, multiple_of=16
    )
    blocks: Annotated[int, Option("How many of DINOv2's 12 blocks it keeps.", "N")] = Field(8, ge=1, le=12)
    learning_rate: Annotated[float, RATE] = Field(2e-3, gt=0)
    sure: float = Field(SURE, ge=0, lt=1)
    """For its card. A long run makes a network surer, of false patches too."""
    validation_share: float = Field(0.2, gt=0, lt=1)
    validate_every: int = Field(100, gt=0)


def area_recipe(folders: Sequence[Path], file: Path | None, kinds: Sequence[str]) -> AreaRecipe:
    """The file's, whose sets lie below the one folder; or else equal shares of the folders."""
    if not file:
        paths = [folder.resolve() for folder in folders]
        sets = tuple(AreaSet(name=name, folder=path) for name, path in zip(set_names(paths), paths, strict=True))
        named = kinds or [kind for path in paths for kind in listed_kinds(path)]
        return AreaRecipe(sets=sets).changed(kinds=tuple(dict.fromkeys(map(name_key, named))) or None)
    if len(folders) > 1 or kinds:
        raise UsageError("with a recipe, give only the folder that its sets lie below")
    recipe = AreaRecipe.read(file)
    return recipe.changed(sets=tuple(entry.placed(folders[0], file) for entry in recipe.sets))

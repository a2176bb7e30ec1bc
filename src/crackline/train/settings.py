"""What a training run can be told. A field with an `Option` is also a flag of its command. Nothing here needs torch."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackline.errors import UsageError, explain
from crackline.models.card import DataRecord
from crackline.options import Option

Preset = Literal["compact", "paper"]
SEED = Option("For all that is random.", "N")
RATE = Option("The highest learning rate.", "RATE")
_MINUTES = Option("Stop and export after this long. The same command resumes.", "N")
_DEVICE = Option("cpu, cuda or mps. By default a GPU, if there is one.", "NAME")


def first_weights(choices: str) -> Option:
    return Option(f"The first weights: {choices}.", "MODEL", flags=("--from",))


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        """From a TOML file."""
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            fault = error.errors()[0]
            raise UsageError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
        except (OSError, ValueError) as error:
            raise UsageError(f"{path}: {error}") from error

    def changed(self, **changes: object) -> Self:
        """With the changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            raise UsageError(explain(error)) from error


class DataSet(Settings):
    """What every `[[sets]]` entry of a recipe says."""

    name: str
    folder: Path
    """Pictures with masks, or with labels in any format that `io.labels` reads."""
    classes: tuple[str, ...] = ()
    """Which classes of a label file are cracks, where their names do not say."""
    share: float = Field(1.0, gt=0)
    """How often it is drawn, relative to the other sets."""
    credit: str = ""
    terms: str = "not stated"

    def placed(self, data: Path, recipe: Path) -> Self:
        """As a recipe means it: the folder lies below `data`, and any other path starts beside the recipe."""
        paths = {name: recipe.parent / value for name, value in self if isinstance(value, Path)}
        return self.model_copy(update=paths | {"folder": data / self.folder})

    def record(self, training: int, validation: int) -> DataRecord:
        described = self.model_dump(include={"name", "credit", "terms"})
        return DataRecord(training_images=training, validation_images=validation, **described)


def set_names(folders: Sequence[Path]) -> list[str]:
    """Their own names, unless two have the same."""
    if len({folder.name for folder in folders}) == len(folders):
        return [folder.name for folder in folders]
    return [f"{number} {folder.parent.name}/{folder.name}" for number, folder in enumerate(folders, 1)]


class RunSettings(Settings):
    start: Annotated[
        str | Path, first_weights("imagenet (the default, downloaded once), random, bundled or a model's folder")
    ] = "imagenet"
    minutes: Annotated[float | None, _MINUTES] = Field(None, ge=0)
    device: Annotated[Literal["cpu", "cuda", "mps"] | None, _DEVICE] = None
    seed: Annotated[int, SEED] = Field(0, ge=0)

    @property
    def is_fine_tuning(self) -> bool:
        return self.start not in ("imagenet", "random")


class WidthSettings(RunSettings):
    start: Annotated[str | Path, first_weights("random (the default), bundled or a model's folder")] = "random"
    steps: Annotated[int, Option("How many batches to learn from, if not 58,000.", "N")] = Field(58_000, gt=0)
    batch: Annotated[int, Option("Strips in a batch, if not 32.", "N")] = Field(32, gt=0)
    learning_rate: Annotated[float, RATE] = Field(3e-3, gt=0)

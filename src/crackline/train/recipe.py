"""What to train on, and how."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from crackline.errors import UsageError
from crackline.models.card import SegmenterCard, SegmenterPreset, Use, open_model
from crackline.options import Option
from crackline.train.settings import RATE, DataSet, RunSettings, set_names

LabelKind = Literal["tight", "loose", "partial", "none", "unknown"]
_PRESET = Option("compact (the default), deep, teacher or paper. With --from a model, that model's.", "NAME")
_LABELLER = Option('A model that labels the sets of a --recipe that have labels = "unknown".', "MODEL")
_FINE_TUNING = {"steps": 600, "learning_rate": 5e-4, "validation_share": 0.25, "validate_every": 100}


class TrainingSet(DataSet):
    labels: LabelKind = "tight"
    """"tight" masks follow the crack's edges; "loose" ones only show where it runs; "partial" ones are loose, and miss
    some cracks. Two kinds read no label: "none" means no cracks, and "unknown" leaves it to another model."""
    use: Use = "own"
    zoom: tuple[float, float] = (0.6, 1.5)
    lines: Path | None = None
    """For pictures without masks: a JSON file, beside the recipe, of the `cracks` and `doubtful` lines in some."""
    source_pattern: str | None = None
    """A regular expression that matches the part of a file's name that names the photo it was cut from."""


class Recipe(RunSettings):
    sets: tuple[TrainingSet, ...] = Field(min_length=1)
    preset: Annotated[SegmenterPreset | None, _PRESET] = None
    teacher: Annotated[str | Path | None, Option("A model whose answers are learnt beside the labels.", "MODEL")] = None
    labeller: Annotated[str | Path | None, _LABELLER] = None
    steps: Annotated[int, Option("How many batches the U-Net learns from.", "N")] = Field(3000, ge=0)
    judge_steps: Annotated[int | None, Option("And then its judge of marks, if not half as many.", "N")] = Field(
        None, ge=0
    )
    batch: Annotated[int, Option("Crops in a batch.", "N")] = Field(8, gt=0)
    crop_px: Annotated[int, Option("A crop's side.", "PX")] = Field(192, ge=32, multiple_of=16)
    learning_rate: Annotated[float, RATE] = Field(2e-3, gt=0)
    validation_share: float = Field(0.12, gt=0, lt=1)
    validate_every: int = Field(250, gt=0)
    keep_last: bool = False
    """Export the last step and not the best: on small held-out sets, one line can outweigh an hour's training."""
    reuse: Annotated[int, Option("How often a crop is shown, each time turned and lit anew.", "N")] = Field(1, ge=1)
    """A GPU learns faster than crops can be made."""
    rendered_share: float = Field(0.1, ge=0, le=1)
    """Share of crops that are wholly rendered. At 0, nothing is drawn onto real photos either."""

    @property
    def steps_of_judge(self) -> int:
        return int(self.steps or _FINE_TUNING["steps"]) // 2 if self.judge_steps is None else self.judge_steps

    def settled(self, resumed: Self | None = None) -> Self:
        """With a preset, and less the sets that need a teacher or a labeller if it has neither."""
        preset = self.preset or (resumed and resumed.preset)
        if not preset and self.is_fine_tuning:
            preset = open_model(self.start, SegmenterCard)[1].preset
        sets = tuple(entry for entry in self.sets if self.teacher or self.labeller or entry.labels != "unknown")
        if self.labeller and all(entry.labels != "unknown" for entry in sets):
            raise UsageError('--labeller has nothing to label. Give a --recipe in which a set has labels = "unknown"')
        if all(entry.labels == "unknown" for entry in sets):
            raise UsageError('every set has labels = "unknown". Add one with labels, for a model to be scored on')
        return self.changed(sets=sets, preset=preset or "compact")


def folder_recipe(
    folders: Sequence[Path], labels: str = "tight", classes: Sequence[str] = (), *, fine_tuning: bool = False
) -> Recipe:
    """Equal shares of a user's own folders. Fine-tuning is short and gentle, and holds out more of its few photos."""
    if labels not in ("tight", "loose"):
        raise UsageError(f"labels are tight or loose, not {labels}")
    paths = [folder.resolve() for folder in folders]
    sets = [
        TrainingSet(name=name, folder=path, labels=labels, classes=classes)
        for name, path in zip(set_names(paths), paths, strict=True)
    ]
    return Recipe(sets=tuple(sets)).changed(**_FINE_TUNING if fine_tuning else {})


def recipe_for(
    folders: Sequence[Path], file: Path | None, labels: str, classes: Sequence[str], *, fine_tuning: bool
) -> Recipe:
    """The file's, if there is one, or else that of the folders."""
    if file and (len(folders) > 1 or classes or labels != "tight"):
        raise UsageError("with a recipe, give only the folder that its sets lie below")
    return read_recipe(file, folders[0]) if file else folder_recipe(folders, labels, classes, fine_tuning=fine_tuning)


def read_recipe(path: Path, data: Path) -> Recipe:
    """A TOML recipe, whose folders lie below `data`."""
    recipe = Recipe.read(path)
    return recipe.model_copy(update={"sets": tuple(entry.placed(data, path) for entry in recipe.sets)})

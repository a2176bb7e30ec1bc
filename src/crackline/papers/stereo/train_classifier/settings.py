"""The classifier's options, and the two presets' schedules."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from crackline.options import Option
from crackline.train.settings import Preset, RunSettings, first_weights


@dataclass(frozen=True)
class Schedule:
    """The defaults are the paper's (its section 3.1.2)."""

    epochs: float = 50
    batch: int = 16
    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    learning_rate: float = 0.01
    cosine: bool = True
    warm_up_steps: int = 0
    frozen_stages: int = 0
    """How many of the first stages keep their pretrained weights. They cost most to train and change least."""
    rendered_share: float = 0.0


_COMPACT = Schedule(6, optimiser="adamw", learning_rate=1.2e-3, warm_up_steps=30, frozen_stages=3, rendered_share=0.17)


class ClassifierSettings(RunSettings):
    start: Annotated[
        str | Path, first_weights("imagenet (the default, downloaded once), random or a classifier's folder")
    ] = "imagenet"
    preset: Annotated[Preset, Option("compact, or paper, which wants a GPU.", "NAME")] = "compact"
    share: Annotated[tuple[PositiveFloat, ...], Option("How often to draw from each folder, if not by size.", "N")] = ()
    epochs: Annotated[float | None, Option("If not 6, or 50 for paper.", "N")] = Field(None, ge=0.001)
    side_px: Annotated[int, Option("Patches are resized to this, if not 224.", "PX")] = Field(224, ge=32, le=1024)

    @property
    def schedule(self) -> Schedule:
        usual = _COMPACT if self.preset == "compact" else Schedule()
        frozen_stages = 0 if self.start == "random" else usual.frozen_stages
        return replace(usual, epochs=self.epochs or usual.epochs, frozen_stages=frozen_stages)


class AttentionSettings(ClassifierSettings):
    start: Annotated[Literal["imagenet", "random"], first_weights("imagenet (the default) or random")] = "imagenet"
    minutes: None = None
    share: tuple[()] = ()
    epochs: Annotated[float, Option("If not 2. The paper's is 50.", "N")] = Field(2, ge=0.001)
    side_px: Annotated[int, Option("If not 64. The paper's is 227.", "PX")] = Field(64, ge=48, le=1024)
    seeds: Annotated[int, Option("How often each variant is trained, if not once.", "N")] = Field(1, gt=0)

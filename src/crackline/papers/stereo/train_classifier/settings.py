"""The classifier's options, and the two presets' schedules."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat

from crackline.train.settings import Preset, RunSettings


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
    start: str | Path = "imagenet"
    """The first weights: imagenet (downloaded once), random, or a folder that this command wrote."""
    preset: Preset = "compact"
    """paper is meant for a GPU."""
    share: tuple[PositiveFloat, ...] = ()
    """How often to draw from each folder. By size if left out."""
    epochs: float | None = Field(None, ge=0.001)
    """6 for compact and 50 for paper if left out."""
    side_px: int = Field(224, ge=32, le=1024)
    """Patches are resized to this to train."""

    @property
    def schedule(self) -> Schedule:
        usual = _COMPACT if self.preset == "compact" else Schedule()
        frozen_stages = 0 if self.start == "random" else usual.frozen_stages
        return replace(usual, epochs=self.epochs or usual.epochs, frozen_stages=frozen_stages)


class AttentionSettings(ClassifierSettings):
    """The paper's size is 227 px and 50 epochs."""

    start: Literal["imagenet", "random"] = "imagenet"
    epochs: float = Field(2, ge=0.001)
    side_px: int = Field(64, ge=48, le=1024)
    seeds: int = Field(1, gt=0)
    """How often each variant is trained."""

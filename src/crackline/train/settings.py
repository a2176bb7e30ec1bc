"""What every training run can be told. Nothing here needs torch, so that the commands can list their options."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackline.errors import UsageError, explain

Preset = Literal["compact", "paper"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    def changed(self, **changes: object) -> Self:
        """With the changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            raise UsageError(explain(error)) from error


class RunSettings(Settings):
    start: str | Path = "imagenet"
    """The first weights: imagenet (downloaded once), random, bundled or a model's folder."""
    seed: int = Field(0, ge=0)
    minutes: float | None = Field(None, ge=0)
    """Stop and export after this long. The same command then resumes."""
    device: Literal["cpu", "cuda", "mps"] | None = None
    """Where to train. By default a GPU, if there is one."""

    @property
    def is_fine_tuning(self) -> bool:
        return self.start not in ("imagenet", "random")


class WidthSettings(RunSettings):
    start: str | Path = "random"
    """The first weights: random, bundled or a model's folder."""
    steps: int = Field(36_000, gt=0)
    learning_rate: float = Field(3e-3, gt=0)

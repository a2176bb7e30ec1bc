"""The options of `crackline train threshold`."""

from typing import Literal

from pydantic import Field

from crackline.train.settings import Preset, Settings


class ThresholdSettings(Settings):
    preset: Preset = "compact"
    """paper takes the features as they are, puts no bounds on a prediction, and thresholds the whole picture."""
    optimiser: Literal["woo", "gwo", "woa", "soa", "ssa", "aco", "abc", "ba", "grid", "random"] = "woo"
    evaluations: int | None = Field(None, gt=0)
    """1,000 if left out, or 25,000 for the paper preset."""
    records: int = Field(800, ge=0)
    """Add altered copies until there are this many records."""
    seed: int = Field(2024, ge=0)

    @property
    def budget(self) -> int:
        return self.evaluations or (50 * 500 if self.preset == "paper" else 1000)

"""What is stored beside a network that finds areas."""

from typing import Literal

from pydantic import Field

from crackline.models.card import Card, Checked, DataRecord, Source, terms_of

KINDS = ("leakage", "spalling")
MOST_KINDS = 50
SURE = 0.75


class AreaCheck(Checked):
    """Its score is the mean IoU of the kinds that the held-out photos show."""

    iou: dict[str, float]
    sound_share_marked: float | None
    """Of the held-out photos that have no area."""


class AreaCard(Card):
    kind: Literal["areas"] = "areas"
    kinds: tuple[str, ...] = Field(min_length=1, max_length=MOST_KINDS)
    side_px: int = Field(gt=0, le=2048)
    """It sees each picture squeezed into a square of this size."""
    sure: float = Field(SURE, ge=0, lt=1)
    """A patch is kept if its mean probability is over this."""
    weights: int
    started_from: str
    seed: int
    sets: tuple[DataRecord, ...]
    chosen: AreaCheck
    manifest: tuple[Source, ...]

    @property
    def terms(self) -> str:
        return terms_of(self.manifest)

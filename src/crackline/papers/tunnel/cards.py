"""What is stored beside the tunnel paper's two models."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackline.errors import UsageError
from crackline.models.card import BUNDLED, CARD_FILE

Region = Literal["boxes", "whole"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class DataRecord(_Part):
    name: str
    training_images: int
    validation_images: int
    credit: str
    terms: str


class DetectorDesign(_Part):
    """All that is needed to build the network again."""

    preset: Literal["compact", "paper"]
    input_px: int = Field(ge=32, multiple_of=32)
    anchors_px: tuple[tuple[float, float], ...]
    """Widths and heights, in the resized picture."""
    pooled_cells: int = Field(ge=2)
    rois_per_image: int = Field(ge=2)
    proposals: int = Field(ge=1)
    positive_iou: float
    negative_iou: float
    suppression_iou: float


class DetectorProgress(_Part):
    step: int
    minutes: float
    loss: float
    average_precision: dict[str, float]
    """On each set's validation pictures."""
    score: float
    """Their mean, weighted as the sets are drawn."""


class DetectorCard(_Part):
    format_version: Literal[1] = 1
    kind: Literal["detector"] = "detector"
    design: DetectorDesign
    confidence: float = Field(ge=0, le=1)
    """Boxes below this are dropped."""
    tile_px: int = Field(ge=32)
    """The usual longer side of its training pictures. Much larger photos are cut into tiles of this size."""
    weights: int
    started_from: str
    seed: int
    sets: tuple[DataRecord, ...]
    chosen: DetectorProgress
    history: tuple[DetectorProgress, ...]


class ThresholdFit(_Part):
    """The DELM for one way of applying the threshold. The best threshold is lower when it meets the whole picture."""

    regularisation: float
    """The paper's C."""
    depth: int
    """The paper's L."""
    validation_rmse: float
    validation_iou: float | None
    """Image mean, from end to end with detected boxes, on held-out source photos. None without masks."""
    darkness_range: tuple[float, float] | None
    """A prediction is kept between these numbers of SDIF below AGIF. None in the paper preset."""


class ThresholdCard(_Part):
    format_version: Literal[1] = 1
    kind: Literal["threshold"] = "threshold"
    preset: Literal["compact", "paper"]
    region: Region
    """Where the threshold is applied unless the user says otherwise."""
    boxes: ThresholdFit
    whole: ThresholdFit
    references: tuple[str, ...]
    """Where the reference thresholds came from."""
    optimiser: str
    evaluations: int
    seed: int
    records: int
    sets: tuple[DataRecord, ...]

    def fit(self, region: Region) -> ThresholdFit:
        return self.boxes if region == "boxes" else self.whole


Card = TypeVar("Card", DetectorCard, ThresholdCard)


def open_model(model: str | Path, card_type: type[Card]) -> tuple[Path, Card]:
    """The folder and card of "bundled" or of a folder that a trainer wrote."""
    kind = card_type.model_fields["kind"].default
    folder = BUNDLED.with_name(kind) if model == "bundled" else Path(model)
    try:
        return folder, card_type.model_validate_json((folder / CARD_FILE).read_bytes())
    except OSError as error:
        raise UsageError(f"{folder}: not a model folder: {CARD_FILE}: {error.strerror}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(
            f"{folder / CARD_FILE}: not a {kind} model, damaged, or written by a newer Crackline "
            f"({'.'.join(map(str, fault['loc']))}: {fault['msg']})"
        ) from error

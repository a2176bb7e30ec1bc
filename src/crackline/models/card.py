"""What is stored beside a network's weights."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from crackline.errors import UsageError

BUNDLED = Path(__file__).parent / "segmenter"
CARD_FILE, NETWORK_FILE, WEIGHTS_FILE = "card.json", "model.onnx", "weights.safetensors"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Thresholds(_Part):
    """How the network's probabilities become a mask."""

    follow: float = 0.25
    """A piece of line runs for as long as *near* stays above this."""
    verdict: tuple[float, float, float, float, float, float] = (-2.86, 6.01, 2.32, -0.31, -0.08, 0.4)
    """Logistic weights on each piece's `evidence`, in find/decide.py. recipes/fit_verdict.py fits them."""
    accept: float = 0.5
    """A piece is kept if its verdict exceeds this."""
    body: float = 0.5


class SetRecord(_Part):
    name: str
    labels: str
    training_images: int
    validation_images: int
    credit: str
    terms: str


class SetScore(_Part):
    """Pooled over a set's validation images. Scores that its labels cannot support are None."""

    f1: float | None
    line_f1: float | None
    false_line_px_per_mp: float


class Progress(_Part):
    step: int
    minutes: float
    training_loss: float
    validation_loss: float
    miou: float
    score: float
    """What the best checkpoint is chosen by."""
    sets: dict[str, SetScore]


class ModelCard(_Part):
    format_version: Literal[1] = 1
    preset: Literal["compact", "paper"]
    weights: int
    thresholds: Thresholds = Thresholds()
    started_from: str
    seed: int
    sets: tuple[SetRecord, ...]
    chosen: Progress
    history: tuple[Progress, ...]


def model_folder(model: str | Path) -> Path:
    return BUNDLED if model == "bundled" else Path(model)


def read_card(folder: Path) -> ModelCard:
    try:
        return ModelCard.model_validate_json((folder / CARD_FILE).read_bytes())
    except OSError as error:
        raise UsageError(f"{folder}: not a model folder: {CARD_FILE}: {error.strerror}") from error
    except ValidationError as error:
        raise UsageError(f"{folder / CARD_FILE}: damaged, or written by a newer Crackline: {error}") from error

"""A model's folder and its card, and the segmenter's own card."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from crackline.errors import UsageError

SEGMENTERS = {
    "open": Path(__file__).parent / "segmenter",
    "research": Path(__file__).parent / "segmenter-research",
}
BUNDLED = SEGMENTERS["open"]
CARD_FILE, NETWORK_FILE, WEIGHTS_FILE = "card.json", "model.onnx", "weights.safetensors"
JUDGE_FILE, JUDGE_WEIGHTS_FILE = "judge.onnx", "judge.safetensors"

SegmenterPreset = Literal["compact", "deep", "teacher", "paper"]
Use = Literal["open", "research", "own"]
"""Whether a source's stated terms let anyone use it commercially, do not, or are the user's own affair."""


def stride_px(preset: str) -> int:
    """What the sides of a segmenter's pictures must be multiples of."""
    return 32 if preset == "deep" else 16


class CardPart(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Card(CardPart):
    """What is stored beside a model's weights."""

    format_version: Literal[1] = 1
    kind: str
    """Each kind of card fixes it. It also names the bundled model's folder."""


CardT = TypeVar("CardT", bound=Card)


def open_model(model: str | Path, card_type: type[CardT]) -> tuple[Path, CardT]:
    """The folder and card of "bundled", of a bundled segmenter's name, or of a folder that a trainer wrote."""
    kind = card_type.model_fields["kind"].default
    named = SEGMENTERS | {"bundled": BUNDLED} if kind == "segmenter" else {"bundled": BUNDLED.with_name(kind)}
    folder = named[model] if isinstance(model, str) and model in named else Path(model)
    try:
        return folder, card_type.model_validate_json((folder / CARD_FILE).read_bytes().removeprefix(BOM_UTF8))
    except OSError as error:
        raise UsageError(f"{folder}: not a model folder: {CARD_FILE}: {error.strerror}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(
            f"{folder / CARD_FILE}: not a {kind} model, damaged, or written by a newer Crackline "
            f"({'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']})"
        ) from error


class DataRecord(CardPart):
    name: str
    training_images: int
    validation_images: int
    credit: str
    terms: str


class Checked(CardPart):
    """How a network did on held-out photos, part of the way through its training."""

    step: int
    minutes: float
    score: float
    """What the best step is chosen by."""


class Verdict(CardPart):
    """Logistic weights on a stretch's evidence, in find/decide.py. Training fits them on held-out photos."""

    bias: float = -6.0
    near: float = 7.0
    coarse_near: float = 1.0
    log_length: float = 0.3
    log_width: float = 0.0
    unseen_width: float = 0.0
    """How far a mark is wider than the coarser view needs, times that view's doubt of it."""
    log_waviness: float = 0.0
    """Stored models of format 1 weigh it, since they took straight lines for joints. Training leaves it as it is."""
    judge: float = 0.0

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: object) -> object:
        """It was a list, and there was no judge."""
        names = "bias", "near", "coarse_near", "log_length", "log_width", "log_waviness"
        return dict(zip(names, stored, strict=True)) if isinstance(stored, list) else stored

    @property
    def weights(self) -> list[float]:
        return [weight for _, weight in self]


class Thresholds(CardPart):
    """How the segmenter's probabilities become a mask."""

    follow: float = 0.25
    """A piece of line runs for as long as *near* stays above this."""
    verdict: Verdict = Verdict()
    accept: float = 0.5
    """A stretch of it is kept if its verdict exceeds this."""
    doubt: float = 0.2
    """A stretch whose verdict lies between this and `accept` is a candidate."""
    body: float = 0.5


class SetRecord(DataRecord):
    labels: str


class Source(CardPart):
    """Something that a model has learnt from: itself, or through its teacher or the model that it started from."""

    name: str
    labels: str
    """Which of its labels were read, as a recipe says it; or "weights", for a pretrained encoder."""
    use: Use
    credit: str
    terms: str
    sha256: str | None = None
    """Of every file in its folder."""


class SetScore(CardPart):
    """Pooled over a set's validation images. Scores that its labels cannot support are None."""

    f1: float | None
    line_f1: float | None
    false_line_px_per_mp: float


class SegmenterCheck(Checked):
    training_loss: float
    validation_loss: float
    miou: float
    sets: dict[str, SetScore]
    verdict: Verdict | None = None
    """As it was fitted for these weights."""
    judge_steps: int = 0
    """Of this run. Its judge trains after its U-Net."""


class SegmenterCard(Card):
    kind: Literal["segmenter"] = "segmenter"
    preset: SegmenterPreset
    weights: int
    thresholds: Thresholds = Thresholds()
    started_from: str
    seed: int
    sets: tuple[SetRecord, ...]
    chosen: SegmenterCheck
    history: tuple[SegmenterCheck, ...]
    manifest: tuple[Source, ...] = ()
    judge_steps: int = 0
    """How long its judge of marks has trained, in all. With 0 it has none."""

    def more_false_marks(self) -> dict[str, tuple[float, float]]:
        """Before and after, for each held-out set where it marks clearly more than the model it started from."""
        before, after = self.history[0].sets if self.history[0].step == 0 else {}, self.chosen.sets
        both = {name: (before[name].false_line_px_per_mp, after[name].false_line_px_per_mp) for name in before}
        return {name: (was, now) for name, (was, now) in both.items() if now > 1.2 * was + 20}

    @property
    def terms(self) -> str:
        return terms_of(self.manifest)


RESEARCH_TERMS = "It has learnt from data that is non-commercial or states no terms, so it is not for commercial use."


def terms_of(manifest: tuple[Source, ...]) -> str:
    """One sentence, for reports."""
    uses = {source.use for source in manifest}
    if not uses:
        return "It is bound by the terms of the data on its model card."
    if "research" in uses:
        return RESEARCH_TERMS
    own = " and its trainer's own photos" if "own" in uses else ""
    return f"It has learnt only from openly licensed data{own}, and may be used commercially, with credit."

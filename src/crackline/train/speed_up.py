"""Giving a trained segmenter an 8-bit twin, but only one that scores as well on every set's held-out photos."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crackline.errors import UsageError
from crackline.evaluate.scores import Counts, count
from crackline.find.unet import UNetFinder
from crackline.io.atomic import write_atomic
from crackline.io.photos import Photo
from crackline.models.card import CARD_FILE, NETWORK_FILE, SegmenterCard, open_model
from crackline.models.runtime import integer_file
from crackline.train.crops import Batches
from crackline.train.examples import SplitSet, load_split
from crackline.train.quantise import quantised
from crackline.train.recipe import Recipe

MOST_F1_LOST = 0.005
_EVENNESSES = (0.7, 0.6, 0.75, 0.65, 0.55, 0.8, 0.5, 0.68)
_CROPS, _CROP_PX = 96, 160


@dataclass(frozen=True)
class Comparison:
    before: dict[str, float]
    after: dict[str, float]
    """F1 by set and kind."""

    @property
    def worst_loss(self) -> float:
        return max(self.before[name] - self.after[name] for name in self.before)

    @property
    def is_kept(self) -> bool:
        return self.worst_loss <= MOST_F1_LOST


def speed_up(model: Path, recipe: Recipe, on_attempt: Callable[[Comparison], None] = lambda _: None) -> Comparison:
    """Write the first twin that loses at most `MOST_F1_LOST` anywhere. Returns the closest attempt, kept or not.

    The recipe's training photos calibrate it. A line that is nearly undecided can go either way under any rounding,
    and on a small set one line is worth more than the allowance, so several roundings are tried.
    """
    if open_model(model, SegmenterCard)[1].preset != "compact":
        raise UsageError(f"{model} is not a compact model. The paper's network is meant for a GPU")
    sets = [load_split(entry, recipe.validation_share) for entry in recipe.sets]
    batches = Batches(sets, recipe.changed(crop_px=_CROP_PX, batch=_CROPS))
    attempts = []
    with TemporaryDirectory() as scratch:
        trial = Path(scratch)
        for name in (CARD_FILE, NETWORK_FILE):
            shutil.copyfile(model / name, trial / name)
        if not (before := _scores(trial, sets)):
            raise UsageError("no held-out photo has a crack, so the faster network could not be checked")
        for attempt, evenness in enumerate(_EVENNESSES):
            twin = quantised((trial / NETWORK_FILE).read_bytes(), batches[attempt][0], evenness)
            integer_file(trial / NETWORK_FILE).write_bytes(twin)
            attempts.append(Comparison(before, _scores(trial, sets)))
            on_attempt(attempts[-1])
            if attempts[-1].is_kept:
                kept = integer_file(model / NETWORK_FILE)
                write_atomic(kept, twin)
                for earlier in set(model.glob(f"int8-{'[0-9a-f]' * 12}.onnx")) - {kept}:
                    earlier.unlink()
                break
    return min(attempts, key=lambda comparison: comparison.worst_loss)


def _scores(model: Path, sets: Sequence[SplitSet]) -> dict[str, float]:
    """Of whole photos, through the finder that inspections use."""
    finder, scores = UNetFinder(model), {}
    for split in sets:
        if any(np.any(example.mask) for example in split.validation):
            counts = Counts()
            for example in split.validation:
                mask = finder.find(Photo(example.rgb)).mask
                counts += count(mask if example.doubtful is None else mask & ~example.doubtful, example.mask)
            scores[f"{split.entry.name}, centre line"] = counts.line_f1
            if split.entry.labels == "tight":
                scores[f"{split.entry.name}, pixels"] = counts.f1
    return scores

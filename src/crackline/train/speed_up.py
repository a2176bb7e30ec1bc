"""Giving a trained segmenter and its judge 8-bit twins, but only ones that score as well on the held-out photos."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crackline.errors import UsageError
from crackline.evaluate.scores import Counts, count
from crackline.find.unet import UNetFinder
from crackline.geometry import Pixels
from crackline.io.atomic import write_atomic
from crackline.io.photos import Photo
from crackline.models.card import CARD_FILE, JUDGE_FILE, NETWORK_FILE, SegmenterCard, open_model
from crackline.models.runtime import integer_file
from crackline.train.crops import Batches
from crackline.train.examples import SplitSet, load_split
from crackline.train.judge import close_ups_for
from crackline.train.quantise import quantised
from crackline.train.recipe import Recipe

MOST_F1_LOST = 0.005
_EVENNESSES = (0.7, 0.6, 0.75, 0.65, 0.55, 0.8, 0.5, 0.68)
_CROPS, _CROP_PX = 96, 160
_CLOSE_UP_STEPS = 32  # close-ups are mined as for a judge's run of this length


@dataclass(frozen=True)
class Comparison:
    before: dict[str, float]
    after: dict[str, float]
    """F1 by kind."""

    @property
    def worst_loss(self) -> float:
        return max(self.before[name] - self.after[name] for name in self.before)

    @property
    def is_kept(self) -> bool:
        return self.worst_loss <= MOST_F1_LOST


def speed_up(model: Path, recipe: Recipe, on_attempt: Callable[[Comparison], None] = lambda _: None) -> Comparison:
    """Write the first twins that lose at most `MOST_F1_LOST`. Returns the closest attempt, kept or not.

    The recipe's training photos calibrate it. A line that is nearly undecided can go either way under any rounding,
    and on a small set one line is worth more than the allowance, so several roundings are tried.
    """
    if (card := open_model(model, SegmenterCard)[1]).preset not in ("compact", "deep"):
        raise UsageError(f"{model} is neither compact nor deep. The other networks are meant for a GPU")
    sets = [load_split(entry, recipe.validation_share) for entry in recipe.settled().sets]
    batches = Batches(sets, recipe.changed(crop_px=_CROP_PX, batch=_CROPS, reuse=1))
    attempts = []
    with TemporaryDirectory() as scratch:
        trial = Path(scratch)
        networks = (NETWORK_FILE, *[JUDGE_FILE] * bool(card.judge_steps))
        for name in (CARD_FILE, *networks):
            shutil.copyfile(model / name, trial / name)
        if not (before := _scores(trial, sets)):
            raise UsageError("no held-out photo has a crack, so the faster network could not be checked")
        samples = {JUDGE_FILE: _close_ups(trial, recipe, sets)} if card.judge_steps else {}
        for attempt, evenness in enumerate(_EVENNESSES):
            samples[NETWORK_FILE] = batches[attempt][0]
            twins = {name: quantised((trial / name).read_bytes(), samples[name], evenness) for name in networks}
            for name, twin in twins.items():
                integer_file(trial / name).write_bytes(twin)
            attempts.append(Comparison(before, _scores(trial, sets)))
            on_attempt(attempts[-1])
            if attempts[-1].is_kept:
                kept = {integer_file(model / name): twin for name, twin in twins.items()}
                for file, twin in kept.items():
                    write_atomic(file, twin)
                for earlier in set(model.glob(f"int8-{'[0-9a-f]' * 12}.onnx")) - set(kept):
                    earlier.unlink()
                break
    return min(attempts, key=lambda comparison: comparison.worst_loss)


def _close_ups(model: Path, recipe: Recipe, sets: Sequence[SplitSet]) -> Pixels:
    mined = close_ups_for(recipe.changed(steps=_CLOSE_UP_STEPS), sets, UNetFinder(model).probabilities)
    return np.concatenate([mined[step][0] for step in range(_CLOSE_UP_STEPS // 4)]).astype(np.uint8)


def _scores(model: Path, sets: Sequence[SplitSet]) -> dict[str, float]:
    """Of whole photos, through the finder that inspections use. Pooled, since a small set turns on one crack."""
    finder, lines, pixels = UNetFinder(model), Counts(), Counts()
    for split in sets:
        for example in split.validation:
            mask = finder.find(Photo(example.rgb)).mask
            counts = count(mask if example.doubtful is None else mask & ~example.doubtful, example.mask)
            lines += counts
            if split.entry.labels == "tight":
                pixels += counts
    scores = {"centre line": (lines, lines.line_f1), "pixels": (pixels, pixels.f1)}
    return {name: f1 for name, (counts, f1) in scores.items() if counts.has_crack}

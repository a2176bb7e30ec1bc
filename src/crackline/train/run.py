"""A segmenter's training run."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import AliasChoices, Field
from torch import Tensor

from crackline.models.card import SegmenterCheck, Thresholds
from crackline.train.checkpoint import Log
from crackline.train.crops import Batches
from crackline.train.examples import SplitSet
from crackline.train.loop import Run, chosen, decay_groups, ramp
from crackline.train.recipe import Recipe
from crackline.train.steadiness import Move, disagreement
from crackline.train.unet import UNet
from crackline.train.validation import validate


class SegmenterLog(Log):
    kind = "log"  # this name and "recipe" are in the checkpoints of 0.1.0
    settings: Recipe = Field(validation_alias=AliasChoices("settings", "recipe"))
    thresholds: Thresholds = Thresholds()
    history: tuple[SegmenterCheck, ...] = ()


class SegmenterRun(Run):
    """The network being trained, its running average (which is what gets validated) and the best average so far."""

    log: SegmenterLog
    clip_norm = 3.0

    def __init__(self, network: UNet, log: SegmenterLog, sets: Sequence[SplitSet]) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), log)
        self.network, self.average, self.best = network, copy.deepcopy(network), copy.deepcopy(network)
        self.networks |= {"average": self.average, "best": self.best}
        self.optimiser = torch.optim.AdamW(decay_groups(network, 0.04), betas=(0.9, 0.99), fused=True)
        self.recipe, self.sets, self.batches = log.settings, sets, Batches(sets, log.settings)
        self.steps, self.check_every = self.recipe.steps, self.recipe.validate_every

    def learning_rate(self, step: int) -> float:
        return self.recipe.learning_rate * ramp(step, self.steps)

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        """Of (n, h, w, 3) 8-bit pictures."""
        rgb, targets = pictures.to(self.device).permute(0, 3, 1, 2).float(), targets.to(self.device)
        if not self.recipe.steadiness:
            return self.network.loss(self._logits(rgb), targets)
        move = Move.drawn(np.random.default_rng([self.recipe.seed, self.log.step]))
        plain, moved = self._logits(torch.cat([rgb, move.applied(rgb)])).chunk(2)
        views = move.shared(plain), move.undone(moved)
        loss = self.network.loss(torch.cat(views), move.shared(targets).repeat(2, 1, 1, 1))
        return loss + self.recipe.steadiness * disagreement(*views)

    def _logits(self, rgb: Tensor) -> Tensor:
        with self.autocast():
            logits = self.network(rgb.contiguous(memory_format=torch.channels_last))
        return self.network.near_and_body(logits.float().contiguous())

    def learn(self, *batch: Tensor) -> float:
        share = max(0.003, 10 / (self.log.step + 10))
        loss = super().learn(*batch)
        for mean, latest in zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(latest, share)
        return loss

    def check(self, loss: float | None) -> float:
        """Before the first step there is no training loss, and the validation loss stands in."""
        result = validate(self.average, self.sets, self.log.thresholds)
        check = SegmenterCheck(
            step=self.log.step,
            minutes=self.log.minutes,
            training_loss=round(result.loss if loss is None else loss, 4),
            validation_loss=round(result.loss, 4),
            miou=round(result.miou, 4),
            score=round(result.score, 4),
            sets=result.sets,
        )
        self.log.history += (check,)
        if chosen(self.log.history, self.recipe.keep_last) is check:
            self.best.load_state_dict(self.average.state_dict())
        return check.score

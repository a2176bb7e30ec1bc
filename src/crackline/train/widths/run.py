"""A training run of the width network. Strips are rendered as it goes, and each is used a few times."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from crackline.geometry import Floats, Pixels
from crackline.train.checkpoint import Log
from crackline.train.loop import Run
from crackline.train.settings import WidthSettings
from crackline.train.widths.examples import OFFSET, example
from crackline.train.widths.loss import width_losses
from crackline.train.widths.network import WidthNetwork

BATCH = 32
_FRESH_A_STEP, _FIRST_STRIPS, _POOL = 6, 500, 25_000


class WidthLog(Log):
    kind = "widths"
    settings: WidthSettings
    earlier_steps: int = 0


class Pool:
    """Batches from the latest strips, asked for in order. They are too many to store: resuming renders them again."""

    def __init__(self, backgrounds: Sequence[Pixels], settings: WidthSettings) -> None:
        self.backgrounds, self.settings = backgrounds, settings
        self.strips: list[tuple[Floats, Floats]] = []

    def __getitem__(self, step: int) -> tuple[Floats, Floats]:
        for fresh_at in range(step if self.strips else max(0, step - _POOL // _FRESH_A_STEP), step + 1):
            rng = np.random.default_rng([self.settings.seed, fresh_at])
            count = _FRESH_A_STEP if fresh_at else min(self.settings.steps, _FIRST_STRIPS)
            self.strips += [example(rng, self.backgrounds) for _ in range(count)]
            del self.strips[:-_POOL]
        picks = rng.choice(len(self.strips), BATCH)
        strips, truth = zip(*[_flipped(*self.strips[pick], *rng.choice([-1, 1], 2)) for pick in picks], strict=True)
        return np.stack(strips), np.stack(truth)


def _flipped(strip: Floats, truth: Floats, along: int, across: int) -> tuple[Floats, Floats]:
    truth = truth[:, ::along].copy()
    truth[OFFSET] *= across
    return strip[::along, ::across], truth


class WidthRun(Run):
    log: WidthLog
    check_every, clip_norm = 500, 2.0
    batches_in_workers = False  # each would render and hold the whole pool

    def __init__(self, network: WidthNetwork, log: WidthLog, backgrounds: Sequence[Pixels]) -> None:
        super().__init__(network, log)
        self.network, self.steps, self.batches = network, log.settings.steps, Pool(backgrounds, log.settings)
        self.optimiser = torch.optim.Muon(network.parameters(), weight_decay=0.03, adjust_lr_fn="match_rms_adamw")

    def learning_rate(self, step: int) -> float:
        return self.log.settings.learning_rate * min(1, (step + 1) / 50, (self.steps - step) / (0.8 * self.steps))

    def loss(self, strips: Tensor, truth: Tensor) -> Tensor:
        with self.autocast():
            said = self.network(strips.to(self.device).float())
        return torch.stack([*width_losses(said, truth.to(self.device)).values()]).sum()

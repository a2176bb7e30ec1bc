"""A training run of the width network. Strips are rendered as it goes, and each is used a few times."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel

from crackline.errors import UsageError
from crackline.geometry import Floats, Pixels
from crackline.models.width_card import LOG_HIGH, LOG_LOW, LOG_WIDTH, WidthScores
from crackline.results import Sight
from crackline.train.checkpoint import read_checkpoint, restore, write_checkpoint
from crackline.train.run import CHECKPOINT_FILE, has_bfloat16
from crackline.train.widths.examples import OFFSET, SIGHT, WIDTH, example
from crackline.train.widths.loss import width_losses
from crackline.train.widths.network import WidthNetwork

_BATCH, _FRESH_A_STEP, _POOL = 32, 6, 25_000
_LEARNING_RATE = 3e-3
_BANDS_PX = ((0.3, 1.5), (1.5, 4), (4, 12))
_VALIDATION_STRIPS = 400


class Log(BaseModel):
    steps: int
    seed: int
    step: int = 0


class Run:
    """Resumes the checkpoint in `folder`, if there is one."""

    def __init__(self, folder: Path, backgrounds: Sequence[Pixels], log: Log) -> None:
        torch.manual_seed(log.seed)
        self.file, self.backgrounds, self.log = folder / CHECKPOINT_FILE, backgrounds, log
        self.network = WidthNetwork()
        self.optimiser = torch.optim.Muon(self.network.parameters(), weight_decay=0.03, adjust_lr_fn="match_rms_adamw")
        self.pool: list[tuple[Floats, Floats]] = []
        if self.file.exists():
            stored, states = read_checkpoint(self.file, "widths", Log)
            if stored.seed != log.seed:
                raise UsageError(f"{folder} holds a run with seed {stored.seed}. Repeat it, or choose a new folder")
            restore({"network": self.network}, self.optimiser, states)
            log.step = stored.step

    def learn(self) -> float:
        step, steps = self.log.step, self.log.steps
        rng = np.random.default_rng([self.log.seed, step])
        self.pool += [example(rng, self.backgrounds) for _ in range(_FRESH_A_STEP if self.pool else min(steps, 500))]
        del self.pool[:-_POOL]
        drawn = [_flipped(*self.pool[index], *rng.choice([-1, 1], 2)) for index in rng.choice(len(self.pool), _BATCH)]
        strips, truth = (torch.from_numpy(np.stack(part)) for part in zip(*drawn, strict=True))
        self.optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, (step + 1) / 50, (steps - step) / (0.8 * steps))
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(strips.device)):
            said = self.network(strips.float())
        loss = torch.stack([*width_losses(said, truth).values()]).sum()
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        self.optimiser.step()
        self.log.step += 1
        return loss.item()

    def save(self) -> None:
        write_checkpoint(self.file, {"network": self.network}, self.optimiser, "widths", self.log)

    @torch.no_grad()
    def scores(self) -> tuple[WidthScores, ...]:
        rng = np.random.default_rng([self.log.seed, 0, 1])
        drawn = [example(rng, self.backgrounds) for _ in range(min(_VALIDATION_STRIPS, 20 * self.log.steps))]
        strips, truth = (np.stack(part) for part in zip(*drawn, strict=True))
        said = torch.cat([self.network(part.float()) for part in torch.from_numpy(strips).split(_BATCH)]).numpy()
        scores = []
        for low, high in _BANDS_PX:
            chosen = (truth[:, SIGHT] == Sight.OPENING) & (low < truth[:, WIDTH]) & (truth[:, WIDTH] <= high)
            ratios = np.exp(said[chosen]) / truth[:, WIDTH][chosen][:, None]
            scores.append(
                WidthScores(
                    widths_px=(low, high),
                    median_error_percent=round(100 * float(np.median(np.abs(ratios[:, LOG_WIDTH] - 1))), 1),
                    held_percent=round(100 * float(np.mean((ratios[:, LOG_LOW] <= 1) & (ratios[:, LOG_HIGH] >= 1))), 1),
                )
            )
        return tuple(scores)


def _flipped(strip: Floats, truth: Floats, along: int, across: int) -> tuple[Floats, Floats]:
    truth = truth[:, ::along].copy()
    truth[OFFSET] *= across
    return strip[::along, ::across], truth

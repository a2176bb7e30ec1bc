"""The state of a training run, and its checkpoint."""

import copy
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from crackline.models.card import Progress, Thresholds
from crackline.train.checkpoint import read_checkpoint, restore, write_checkpoint
from crackline.train.loss import segmentation_loss
from crackline.train.recipe import Recipe
from crackline.train.steadiness import Move, disagreement
from crackline.train.unet import UNet

CHECKPOINT_FILE = "checkpoint.safetensors"


def has_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks it, emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Log(BaseModel):
    recipe: Recipe
    started_from: str
    thresholds: Thresholds = Thresholds()
    step: int = 0
    minutes: float = 0
    history: list[Progress] = []


class Run:
    """The network being trained, its running average (which is what gets validated) and the best average so far."""

    def __init__(self, network: UNet, log: Log) -> None:
        self.device = torch.device(
            "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        )
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: UNet = copy.deepcopy(self.network)
        self.best: UNet = copy.deepcopy(self.network)
        self.log = log
        groups = [
            {"params": [weight for weight in network.parameters() if weight.ndim > 1], "weight_decay": 0.04},
            {"params": [weight for weight in network.parameters() if weight.ndim == 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def learn(self, pictures: Tensor, targets: Tensor) -> float:
        """One step on (n, h, w, 3) 8-bit pictures. Returns the loss."""
        recipe, step = self.log.recipe, self.log.step
        warm_up = (step + 1) / min(100, 0.1 * recipe.steps)
        wind_down = (recipe.steps - step) / (0.7 * recipe.steps)
        for group in self.optimiser.param_groups:
            group["lr"] = recipe.learning_rate * min(1, warm_up, wind_down)
        self.network.train()
        rgb, targets = pictures.to(self.device).permute(0, 3, 1, 2).float(), targets.to(self.device)
        if recipe.steadiness:
            move = Move.drawn(np.random.default_rng([recipe.seed, step]))
            plain, moved = self._logits(torch.cat([rgb, move.applied(rgb)])).chunk(2)
            views = move.shared(plain), move.undone(moved)
            loss = segmentation_loss(torch.cat(views), move.shared(targets).repeat(2, 1, 1, 1), recipe.preset)
            loss = loss + recipe.steadiness * disagreement(*views)
        else:
            loss = segmentation_loss(self._logits(rgb), targets, recipe.preset)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 3.0)
        self.optimiser.step()
        for mean, latest in zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(latest, max(0.003, 10 / (step + 10)))
        self.log.step += 1
        return loss.item()

    def _logits(self, rgb: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            logits = self.network(rgb.contiguous(memory_format=torch.channels_last))
        near_and_body: Tensor = self.network.near_and_body(logits.float().contiguous())
        return near_and_body

    @property
    def chosen(self) -> Progress:
        if self.log.recipe.keep_last:
            return self.log.history[-1]
        return max(reversed(self.log.history), key=lambda progress: progress.score)

    def record(self, progress: Progress) -> None:
        """Note how the average has just validated."""
        self.log.history.append(progress)
        if self.chosen is progress:
            self.best.load_state_dict(self.average.state_dict())

    @property
    def _networks(self) -> dict[str, UNet]:
        return {"network": self.network, "average": self.average, "best": self.best}

    def save(self, folder: Path) -> None:
        write_checkpoint(folder / CHECKPOINT_FILE, self._networks, self.optimiser, "log", self.log)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        log, states = read_checkpoint(folder / CHECKPOINT_FILE, "log", Log)
        run = cls(UNet(log.recipe.preset), log)
        restore(run._networks, run.optimiser, states)
        for weight, state in run.optimiser.state.items():
            for key in ("exp_avg", "exp_avg_sq"):  # the fused optimiser assumes the weight's memory layout
                state[key] = torch.empty_like(weight).copy_(state[key])
        return run

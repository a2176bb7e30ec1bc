"""A classifier's training run, shared by the trainer and the attention study."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crackline.papers.stereo.train_classifier.network import Classifier
from crackline.papers.stereo.train_classifier.patches import Batches, Patches
from crackline.papers.stereo.train_classifier.settings import ClassifierSettings, Schedule
from crackline.train.checkpoint import Log
from crackline.train.loop import Run


class ClassifierLog(Log):
    kind = "classifier"
    settings: ClassifierSettings

    @classmethod
    def stored(cls, metadata: Mapping[str, str]) -> Self:
        if "run" not in metadata:
            return super().stored(metadata)
        preset, side_px, pretrained, seed, share, pictures = json.loads(metadata["run"])  # as 0.1.0 wrote it
        start = "imagenet" if pretrained else "random"
        settings = ClassifierSettings(start=start, preset=preset, side_px=side_px, seed=seed, share=share)
        return cls(settings=settings, pictures=pictures, step=int(metadata["step"]))


def cosine_factor(progress: float, floor: float = 0.01) -> float:
    """Eq 9, as a multiplier of the first learning rate. `progress` is its x / 50.

    >>> cosine_factor(0), round(cosine_factor(0.5), 3), cosine_factor(1)
    (1.0, 0.505, 0.01)
    """
    return (1 + math.cos(math.pi * progress)) / 2 * (1 - floor) + floor


class ClassifierRun(Run):
    check_every = 100

    def __init__(self, network: Classifier, log: ClassifierLog, sets: Sequence[Patches], schedule: Schedule) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), log)
        self.network, self.schedule = network, schedule
        self.frozen = network.stages[: schedule.frozen_stages].requires_grad_(False)
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        if schedule.optimiser == "sgd":
            self.optimiser = torch.optim.SGD(weights, momentum=0.9, weight_decay=1e-4, foreach=True)
        else:
            self.optimiser = torch.optim.AdamW(weights, weight_decay=0.02 * (schedule.optimiser == "adamw"), fused=True)
        sizes = [len(patches) for patches in sets]
        self.batches = Batches(sets, log.settings.share or sizes, schedule, log.settings.seed)
        self.steps = max(1, round(schedule.epochs * sum(sizes) / schedule.batch))

    def learning_rate(self, step: int) -> float:
        factor = cosine_factor(step / self.steps) if self.schedule.cosine else 1
        return self.schedule.learning_rate * factor * min(1, (step + 1) / (self.schedule.warm_up_steps + 1))

    def loss(self, rgb: Tensor, cracked: Tensor) -> Tensor:
        self.frozen.eval()
        return functional.cross_entropy(self._logits(rgb), cracked)

    def _logits(self, rgb: Tensor) -> Tensor:
        with self.autocast():
            logits: Tensor = self.network(rgb.to(self.device).permute(0, 3, 1, 2).float())
        return logits.float().cpu()

    @torch.no_grad()
    def accuracy(self, patches: Patches) -> float:
        """Eq 10."""
        self.network.eval()
        called = torch.cat([self._logits(part).argmax(1) for part in torch.from_numpy(patches.rgb).split(16)])
        return float(np.mean(called.numpy() == patches.cracked))

"""A detector's training run."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from crackline.papers.tunnel.box_scores import Matches, match_boxes
from crackline.papers.tunnel.cards import DetectorCheck, DetectorDesign
from crackline.papers.tunnel.train_detector.batches import Batches, Example, Split
from crackline.papers.tunnel.train_detector.network import Detector
from crackline.papers.tunnel.train_detector.settings import DetectorSettings
from crackline.train.checkpoint import Log
from crackline.train.loop import Run, chosen, decay_groups, has_bfloat16, ramp

_CHECKS = 6


class DetectorLog(Log):
    kind = "detector"
    settings: DetectorSettings
    design: DetectorDesign | None = None
    """Its anchors come from the pictures, so a new run has none yet."""
    settled_stages: int = 0
    history: tuple[DetectorCheck, ...] = ()


class DetectorRun(Run):
    """The network being trained, and the best that validation has seen of it."""

    log: DetectorLog

    def __init__(self, network: Detector, log: DetectorLog, splits: Sequence[Split]) -> None:
        super().__init__(network, log)
        self.network, self.splits, self.settings = network, splits, log.settings
        momentum, decay = self.settings.momentum, self.settings.weight_decay
        if self.settings.preset == "paper":
            self.optimiser = torch.optim.SGD(network.parameters(), momentum=momentum, weight_decay=decay, fused=True)
        else:
            network.settle(log.settled_stages)
            network.rcnn.backbone.mixed_precision = has_bfloat16(self.device)
            self.optimiser = torch.optim.AdamW(decay_groups(network, decay), betas=(momentum, 0.99), foreach=True)
            self.clip_norm = 3.0
        self.best = self.networks["best"] = copy.deepcopy(network)
        self.batches = Batches([each.training for each in splits], [each.entry.share for each in splits], self.settings)
        self.steps = self.settings.total_steps(len(self.batches.examples))
        self.check_every = math.ceil(self.steps / _CHECKS)

    def learning_rate(self, step: int) -> float:
        """The paper's falls tenfold after each third of the run (10 of its 30 epochs)."""
        factor = 0.1 ** (3 * step // self.steps) if self.settings.preset == "paper" else ramp(step, self.steps)
        return self.settings.learning_rate * factor

    def loss(self, pictures: Tensor, boxes: Sequence[Tensor]) -> Tensor:
        """Eq 4's sum."""
        losses = self.network.losses(pictures.to(self.device), [each.float().to(self.device) for each in boxes])
        return torch.stack(list(losses.values())).sum()

    @torch.no_grad()
    def matches(self, network: Detector, examples: Sequence[Example]) -> Matches:
        pictures = []
        for rgb, labels in (example.resized(self.settings.input_px) for example in examples):
            boxes, confidence = network.eval()(torch.tensor(rgb, device=self.device))
            pictures.append((boxes.cpu().numpy(), confidence.cpu().numpy(), labels))
        return match_boxes(pictures)

    def check(self, loss: float) -> float:
        scored = [split for split in self.splits if any(len(example.boxes) for example in split.validation)]
        scores = {split.entry.name: self.matches(self.network, split.validation).average_precision for split in scored}
        check = DetectorCheck(
            step=self.log.step,
            minutes=self.log.minutes,
            loss=round(loss, 4),
            average_precision={name: round(score, 4) for name, score in scores.items()},
            score=round(float(np.average(list(scores.values()), weights=[split.entry.share for split in scored])), 4),
        )
        self.log.history += (check,)
        if self.chosen is check:
            self.best.load_state_dict(self.network.state_dict())
        return check.score

    @property
    def chosen(self) -> DetectorCheck:
        """The paper keeps its last epoch."""
        return chosen(self.log.history, keep_last=self.settings.preset == "paper")

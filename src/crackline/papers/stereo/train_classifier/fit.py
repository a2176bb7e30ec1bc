"""The classifier's training loop, shared by the trainer and the attention study."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crackline.geometry import Floats, Pixels
from crackline.papers.stereo.train_classifier.network import Classifier
from crackline.papers.stereo.train_classifier.patches import Patches, draw_batch
from crackline.train.run import has_bfloat16


@dataclass(frozen=True)
class Schedule:
    """The defaults are the paper's (its section 3.1.2)."""

    epochs: float = 50
    batch: int = 16
    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    learning_rate: float = 0.01
    cosine: bool = True
    warm_up_steps: int = 0
    frozen_stages: int = 0
    """How many of the first stages keep their pretrained weights. They cost most to train and change least."""
    rendered_share: float = 0.0
    seed: int = 0

    def steps(self, sets: Sequence[Patches]) -> int:
        return max(1, round(self.epochs * sum(map(len, sets)) / self.batch))


SCHEDULES = {
    "paper": Schedule(),
    "compact": Schedule(
        epochs=6, optimiser="adamw", learning_rate=1.2e-3, warm_up_steps=30, frozen_stages=3, rendered_share=0.17
    ),
}


def cosine_factor(progress: float, floor: float = 0.01) -> float:
    """Eq 9, as a multiplier of the first learning rate. `progress` is its x / 50.

    >>> cosine_factor(0), round(cosine_factor(0.5), 3), cosine_factor(1)
    (1.0, 0.505, 0.01)
    """
    return (1 + math.cos(math.pi * progress)) / 2 * (1 - floor) + floor


def _logits(network: Classifier, rgb: Pixels) -> Tensor:
    device = next(network.parameters()).device
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        logits: Tensor = network(torch.from_numpy(rgb).to(device).permute(0, 3, 1, 2).float())
    return logits.float().cpu()


def fit(
    network: Classifier, sets: Sequence[Patches], shares: Sequence[float], schedule: Schedule, first_step: int = 0
) -> Iterator[float]:
    """Trains the network in place, one step for each loss that is taken from the iterator."""
    network.to("cuda" if torch.cuda.is_available() else "cpu", memory_format=torch.channels_last)  # type: ignore[call-overload]
    frozen = network.stages[: schedule.frozen_stages].requires_grad_(False)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimiser: torch.optim.Optimizer
    if schedule.optimiser == "sgd":
        optimiser = torch.optim.SGD(weights, momentum=0.9, weight_decay=1e-4, foreach=True)
    else:
        optimiser = torch.optim.AdamW(weights, weight_decay=0.02 if schedule.optimiser == "adamw" else 0, fused=True)
    steps = schedule.steps(sets)
    for step in range(first_step, steps):
        factor = cosine_factor(step / steps) if schedule.cosine else 1
        warm_up = min(1, (step - first_step + 1) / (schedule.warm_up_steps + 1))
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * factor * warm_up
        rng = np.random.default_rng([schedule.seed, step])
        rgb, cracked = draw_batch(rng, sets, shares, schedule.batch, schedule.rendered_share)
        network.train()
        frozen.eval()
        loss = functional.cross_entropy(_logits(network, rgb), torch.from_numpy(cracked))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()


@torch.no_grad()
def probabilities(network: Classifier, patches: Patches) -> Floats:
    network.eval()
    batches = [_logits(network, patches.rgb[first : first + 16]) for first in range(0, len(patches), 16)]
    return torch.cat(batches).softmax(1)[:, 1].numpy()


def accuracy(network: Classifier, patches: Patches) -> float:
    """Eq 10."""
    return float(np.mean((probabilities(network, patches) > 0.5) == patches.cracked))

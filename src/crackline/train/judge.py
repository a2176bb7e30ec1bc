"""The judge of marks: a small network that reads one close-up of a line, and how it is trained."""

import copy
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from crackline.errors import UsageError
from crackline.find.marks import CLOSE_UP_PX
from crackline.find.protocol import Segment
from crackline.geometry import Floats, Pixels
from crackline.io.atomic import write_atomic
from crackline.models.card import JUDGE_FILE, JUDGE_WEIGHTS_FILE
from crackline.train.checkpoint import Log
from crackline.train.crops import Batches
from crackline.train.examples import SplitSet
from crackline.train.loop import Run, decay_groups, ramp
from crackline.train.mined import CloseUps, mined
from crackline.train.recipe import Recipe
from crackline.train.unet import CompactUNet, with_local_contrast
from crackline.train.weights import OnBytes, halved, onnx_bytes

_STAGES = 4  # to stride 16, where a close-up is 4 cells high
_BATCH, _CROP_PX = 48, 320
_NEW_A_STEP, _MOST_CLOSE_UPS = 10, 100_000  # 3.5 GB
_LABEL_DOUBT = 0.02


class JudgeNetwork(nn.Module):
    """Maps (n, 3, 64, 128) RGB in 0-255 to (n,) log odds. It begins as a copy of a U-Net's encoder."""

    def __init__(self, unet: CompactUNet) -> None:
        super().__init__()
        self.body = copy.deepcopy(nn.Sequential(*unet.encoder[:_STAGES]))
        across = nn.Conv2d(64, 96, (4, 3), bias=False)
        self.head = nn.Sequential(across, nn.BatchNorm2d(96), nn.ReLU(), nn.Conv2d(96, 1, 1))

    def forward(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(with_local_contrast(rgb).contiguous(memory_format=torch.channels_last)))
        return logits.mean((1, 2, 3))

    @torch.no_grad()
    def judged(self, close_ups: Pixels) -> Floats:
        batch = torch.from_numpy(close_ups).to(next(self.parameters()).device).permute(0, 3, 1, 2).float()
        return np.asarray(self.eval()(batch).cpu())

    def write(self, folder: Path) -> None:
        weights = halved(self)
        example = torch.zeros(1, *CLOSE_UP_PX[::-1], 3, dtype=torch.uint8)
        graph = onnx_bytes(OnBytes(self, nn.Identity()), example, {"rgb": {0: "count"}, "log_odds": {0: "count"}})
        write_atomic(folder / JUDGE_FILE, graph)
        write_atomic(
            folder / JUDGE_WEIGHTS_FILE, save({name: each.cpu().contiguous() for name, each in weights.items()})
        )


class JudgeLog(Log):
    kind = "judge"
    settings: Recipe
    earlier_steps: int = 0
    """Of the judge that it started from."""


class JudgeRun(Run):
    def __init__(self, network: JudgeNetwork, log: JudgeLog, close_ups: CloseUps) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), log)
        self.network, self.batches, self.recipe = network, close_ups, log.settings
        self.optimiser = torch.optim.AdamW(decay_groups(network, 0.05), fused=True)
        self.steps, self.check_every = self.recipe.steps, self.recipe.validate_every

    def learning_rate(self, step: int) -> float:
        return self.recipe.learning_rate * ramp(step, self.steps)

    def loss(self, pictures: Tensor, is_crack: Tensor) -> Tensor:
        said = self.network(pictures.to(self.device).permute(0, 3, 1, 2))
        return functional.binary_cross_entropy_with_logits(said, (is_crack - _LABEL_DOUBT).abs().to(said))


def close_ups_for(recipe: Recipe, sets: Sequence[SplitSet], segment: Segment) -> CloseUps:
    """A third of the crops have nothing drawn on them. No checkpoint holds these: a resumed run mines them again."""
    drawn = Batches(sets, recipe.changed(crop_px=_CROP_PX))
    crops = Batches(sets, drawn.recipe.changed(rendered_share=0)), drawn, drawn
    wanted = min(_NEW_A_STEP * recipe.steps, _MOST_CLOSE_UPS)
    found = (
        each
        for number in range(3 * wanted)
        for each in mined(np.random.default_rng([recipe.seed, number, 2]), crops[number % 3], segment)
    )
    if not (rows := list(islice(found, wanted))):
        raise UsageError("the photos hold no line for the judge to learn from. Give --judge-steps 0")
    pictures, is_crack, trust = zip(*rows, strict=True)
    return CloseUps(list(pictures), np.array(is_crack, np.float32), np.array(trust), _BATCH, recipe.seed)

"""EfficientNetV2 with channel and spatial attention in place of squeeze-and-excitation."""

from typing import Literal

import torch
from torch import Tensor, nn

from crackline.train import weights
from crackline.train.settings import Preset
from crackline.train.unet import centred

Attention = Literal["dual", "se"]

COMPACT_BACKBONE = "tf_efficientnetv2_b0.in1k"
PAPER_BACKBONE = "tf_efficientnetv2_s.in1k"  # Table 1, stage for stage


class DualAttention(nn.Module):
    """The paper's CAM, then its SAM (Figure 4), built on the two layers of the SE block that they replace.

    The paper starts both from Xavier weights, which scrambles a pretrained network for thousands of steps. With
    `warm`, the block starts as exactly the SE block that it replaces, and learns how much of the rest to use.
    """

    def __init__(self, squeeze: nn.Module, *, warm: bool) -> None:
        super().__init__()
        self.channel = nn.Sequential(*(squeeze.get_submodule(name) for name in ("conv_reduce", "act1", "conv_expand")))
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.max_gain = nn.Parameter(torch.tensor([0.0 if warm else 1.0]), requires_grad=warm)
        self.spatial_gain = 2.0 if warm else 1.0
        if warm:
            nn.init.zeros_(self.spatial.weight)
        else:
            for name, weight in self.named_parameters():
                if name.endswith("weight"):
                    nn.init.xavier_uniform_(weight)
                elif name.endswith("bias"):
                    nn.init.zeros_(weight)

    def forward(self, features: Tensor) -> Tensor:
        average = self.channel(features.mean((2, 3), keepdim=True))
        maximum = self.channel(features.amax((2, 3), keepdim=True))
        features = features * torch.sigmoid(average + self.max_gain.to(maximum.dtype) * maximum)
        where = self.spatial(torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], dim=1))
        return features * (self.spatial_gain * torch.sigmoid(where))


class Classifier(nn.Module):
    """Maps (n, 3, h, w) RGB in 0-255 to (n, 2) logits: no crack, crack.

    `compact` is EfficientNetV2-B0 without its last stage, which holds three quarters of the weights and is too coarse
    for a hairline. It pools by maximum as well as by average, since a crack may cross only a corner.
    """

    def __init__(
        self, preset: Preset, attention: Attention = "dual", *, pretrained: bool = False, warm: bool = False
    ) -> None:
        super().__init__()
        self.preset = preset
        backbone = weights.backbone(PAPER_BACKBONE if preset == "paper" else COMPACT_BACKBONE, pretrained)
        stages = list(backbone.get_submodule("blocks").children())
        stages, channels, width = (stages, 256, 1280) if preset == "paper" else (stages[:-1], 112, 256)
        if attention == "dual":
            for block in (block for stage in stages[3:] for block in stage.children()):
                block.se = DualAttention(block.get_submodule("se"), warm=warm)
        stem = nn.Sequential(backbone.get_submodule("conv_stem"), backbone.get_submodule("bn1"))
        self.stages = nn.Sequential(stem, *stages)
        self.widen = nn.Sequential(nn.Conv2d(channels, width, 1, bias=False), nn.BatchNorm2d(width), nn.SiLU())
        self.decide = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, 2))

    def forward(self, rgb: Tensor) -> Tensor:
        features = self.widen(self.stages(centred(rgb)))
        pooled = features.mean((2, 3))
        if self.preset == "compact":
            pooled = (pooled + features.amax((2, 3))) / 2
        logits: Tensor = self.decide(pooled)
        return logits

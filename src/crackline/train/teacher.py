"""A network too slow to inspect with, whose answers a small one learns.

DINOv2 (Oquab et al. 2023) knows what a cable, a twig or a joint is, but sees in patches. A ResNet sees the hairlines.
"""

from typing import Any

import torch
from torch import Tensor, nn

from crackline.train.targets import BODY, NEAR
from crackline.train.unet import Add, Context, UNet, crack_head, with_local_contrast
from crackline.train.weights import backbone

CONTEXT_ENCODER, _DETAIL_ENCODER = "vit_small_patch14_dinov2.lvd142m", "resnet18.a1_in1k"
_TRUST_IN_LABELS = 0.5


def dino_levels() -> Tensor:
    """The mean and the spread of each colour in what DINOv2 was trained on."""
    return torch.tensor([(123.7, 116.3, 103.5), (58.4, 57.1, 57.4)])[..., None, None]


class TeacherUNet(UNet):
    preset, encoders = "teacher", (CONTEXT_ENCODER, _DETAIL_ENCODER)
    slow_part = "context."

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.standardise = with_local_contrast
        self.context: Any = backbone(
            CONTEXT_ENCODER, pretrained, patch_size=16, img_size=384, dynamic_img_size=True, drop_path_rate=0.1
        )
        resnet = backbone(_DETAIL_ENCODER, pretrained, in_chans=4)
        stages = (("conv1", "bn1", "act1"), ("maxpool", "layer1"), ("layer2",), ("layer3",))
        self.encoder = nn.ModuleList(nn.Sequential(*map(resnet.get_submodule, names)) for names in stages)
        self.thin_context = nn.Sequential(nn.Conv2d(2 * 384, 256, 1, bias=False), nn.BatchNorm2d(256))
        self.mix = Context(256, (1, 2))
        self.decoder = nn.ModuleList([Add(256, 128, 128), Add(128, 64, 64), Add(64, 64, 32)])
        self.head = crack_head(32)
        self.register_buffer("levels", dino_levels(), persistent=False)

    def in_context(self, deepest: Tensor, rgb: Tensor) -> Tensor:
        mean, spread = self.get_buffer("levels")
        seen = self.context.forward_intermediates((rgb - mean) / spread, [5, 11], norm=True, intermediates_only=True)
        mixed: Tensor = self.mix(deepest + self.thin_context(torch.cat(seen, dim=1)))
        return mixed


def taught(targets: Tensor, said: Tensor) -> Tensor:
    """Targets halfway between the labels and what a teacher `said`, and the teacher's own where no label counts."""
    wanted, weight = targets.chunk(2, dim=1)
    wanted = said.lerp(wanted, _TRUST_IN_LABELS * weight)
    body_weight = torch.maximum(weight[:, BODY], wanted[:, NEAR]).clamp(min=0.05)
    return torch.cat([wanted, torch.stack([torch.ones_like(body_weight), body_weight], dim=1)], dim=1)

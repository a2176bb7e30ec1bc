"""DINOv2 (Oquab et al. 2023) says what each patch of a picture is, and a few convolutions draw the outlines."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.train.teacher import CONTEXT_ENCODER, dino_levels
from crackline.train.unet import Add, conv_norm
from crackline.train.weights import OnBytes, backbone, onnx_bytes

_WIDTH = 384
_DICE_FLOOR = 0.002  # of the batch's pixels


class AreaNet(nn.Module):
    """Maps (n, 3, side, side) RGB in 0-255 to logits at half the size: of nothing, and of each kind."""

    def __init__(self, kinds: int, side_px: int, blocks: int, *, pretrained: bool = False) -> None:
        super().__init__()
        context: Any = backbone(CONTEXT_ENCODER, pretrained, patch_size=16, img_size=side_px, drop_path_rate=0.15)
        context.prune_intermediate_layers([blocks - 1])
        if kept := blocks // 2:  # the early blocks know more of light and texture than a few hundred photos can teach
            for part in (context.patch_embed, context.blocks[:kept], context.pos_embed, context.cls_token):
                part.requires_grad_(False)
        self.context = context
        self.taps = sorted({blocks // 3, 2 * blocks // 3, blocks - 1})
        self.thin_context = conv_norm(len(self.taps) * _WIDTH, 128, 1)
        self.detail = nn.ModuleList(conv_norm(*pair, stride=2) for pair in ((3, 16), (16, 32), (32, 48)))
        self.decoder = nn.ModuleList([Add(128, 48, 64), Add(64, 32, 32), Add(32, 16, 16)])
        # Through the decoder alone, a rare kind takes thousands of steps to be heard.
        self.coarse_head, self.head = nn.Conv2d(128, 1 + kinds, 1), nn.Conv2d(16, 1 + kinds, 1)
        nn.init.constant_(self.head.get_parameter("bias")[1:], -3.0)  # most of a wall is sound
        self.register_buffer("levels", dino_levels(), persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        mean, spread = self.get_buffer("levels")
        skips = [(rgb - mean) / spread]
        seen = self.context.forward_intermediates(skips[0], self.taps, norm=True, intermediates_only=True)
        for stage in self.detail:
            skips.append(stage(skips[-1]))
        features = self.thin_context(torch.cat(seen, dim=1))
        coarse = functional.interpolate(self.coarse_head(features), scale_factor=8.0, mode="bilinear")
        for step, skip in zip(self.decoder, skips[:0:-1], strict=True):
            features = step(features, skip)
        logits: Tensor = coarse + self.head(features)
        return logits


def area_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy, plus Dice for each kind in the batch, so that a rare kind counts as much as a common one."""
    wanted = functional.avg_pool2d(functional.one_hot(labels.long(), logits.shape[1]).permute(0, 3, 1, 2).float(), 2)
    said, pooled = logits.softmax(dim=1), (0, 2, 3)
    dice = (2 * (said * wanted).mean(pooled) + _DICE_FLOOR) / ((said + wanted).mean(pooled) + _DICE_FLOOR)
    is_shown = wanted.amax(pooled) > 0
    entropy = functional.cross_entropy(logits, wanted, reduction="none") * functional.avg_pool2d(weights.float(), 2)
    return entropy.mean() + (is_shown * (1 - dice))[1:].mean()


def probabilities(logits: Tensor) -> Tensor:
    return (255 * logits.softmax(dim=1)).to(torch.uint8)


def area_onnx(network: AreaNet, side_px: int) -> bytes:
    """With the transformer's weights in 8 bits: a quarter of the size, and twice as fast."""
    from onnxruntime.quantization import quantize_dynamic

    example = torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8)
    with TemporaryDirectory() as scratch:
        floats, integers = Path(scratch, "floats.onnx"), Path(scratch, "integers.onnx")
        floats.write_bytes(onnx_bytes(OnBytes(network, probabilities), example, {"rgb": {}, "kinds": {}}))
        logging.disable(logging.WARNING)  # its advice is for graphs of unknown shapes
        try:  # 7 bits of them, so that CPUs that lack VNNI do not saturate
            quantize_dynamic(floats, integers, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return integers.read_bytes()

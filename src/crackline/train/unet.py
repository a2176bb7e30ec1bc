"""What every U-Net shares, and the small ones that inspect."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.find.contrast import CONTRAST_GAIN, GREY_SPREAD, LEAST_DETAIL, MID_GREY, MOST_CONTRAST
from crackline.train.weights import backbone

COMPACT_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
STRIDE_PX = 16
# Cracks are a few percent of the pixels, which leaves a mean cross-entropy far smaller than the Dice term.
_ENTROPY_WEIGHT = 4.0
_DICE_FLOOR_PX = 100


class UNet(nn.Module):
    """Maps (n, 3, h, w) RGB in 0-255, with sides that are multiples of its stride, to (n, 2, h, w) logits."""

    preset: ClassVar[str]
    encoders: ClassVar[tuple[str, ...]] = ()
    """timm's names of the pretrained weights that it can start from."""
    slow_part: ClassVar[str | None] = None
    """How the names begin of weights that know more than our photos can teach, and so learn slowly."""
    standardise: Callable[[Tensor], Tensor]
    head: nn.Module
    encoder: nn.ModuleList
    decoder: nn.ModuleList

    def forward(self, rgb: Tensor) -> Tensor:
        features = self.standardise(rgb)
        skips = []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        features = self.in_context(features, rgb)
        for step, skip in zip(self.decoder, reversed(skips[:-1]), strict=True):
            features = step(features, skip)
        logits: Tensor = self.head(features)
        return logits

    def in_context(self, deepest: Tensor, rgb: Tensor) -> Tensor:
        return deepest

    def near_and_body(self, logits: Tensor) -> Tensor:
        """Logits of *near* (a crack runs within a few pixels), which any label can teach, and of *body* (this pixel
        is inside it), which only tight labels teach."""
        return logits

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy plus Dice, of `near_and_body`. `targets` has what each plane should say, then its weight."""
        wanted, weight = targets.chunk(2, dim=1)
        pooled = (0, 2, 3)
        entropy = functional.binary_cross_entropy_with_logits(logits, wanted, weight, reduction="none").mean(pooled)
        said = logits.sigmoid()
        overlap = (weight * said * wanted).sum(pooled)
        dice = (2 * overlap + _DICE_FLOOR_PX) / ((weight * (said + wanted)).sum(pooled) + _DICE_FLOOR_PX)
        return (_ENTROPY_WEIGHT * entropy + 1 - dice).sum()


def centred(rgb: Tensor) -> Tensor:
    return (rgb - MID_GREY) / GREY_SPREAD


def conv_norm(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def _trim_depthwise_kernels(module: nn.Module) -> None:
    """Cut 5x5 kernels to their middle 3x3: on a CPU, their gradients alone take a third of a training step."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (5, 5):
            layer.weight = nn.Parameter(layer.weight.detach()[..., 1:4, 1:4].clone())
            layer.kernel_size, layer.padding = (3, 3), (1, 1)


class Add(nn.Module):
    """A decoder step: thin both inputs, add them, convolve once."""

    def __init__(self, deep: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.thin_deep = nn.Conv2d(deep, outputs, 1, bias=False)
        self.thin_skip = nn.Conv2d(skip, outputs, 1)
        self.mix = conv_norm(outputs, outputs)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        mixed: Tensor = self.mix(torch.relu(doubled(self.thin_deep(deep)) + self.thin_skip(skip)))
        return mixed


class Context(nn.Module):
    """Residual convolutions: following a hairline, or telling a joint from a crack, takes a long look along it."""

    def __init__(self, channels: int, dilations: Sequence[int] = (1,)) -> None:
        super().__init__()
        self.mix = nn.Sequential(*(conv_norm(channels, channels, dilation=dilation) for dilation in dilations))

    def forward(self, features: Tensor) -> Tensor:
        mixed: Tensor = features + self.mix(features)
        return mixed


def with_local_contrast(rgb: Tensor) -> Tensor:
    """Centred, and with a fourth channel in which a faint hairline stands out."""
    colours = centred(rgb)
    grey = colours.mean(dim=1, keepdim=True)
    detail = grey - _local_mean(grey)
    detail = detail / (_local_mean(detail.abs()) + LEAST_DETAIL)
    return torch.cat([colours, detail.clamp(-MOST_CONTRAST, MOST_CONTRAST) * CONTRAST_GAIN], dim=1)


def _local_mean(grey: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(functional.avg_pool2d(grey, 4), 5, 1, 2, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=4.0, mode="bilinear")


def crack_head(channels: int) -> nn.Module:
    """From features at half size to the two logits at full size."""
    last = nn.Conv2d(channels, 8, 3, padding=1)
    nn.init.constant_(last.get_parameter("bias"), -3.0)  # cracks are rare
    return nn.Sequential(last, nn.PixelShuffle(2))


class CompactUNet(UNet):
    preset, encoders = "compact", (COMPACT_ENCODER,)

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.standardise = with_local_contrast
        encoder = backbone(COMPACT_ENCODER, pretrained, in_chans=4)
        blocks = list(encoder.get_submodule("blocks").children())
        stem = nn.Sequential(encoder.get_submodule("conv_stem"), encoder.get_submodule("bn1"))
        stages = [stem, nn.Sequential(blocks[0], Context(32)), nn.Sequential(blocks[1], Context(64))]
        stages += [nn.Sequential(blocks[2], conv_norm(96, 64, 1), Context(64, (1, 2)))]
        _trim_depthwise_kernels(blocks[2])
        self.head = crack_head(16)
        self.encoder = nn.ModuleList(stages)
        self.decoder = nn.ModuleList([Add(64, 64, 48), Add(48, 32, 32), Add(32, 32, 16)])


class DeepUNet(CompactUNet):
    """With a stage at a 32nd of the size. It has most of the weights, costs little, and sees round a mark."""

    preset = "deep"

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__(pretrained=pretrained)
        self.encoder.append(nn.Sequential(conv_norm(64, 128, stride=2), Context(128, (1, 1)), Context(128, (1, 1))))
        self.decoder.insert(0, Add(128, 64, 64))

"""The width network: a strip in, and for each pair of its rows what is there, where, and how wide."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.measure.strips import OFFSETS, PLANES
from crackline.models.width_card import CENTRE, LOG_BLUR, LOG_LOW, LOG_WIDTH, SIGHTS

_CHANNELS = 96
_DILATIONS = (1, 3, 9, 18, 5, 1)
_SHARED_STATIONS = 97


class _Conv(nn.Module):
    """A convolution whose weights are stored as a matrix, which is what the Muon optimiser steps."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int] = (1, 1),
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
        gain: float = 1.4,
    ) -> None:
        super().__init__()
        self.shape, self.stride, self.dilation = (outputs, *kernel, inputs), stride, (1, dilation)
        self.padding = (kernel[0] - stride[0]) // 2, dilation * (kernel[1] - stride[1]) // 2
        fan_in = inputs * kernel[0] * kernel[1]
        self.weight = nn.Parameter(gain * torch.randn(outputs, fan_in) / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(1, outputs))

    def forward(self, features: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(features, weight, self.bias.view(-1), self.stride, self.padding, self.dilation)


class WidthNetwork(nn.Module):
    """(n, rows, offsets, planes) to (n, rows / 2, outputs)."""

    def __init__(self) -> None:
        super().__init__()
        self.across = nn.ModuleList(
            [
                _Conv(PLANES, 16, (4, 3), (2, 1)),
                _Conv(16, 32, (3, 4), (1, 2)),
                _Conv(32, 32, (3, 4), (1, 2)),
            ]
        )
        self.gather = _Conv(32 * len(OFFSETS) // 4, _CHANNELS, gain=1)
        self.spread = nn.ModuleList(_Conv(_CHANNELS, _CHANNELS, (1, 3), dilation=step) for step in _DILATIONS)
        self.mix = nn.ModuleList(_Conv(_CHANNELS, _CHANNELS, gain=0.3) for _ in self.spread)
        self.summarise, self.share = _Conv(_CHANNELS, 16), _Conv(16, _CHANNELS, gain=0.3)
        self.head = _Conv(_CHANNELS, SIGHTS + 5, gain=0.1)

    def forward(self, strips: Tensor) -> Tensor:
        features = strips.permute(0, 3, 1, 2)
        for layer in self.across:
            features = layer(features).relu()
        # From here the stations lie along the last axis, the one that CPU kernels are fast along.
        features = self.gather(features.permute(0, 2, 3, 1).flatten(2)[:, None].permute(0, 3, 1, 2))
        for depth, (spread, mix) in enumerate(zip(self.spread, self.mix, strict=True)):
            if depth == 2:  # blur and darkness belong to the whole crack, and some stretches show them better
                window, padding = (1, _SHARED_STATIONS), (0, _SHARED_STATIONS // 2)
                summary = self.summarise(features).relu()
                features = features + self.share(functional.avg_pool2d(summary, window, 1, padding, False, False))
            features = features + mix(spread(features).relu())
        with torch.autocast(features.device.type, enabled=False):
            raw = self.head(features.float())[:, :, 0].transpose(1, 2)
        width = raw[..., LOG_WIDTH : LOG_WIDTH + 1] + 1
        below, above = (raw[..., LOG_LOW:LOG_BLUR] - 1).clamp(max=2).exp().split(1, dim=2)
        centre = 3 * raw[..., CENTRE:LOG_WIDTH]
        return torch.cat([2 * raw[..., :SIGHTS], centre, width, width - below, width + above, raw[..., LOG_BLUR:]], 2)

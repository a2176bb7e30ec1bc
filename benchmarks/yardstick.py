"""The networks that speed is compared with. Their weights are random, which costs the same as trained ones.

The yardstick is the stereo paper's U-Net on its 512 x 512 input, in ONNX Runtime.
"""

import os
import time
from collections.abc import Callable

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from crackline.papers.stereo.unet import PaperUNet
from crackline.train.segmenter import segmenter_onnx
from crackline.train.weights import onnx_bytes

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_SIDE_PX = 512


def yardstick_seconds_per_megapixel(
    threads: int, clock: Callable[[], float] = time.perf_counter, repeats: int = 3
) -> float:
    """The fastest of `repeats` forward passes after a first one, so that a busy machine never flatters a ratio."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(segmenter_onnx(PaperUNet()), options, ["CPUExecutionProvider"])
    feed = {"rgb": np.random.default_rng(0).integers(0, 256, (1, _SIDE_PX, _SIDE_PX, 3), np.uint8)}
    seconds = []
    for _ in range(repeats + 1):
        start = clock()
        session.run(None, feed)
        seconds.append(clock() - start)
    return min(seconds[1:]) / (_SIDE_PX**2 / 1e6)


class ResNetUNet(nn.Module):
    """A U-Net on ResNet-18 as it is usually built: five decoder steps of two convolutions, 256 down to 16 wide."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = timm.create_model("resnet18", features_only=True)
        widths, skips = (512, 256, 128, 64, 32, 16), (256, 128, 64, 64, 0)
        self.decoder = nn.ModuleList(
            nn.Sequential(
                *(nn.Conv2d(deep + skip, width, 3, padding=1), nn.ReLU()),
                *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU()),
            )
            for deep, skip, width in zip(widths, skips, widths[1:], strict=False)
        )
        self.head = nn.Conv2d(16, 2, 3, padding=1)

    def forward(self, rgb: Tensor) -> Tensor:
        *skips, features = self.encoder(rgb.permute(0, 3, 1, 2).float() / 255)
        for step in self.decoder:
            features = functional.interpolate(features, skips[-1].shape[2:] if skips else rgb.shape[1:3])
            features = step(torch.cat([features, skips.pop()], dim=1) if skips else features)
        return (255 * self.head(features).sigmoid()).to(torch.uint8)


def resnet_onnx() -> bytes:
    """It takes and gives what the bundled network does."""
    free_axes = {"rgb": {1: "height", 2: "width"}, "near_and_body": {2: "height", 3: "width"}}
    return onnx_bytes(ResNetUNet(), torch.zeros(1, 64, 64, 3, dtype=torch.uint8), free_axes)

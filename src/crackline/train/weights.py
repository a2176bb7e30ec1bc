"""A network's weights: read from timm or from a model's folder, and written to one."""

import io
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import timm
import torch
from matplotlib.figure import Figure
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from crackline.errors import UsageError
from crackline.io.atomic import write_atomic
from crackline.models.card import NETWORK_FILE, WEIGHTS_FILE

FreeAxes = Mapping[str, Mapping[int, str]]


def backbone(name: str, pretrained: bool, **options: Any) -> nn.Module:
    """One of timm's networks."""
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except OSError as error:
        raise UsageError(f"the ImageNet weights could not be downloaded ({error}). Choose another --from") from error


def load_weights(network: nn.Module, folder: Path, prefix: str = "", file: str = WEIGHTS_FILE) -> None:
    """From a model's folder. With a prefix, `network` is that part of the stored one."""
    if not (path := folder / file).exists():
        raise UsageError(f"{folder} has no {file}, so it can be run but not trained further")
    try:
        weights = load_file(path)
        network.load_state_dict({key: weights[prefix + key] for key in network.state_dict()} if prefix else weights)
    except (SafetensorError, RuntimeError, KeyError) as error:
        raise UsageError(f"{path}: damaged, or it does not fit these settings: {error}") from error


class OnBytes(nn.Module):
    """A network that takes (1, h, w, 3) 8-bit RGB and `finish`es its logits, so that a caller converts nothing."""

    def __init__(self, network: nn.Module, finish: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self.finish = network, finish

    def forward(self, rgb: Tensor) -> Tensor:
        return self.finish(self.network(rgb.permute(0, 3, 1, 2).float()))


def onnx_bytes(network: nn.Module, example: Tensor, free_axes: FreeAxes) -> bytes:
    """`free_axes` names the input and then each output, with those of its axes that may have any length."""
    stream, (input_name, *output_names) = io.BytesIO(), free_axes
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            stream,  # type: ignore[arg-type]
            input_names=[input_name],
            output_names=output_names,
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,
        )
    return stream.getvalue()


def write_network(
    folder: Path, graph: bytes | None, weights: Mapping[str, Tensor], curves: Figure | None = None
) -> None:
    """The graph is for running, and the weights are for training further."""
    if graph:
        write_atomic(folder / NETWORK_FILE, graph)
    write_atomic(folder / WEIGHTS_FILE, save({name: value.cpu().contiguous() for name, value in weights.items()}))
    if curves:
        curves.savefig(stream := io.BytesIO(), format="png", dpi=90)
        write_atomic(folder / "curves.png", stream.getvalue())


def halved(network: nn.Module) -> dict[str, Tensor]:
    """Half precision halves the stored file. The network is rounded too, so that its graph has the same weights."""
    weights = {name: each.half() if each.ndim > 1 else each for name, each in network.state_dict().items()}
    network.load_state_dict(weights)
    return weights


def count_weights(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())

"""Writing an 8-bit twin's layers in the shapes that a CPU runs fastest. No shape changes an integer.

Kernels for few channels are slow, so neighbouring pixels are taken together as more channels.
"""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from crackline.geometry import Floats

Limits = tuple[float, float]
_PLANES = "planes"
_FEW_CHANNELS = 16
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


@dataclass(frozen=True)
class Filters:
    steps: Floats
    """Whole numbers: (filters, channels, rows, columns)."""
    scales: Floats
    """Each filter's step."""
    bias: Floats
    options: dict[str, list[int]]
    """Those of ONNX's Conv."""

    def over_pairs(self) -> "Filters":
        """The first layer's, for pairs of pixels taken as 8 channels."""
        widened = np.pad(self.steps, ((0, 0), (0, 0), (0, 0), (1, 0))).reshape(-1, 4, 3, 2, 2)
        steps = widened.transpose(0, 4, 1, 2, 3).reshape(-1, 8, 3, 2)
        return replace(self, steps=steps, options={"strides": [2, 1], "pads": [1, 1, 1, 0]})

    def two_at_once(self) -> "Filters":
        """Twice as many, for two places side by side. They must step by one column, with no dilation."""
        steps = np.concatenate([np.pad(self.steps, ((0, 0), (0, 0), (0, 0), sides)) for sides in ((0, 1), (1, 0))])
        options = {"strides": [self.options["strides"][0], 2], "pads": self.options["pads"]}
        return Filters(steps, np.tile(self.scales, 2), np.tile(self.bias, 2), options)

    def four_at_once(self) -> "Filters":
        """The head's 8 at four places: 32, for each map a square of 4 by 4 px."""
        channels = self.steps.shape[1]
        spread = np.zeros((2, 2, 2, 2, 2, channels, 4, 4))  # map, row, row within it, column, column within it
        for row, column in np.ndindex(2, 2):
            spread[:, row, :, column, :, :, row : row + 3, column : column + 3] = self.steps.reshape(2, 2, 2, -1, 3, 3)
        scales, bias = (np.broadcast_to(own.reshape(2, 1, 2, 1, 2), (2,) * 5) for own in (self.scales, self.bias))
        return Filters(spread.reshape(32, -1, 4, 4), scales.ravel(), bias.ravel(), {"strides": [2, 2], "pads": [1] * 4})


class IntegerGraph:
    """Float operators between quantise and dequantise nodes, which ONNX Runtime fuses into integer ones."""

    def __init__(
        self, nodes: list[onnx.NodeProto], initializers: list[onnx.TensorProto], first: str, limits: Limits
    ) -> None:
        """`first` names the planes that it is given."""
        self.nodes, self._initializers, self._first = nodes, initializers, first
        scale, zero = _scale_and_zero(limits)
        self._metadata = {"step": str(scale), "zero": str(zero)}
        pairs = self.add("Transpose", self._reshaped(_PLANES, 0, 0, -1, 8), perm=_CHANNELS_FIRST)
        self._stored = {first: (pairs, scale, zero)}

    def add(self, operator: str, *inputs: str, **options: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **options))  # type: ignore[arg-type]
        return str(self.nodes[-1].output[0])

    def store(self, tensor: str, result: str, limits: Limits) -> None:
        scale, zero = _scale_and_zero(limits)
        self._stored[tensor] = self.add("QuantizeLinear", result, *self._steps(scale, zero)), scale, zero

    def read(self, tensor: str) -> str:
        name, scale, zero = self._stored[tensor]
        return self.add("DequantizeLinear", name, *self._steps(scale, zero))

    def convolve(self, tensor: str, filters: Filters, output: str, limits: Limits) -> None:
        is_dense = filters.options["strides"] == filters.options["dilations"] == [1, 1]
        if tensor != self._first and not (is_dense and filters.steps.shape == (_FEW_CHANNELS, _FEW_CHANNELS, 3, 3)):
            self.store(output, self._convolved(tensor, filters), limits)
            return
        doubled = (filters.over_pairs() if tensor == self._first else filters).two_at_once()
        self.store(output, self._convolved(tensor, doubled), limits)
        pairs, scale, zero = self._stored[output]
        singles = self._reshaped(self.add("Transpose", pairs, perm=_CHANNELS_LAST), 0, 0, -1, len(filters.steps))
        self._stored[output] = self.add("Transpose", singles, perm=_CHANNELS_FIRST), scale, zero

    def finish_with_maps(self, tensor: str, head: Filters, limits: Limits) -> None:
        """The squares are laid out by two moves of one axis each, ten times as fast as DepthToSpace."""
        self.store("logits", self._convolved(tensor, head.four_at_once()), limits)
        levels = self.add("QuantizeLinear", self.add("Sigmoid", self.read("logits")), *self._steps(1 / 255, 0))
        squares = self._reshaped(self.add("Transpose", levels, perm=_CHANNELS_LAST), 0, 0, 0, 8, 4)
        bands = self._reshaped(self.add("Transpose", squares, perm=[0, 1, 3, 2, 4]), 0, 0, 2, -1)
        width = self.add("Shape", _PLANES, start=2, end=3)
        shape = self.add("Concat", self._constant(np.array([0, 2, -1], np.int64)), width, axis=0)
        maps = self.add("Transpose", bands, perm=[0, 2, 1, 3])
        self.nodes.append(helper.make_node("Reshape", [maps, shape], ["near_and_body"]))

    def to_bytes(self, like: onnx.ModelProto) -> bytes:
        used = {name for node in self.nodes for name in node.input}
        nodes = [node for node in self.nodes if node.output[0] in used or node is self.nodes[-1]]
        initializers = [tensor for tensor in self._initializers if tensor.name in used]
        planes = helper.make_tensor_value_info(_PLANES, onnx.TensorProto.UINT8, ["count", "height", "width", 4])
        graph = helper.make_graph(nodes, "twin", [planes], like.graph.output, initializers)
        model = helper.make_model(graph, opset_imports=like.opset_import, ir_version=like.ir_version)
        helper.set_model_props(model, self._metadata)
        return bytes(model.SerializeToString())

    def _convolved(self, tensor: str, filters: Filters) -> str:
        bias_scales, zeros = filters.scales * self._stored[tensor][1], np.zeros(len(filters.scales))
        whole_bias = (filters.bias / bias_scales).round().clip(-(2**30), 2**30)
        weight_and_bias = [
            self.add("DequantizeLinear", self._constant(whole.astype(kind)), *self._steps(by, zeros, kind), axis=0)
            for whole, by, kind in ((filters.steps, filters.scales, np.int8), (whole_bias, bias_scales, np.int32))
        ]
        return self.add("Conv", self.read(tensor), *weight_and_bias, **filters.options)

    def _reshaped(self, name: str, *shape: int) -> str:
        return self.add("Reshape", name, self._constant(np.array(shape, np.int64)))

    def _steps(self, scale: float | Floats, zero: int | Floats, kind: type = np.uint8) -> list[str]:
        return [self._constant(np.asarray(scale, np.float32)), self._constant(np.asarray(zero, kind))]

    def _constant(self, value: np.ndarray) -> str:
        self._initializers.append(numpy_helper.from_array(value, f"c{len(self._initializers)}"))
        return str(self._initializers[-1].name)


def _scale_and_zero(limits: Limits) -> tuple[float, int]:
    scale = (limits[1] - limits[0]) / 255
    return scale, round(-limits[0] / scale)

"""A small U-Net or its judge in 8-bit integers, which a CPU runs two or three times as fast.

Plain min-max quantisation moves this small network's probabilities by several percent. Three steps bring that down:
channels are scaled to share one range, ranges leave out the rarest values, and each weight's rounding error is made
up for by the weights that are not yet rounded (Frantar et al. 2022, GPTQ).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper

from crackline.geometry import Floats, Pixels
from crackline.models.runtime import onnxruntime  # type: ignore[attr-defined]  # loaded with telemetry off

_TOP_WEIGHT = 63  # with 7 bits, CPUs that lack VNNI do not saturate, so that all of them give the same integers
_TOP_LOGIT = 6.5  # beyond it, an 8-bit probability is 0 or 255
_KEPT_PERCENT = 99.995
_RANGE_SAMPLES = 2_000_000
_DAMPING = 0.01
_PATCHES = 150  # of each crop


@dataclass
class _Layer:
    """A convolution, sum or enlargement, with the ReLU after it."""

    node: onnx.NodeProto
    output: str
    weight: Floats | None = None
    bias: Floats | None = None

    @property
    def inputs(self) -> Sequence[str]:
        return list(self.node.input)[: 2 if self.node.op_type == "Add" else 1]

    @property
    def options(self) -> dict[str, list[int]]:
        return {option.name: helper.get_attribute_value(option) for option in self.node.attribute}


def quantised(network: bytes, crops: Pixels, evenness: float = 0.7) -> bytes:
    """From the exported network and (n, h, w, 3) training crops. It gives the same, but takes them `with_contrast`,
    at the step and zero in its metadata.

    At an `evenness` of 1 all channels of a tensor get the same range, and at 0 they are left as they are.
    """
    model = onnx.load_from_string(network)
    constants, layers, tail = _split(model)
    has_maps = tail[0].op_type == "DepthToSpace"
    tensors = [layers[0].inputs[0], *(layer.output for layer in layers)]
    seen = _activations(model, tensors, crops)
    gains = _channel_gains(layers, seen, evenness)
    ranges = {name: _range(seen[name] * gains[name][:, None, None]) for name in tensors}
    if has_maps:
        ranges[tensors[-1]] = -_TOP_LOGIT, _TOP_LOGIT

    graph = _Graph(constants, list(model.graph.initializer))
    graph.take_pairs(tensors[0], ranges[tensors[0]])
    for layer in layers:
        inputs = [graph.read(name) for name in layer.inputs]
        if layer.weight is None or layer.bias is None:
            result = graph.add(layer.node.op_type, *inputs, *layer.node.input[len(inputs) :], **layer.options)
        else:
            gain_in, gain_out = gains[layer.inputs[0]], gains[layer.output]
            by_input = gain_in[:, None] if layer.weight.shape[1] == 1 else gain_in[None]
            weight = layer.weight * (gain_out[:, None] / by_input)[..., None, None]
            patches = _patches(seen[layer.inputs[0]] * gain_in[:, None, None], weight.shape[2])
            steps, scales, shift = _rounded(weight, patches)
            parts, options = (steps, scales, layer.bias * gain_out + shift), layer.options
            if layer is layers[0]:
                parts, options = (_over_pairs(steps), *parts[1:]), {"strides": [2, 1], "pads": [1, 1, 1, 0]}
            if layer is layers[-1] and has_maps:
                parts, options = _four_at_once(*parts), {"strides": [2, 2], "pads": [1] * 4}
            result = graph.convolve(layer.inputs[0], *parts, options)
        graph.store(layer.output, result, ranges[layer.output])
    last = graph.read(tensors[-1])
    if has_maps:
        levels = graph.add("QuantizeLinear", graph.add("Sigmoid", last), *graph.constants(1 / 255, 0))
        graph.nodes.append(helper.make_node("DepthToSpace", [levels], ["near_and_body"], blocksize=4, mode="CRD"))
    else:
        graph.nodes += [helper.make_node("Identity", [last], [tensors[-1]]), *tail]
    return graph.to_bytes(model)


def _split(model: onnx.ModelProto) -> tuple[list[onnx.NodeProto], list[_Layer], list[onnx.NodeProto]]:
    """Its constants; the layers from the first convolution on; and a U-Net's shuffle or a judge's head, after them."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    constants: list[onnx.NodeProto] = []
    layers: list[_Layer] = []
    tail: list[onnx.NodeProto] = []
    for node in model.graph.node:
        is_oblong = node.op_type == "Conv" and len(set(weights[node.input[1]].shape[2:])) > 1
        if tail or is_oblong or node.op_type == "DepthToSpace":
            tail.append(node)
        elif node.op_type in ("Identity", "Constant"):
            constants.append(node)
            if node.input:
                weights[node.output[0]] = weights[node.input[0]]
        elif node.op_type == "Conv":
            weight = weights[node.input[1]]
            bias = weights[node.input[2]] if len(node.input) > 2 else np.zeros(len(weight))
            layers.append(_Layer(node, node.output[0], weight, bias))
        elif not layers:
            continue  # `with_contrast` does their work
        elif node.op_type == "Relu":  # an integer range that starts at zero does the same
            layers[-1].output = node.output[0]
        else:
            layers.append(_Layer(node, node.output[0]))
    return constants, layers, tail


def _activations(model: onnx.ModelProto, tensors: Sequence[str], crops: Pixels) -> dict[str, Floats]:
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probed.SerializeToString(), options, ["CPUExecutionProvider"])
    runs = [session.run(list(tensors), {"rgb": crop[None]}) for crop in crops]
    return {name: np.concatenate([run[index] for run in runs]) for index, name in enumerate(tensors)}


def _channel_gains(layers: Sequence[_Layer], seen: dict[str, Floats], evenness: float) -> dict[str, Floats]:
    """A factor for each channel, which the convolutions on either side undo. Tensors that are added share theirs."""
    tied = nx.utils.UnionFind(seen)
    for layer in layers:
        if layer.weight is None:
            tied.union(layer.output, *layer.inputs)
    gains: dict[str, Floats] = {}
    for names in tied.to_sets():
        peaks = np.max([np.abs(seen[name]).max(axis=(0, 2, 3)) for name in names], axis=0)
        gain = np.maximum(peaks / peaks.max(), 0.02) ** -evenness
        is_fixed = not names.isdisjoint((layers[0].inputs[0], layers[-1].output))
        gains |= dict.fromkeys(names, np.ones_like(gain) if is_fixed else gain)
    return gains


def _range(values: Floats) -> tuple[float, float]:
    sample = values.ravel()[:: 1 + 2 * (values.size // _RANGE_SAMPLES)]
    low, high = np.percentile(sample, [100 - _KEPT_PERCENT, _KEPT_PERCENT])
    return min(0.0, 1.1 * low), max(1e-6, 1.1 * high)


def _scale_and_zero(limits: tuple[float, float]) -> tuple[float, int]:
    scale = (limits[1] - limits[0]) / 255
    return scale, round(-limits[0] / scale)


def _patches(values: Floats, side: int) -> Floats:
    """(n, channels, side * side): a sample of what the kernel sees."""
    windows = sliding_window_view(values, (side, side), axis=(2, 3))
    rng = np.random.default_rng(0)
    crop, row, column = (rng.integers(windows.shape[axis], size=_PATCHES * len(values)) for axis in (0, 2, 3))
    return np.asarray(windows[crop, :, row, column].reshape(len(crop), values.shape[1], -1))


def _rounded(weight: Floats, patches: Floats) -> tuple[Floats, Floats, Floats]:
    """Whole steps, each filter's step, and the change of bias that keeps each filter's mean."""
    flat = weight.reshape(len(weight), -1).astype(float)
    scales = np.maximum(np.abs(flat).max(axis=1), 1e-6) / _TOP_WEIGHT
    if weight.shape[1] == 1:  # depthwise: each filter has inputs of its own
        steps, means = np.round(flat / scales[:, None]), patches.mean(axis=0)
    else:
        inputs = patches.reshape(len(patches), -1)
        means = inputs.mean(axis=0)
        centred = (inputs - means).astype(float)  # in single precision, rounding can leave the inverse indefinite
        covariance = centred.T @ centred
        covariance += (_DAMPING * covariance.diagonal().mean() + 1e-9) * np.eye(len(means))
        spread = np.linalg.cholesky(np.linalg.inv(covariance)).T
        steps = flat / scales[:, None]
        for index in range(len(means)):
            whole = steps[:, index].round().clip(-_TOP_WEIGHT, _TOP_WEIGHT)
            steps[:, index:] -= np.outer(steps[:, index] - whole, spread[index, index:] / spread[index, index])
        steps = steps.round()
    return steps.reshape(weight.shape), scales, ((flat - steps * scales[:, None]) * means).sum(axis=1)


def _over_pairs(steps: Floats) -> Floats:
    """The first filters, for pairs of pixels taken as 8 channels: kernels for only 4 are slow."""
    widened = np.pad(steps, ((0, 0), (0, 0), (0, 0), (1, 0))).reshape(len(steps), 4, 3, 2, 2)
    return widened.transpose(0, 4, 1, 2, 3).reshape(len(steps), 8, 3, 2)


def _four_at_once(steps: Floats, scales: Floats, bias: Floats) -> tuple[Floats, Floats, Floats]:
    """The head's 8 filters at four neighbouring places, as 32 with a stride of 2: kernels for so few are slow."""
    spread = np.zeros((2, 2, 2, 2, 2, steps.shape[1], 4, 4))  # map, row, row within it, column, column within it
    for row, column in np.ndindex(2, 2):
        spread[:, row, :, column, :, :, row : row + 3, column : column + 3] = steps.reshape(2, 2, 2, -1, 3, 3)
    scales, bias = (np.broadcast_to(each.reshape(2, 1, 2, 1, 2), (2,) * 5).ravel() for each in (scales, bias))
    return spread.reshape(32, -1, 4, 4), scales, bias


class _Graph:
    """Float operators between quantise and dequantise nodes, which ONNX Runtime fuses into integer ones."""

    def __init__(self, nodes: list[onnx.NodeProto], initializers: list[onnx.TensorProto]) -> None:
        self.nodes, self._initializers = nodes, initializers
        self._stored: dict[str, tuple[str, float, int]] = {}

    def add(self, operator: str, *inputs: str, **options: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **options))  # type: ignore[arg-type]
        return str(self.nodes[-1].output[0])

    def constants(self, scale: float | Floats, zero: int | Floats, kind: type = np.uint8) -> list[str]:
        return [self._constant(np.asarray(scale, np.float32)), self._constant(np.asarray(zero, kind))]

    def _constant(self, value: np.ndarray) -> str:
        self._initializers.append(numpy_helper.from_array(value, f"c{len(self._initializers)}"))
        return str(self._initializers[-1].name)

    def take_pairs(self, tensor: str, limits: tuple[float, float]) -> None:
        scale, zero = _scale_and_zero(limits)
        self._metadata = {"step": str(scale), "zero": str(zero)}
        pairs = self.add("Reshape", "planes", self._constant(np.array([0, 0, -1, 8], np.int64)))
        self._stored[tensor] = self.add("Transpose", pairs, perm=[0, 3, 1, 2]), scale, zero

    def store(self, tensor: str, result: str, limits: tuple[float, float]) -> None:
        scale, zero = _scale_and_zero(limits)
        self._stored[tensor] = self.add("QuantizeLinear", result, *self.constants(scale, zero)), scale, zero

    def read(self, tensor: str) -> str:
        name, scale, zero = self._stored[tensor]
        return self.add("DequantizeLinear", name, *self.constants(scale, zero))

    def convolve(self, tensor: str, steps: Floats, scales: Floats, bias: Floats, options: dict[str, list[int]]) -> str:
        bias_scales, zeros = scales * self._stored[tensor][1], np.zeros(len(scales))
        whole_bias = (bias / bias_scales).round().clip(-(2**30), 2**30)
        weight_and_bias = [
            self.add("DequantizeLinear", self._constant(whole.astype(kind)), *self.constants(by, zeros, kind), axis=0)
            for whole, by, kind in ((steps, scales, np.int8), (whole_bias, bias_scales, np.int32))
        ]
        return self.add("Conv", self.read(tensor), *weight_and_bias, **options)

    def to_bytes(self, like: onnx.ModelProto) -> bytes:
        used = {name for node in self.nodes for name in node.input}
        nodes = [node for node in self.nodes if node.output[0] in used or node is self.nodes[-1]]
        initializers = [tensor for tensor in self._initializers if tensor.name in used]
        planes = helper.make_tensor_value_info("planes", onnx.TensorProto.UINT8, ["count", "height", "width", 4])
        graph = helper.make_graph(nodes, "twin", [planes], like.graph.output, initializers)
        model = helper.make_model(graph, opset_imports=like.opset_import, ir_version=like.ir_version)
        helper.set_model_props(model, self._metadata)
        return bytes(model.SerializeToString())

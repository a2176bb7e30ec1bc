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
from crackline.train.integer_graph import Filters, IntegerGraph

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

    graph = IntegerGraph(constants, list(model.graph.initializer), tensors[0], ranges[tensors[0]])
    for layer in layers:
        if layer.weight is None or layer.bias is None:
            inputs = [graph.read(name) for name in layer.inputs]
            result = graph.add(layer.node.op_type, *inputs, *layer.node.input[len(inputs) :], **layer.options)
            graph.store(layer.output, result, ranges[layer.output])
            continue
        gain_in, gain_out = gains[layer.inputs[0]], gains[layer.output]
        by_input = gain_in[:, None] if layer.weight.shape[1] == 1 else gain_in[None]
        weight = layer.weight * (gain_out[:, None] / by_input)[..., None, None]
        patches = _patches(seen[layer.inputs[0]] * gain_in[:, None, None], weight.shape[2])
        steps, scales, shift = _rounded(weight, patches)
        filters = Filters(steps, scales, layer.bias * gain_out + shift, layer.options)
        if layer is layers[-1] and has_maps:
            graph.finish_with_maps(layer.inputs[0], filters, ranges[layer.output])
        else:
            graph.convolve(layer.inputs[0], filters, layer.output, ranges[layer.output])
    if not has_maps:
        graph.nodes += [helper.make_node("Identity", [graph.read(tensors[-1])], [tensors[-1]]), *tail]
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

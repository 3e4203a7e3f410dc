"""This module converts an exported encoder's matrix products and tables to int8.

A few channels of a transformer's states are far larger than the rest. They would set the scale and leave
the others a handful of levels. So each input channel is divided by a factor, and the weights are
multiplied by it, as in SmoothQuant. Rounding the weights also shifts each output by a constant on typical
input, which the bias corrects. Both are measured on a few texts, and so are the states' scales. As those are
then fixed, a text's answer does not depend on the others in its batch.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from textverdict.arrays import Floats
from textverdict.models.neural.export.nodes import Nodes
from textverdict.runtime.onnx_encoder import INPUT, open_session
from textverdict.runtime.tokens import Tokens

# Without VNNI, x86 adds pairs of products in 16 bits. Weights of seven bits cannot overflow them.
_WEIGHT_LEVELS, _STATE_LEVELS = 63, 255
# A channel's factor is this power of its peak: 0 leaves all the error to the states, 1 to the weights.
_SMOOTHING = 0.55
# Other texts reach further than the samples do, and what lies beyond the range is clipped.
_HEADROOM = 1.2
_SHORTENED = 4


@dataclass(frozen=True)
class _Product:
    """This node multiplies states by constant weights, and the sum with the bias is named `output`."""

    node: onnx.NodeProto
    weights: Floats  # (inputs, outputs)
    bias: Floats | float
    output: str


@dataclass(frozen=True)
class _Channels:
    lows: Floats
    highs: Floats
    means: Floats


def quantise(model: onnx.ModelProto, samples: Sequence[Tokens], threads: int) -> onnx.ModelProto:
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    by_input = _products_by_input(graph, constants)
    channels = _measure_channels(model, list(by_input), samples, threads)
    replaced = {
        name
        for products in by_input.values()
        for each in products
        for name in (each.node.output[0], each.output)
    }
    int8 = Nodes("int8")
    # The scales are folded into the constants. ONNX Runtime fuses a product only if one is computed, though.
    one = int8.add("Cast", int8.add("Sign", int8.add("Size", INPUT)), to=TensorProto.FLOAT)
    for node in graph.node:
        if node.output[0] in replaced:
            # Products that read the same states share one quantisation, made where the first of them stood.
            if node.op_type != "Add" and (products := by_input.pop(node.input[0], None)):
                _add_products(int8, node.input[0], products, channels[node.input[0]], one)
        elif (
            node.op_type == "Gather"
            and _is_table(constants.get(node.input[0]))
            and not _attribute(node, "axis")
        ):
            _add_lookup(int8, node, numpy_helper.to_array(constants[node.input[0]]))
        else:
            int8.nodes.append(node)
    used = {name for node in int8.nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    rebuilt = helper.make_graph(int8.nodes, graph.name, graph.input, graph.output, kept + int8.constants)
    quantised = helper.make_model(rebuilt, opset_imports=model.opset_import, ir_version=model.ir_version)
    quantised.metadata_props.extend(model.metadata_props)
    return quantised


def _is_table(tensor: onnx.TensorProto | None) -> bool:
    return tensor is not None and len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT


def _attribute(node: onnx.NodeProto, name: str) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), 0)


def _products_by_input(
    graph: onnx.GraphProto, constants: dict[str, onnx.TensorProto]
) -> dict[str, list[_Product]]:
    readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    by_input: dict[str, list[_Product]] = defaultdict(list)
    for node in graph.node:
        if node.op_type == "MatMul" and _is_table(constants.get(node.input[1])):
            weights = numpy_helper.to_array(constants[node.input[1]])
            (after, *others), product = readers[node.output[0]], _Product(node, weights, 0.0, node.output[0])
            bias = constants.get(after.input[-1])
            if after.op_type == "Add" and not others and bias and list(bias.dims) == [weights.shape[1]]:
                product = _Product(node, weights, numpy_helper.to_array(bias), after.output[0])
            by_input[node.input[0]].append(product)
    return by_input


def _measure_channels(
    model: onnx.ModelProto, names: list[str], samples: Sequence[Tokens], threads: int
) -> dict[str, _Channels]:
    outputs = model.graph.output
    outputs.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    session = open_session(model.SerializeToString(), threads, optimise=False)
    del outputs[len(outputs) - len(names) :]
    seen: dict[str, list[tuple[Floats, Floats, Floats]]] = defaultdict(list)
    # Attention averages over few tokens in a very short text, so its states reach furthest there.
    for sample in (*samples, *(Tokens(each.ids[:2] + each.ids[-1:]) for each in samples[:_SHORTENED])):
        for name, states in zip(
            names, session.run(names, {INPUT: np.array(sample.ids, dtype=np.int64)}), strict=True
        ):
            rows = states.reshape(-1, states.shape[-1])
            seen[name].append((rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)))
    stacked = {name: np.array(triples) for name, triples in seen.items()}  # (samples, 3, channels)
    return {
        name: _Channels(each[:, 0].min(axis=0), each[:, 1].max(axis=0), each[: len(samples), 2].mean(axis=0))
        for name, each in stacked.items()
    }


def _add_products(
    int8: Nodes, states: str, products: Sequence[_Product], channels: _Channels, one: str
) -> None:
    """Write standard operators, in the pattern that ONNX Runtime fuses into its int8 kernel."""
    peaks = np.maximum(channels.highs, -channels.lows)
    # A channel that was quiet on the samples may not be on other texts.
    factors = np.maximum(peaks, np.median(peaks) + 1e-6) ** _SMOOTHING
    low, high = min((channels.lows / factors).min(), 0), max((channels.highs / factors).max(), 1e-6)
    factors = factors * _HEADROOM * (high - low) / _STATE_LEVELS
    zero = int8.constant(np.uint8(round(_STATE_LEVELS * low / (low - high))))
    levels = int8.add("QuantizeLinear", int8.add("Mul", states, 1 / factors), one, zero)
    for product in products:
        weights = product.weights * factors[:, None]
        steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / np.float32(_WEIGHT_LEVELS)
        rounded = np.rint(weights / steps)
        shift = (channels.means / factors) @ (weights - rounded * steps)
        counts = int8.add("MatMulInteger", levels, rounded.astype(np.int8), zero, np.int8(0))
        scaled = int8.add("Mul", int8.add("Cast", counts, to=TensorProto.FLOAT), int8.add("Mul", one, steps))
        int8.add("Add", scaled, shift + product.bias, output=product.output)


def _add_lookup(int8: Nodes, node: onnx.NodeProto, table: Floats) -> None:
    """Store an embedding table with a scale for each row. In a small encoder it is most of the file."""
    steps = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
    rows = int8.add("Gather", np.rint(table / steps).astype(np.int8), node.input[1])
    scales = int8.add("Gather", steps, node.input[1])
    int8.add("Mul", int8.add("Cast", rows, to=TensorProto.FLOAT), scales, output=node.output[0])

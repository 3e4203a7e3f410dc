"""This module converts an exported encoder's matrix products to int8.

A few channels of a transformer's states are far larger than the rest. They would set the scale and leave
the others a handful of levels. So each input channel is divided by a factor, and the weights are
multiplied by it, as in SmoothQuant. Rounding the weights also shifts each output by a constant on typical
input, which the bias corrects. Both are measured on a few texts.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from textverdict.arrays import Floats, Integers
from textverdict.runtime.onnx_encoder import INPUT, open_session
from textverdict.runtime.tokens import Tokens

# Without VNNI, x86 adds pairs of products in 16 bits. Weights of seven bits cannot overflow them.
_WEIGHT_LEVELS = 63
# A channel's factor is this power of its peak: 0 leaves all the error to the states, 1 to the weights.
_SMOOTHING = 0.55


@dataclass(frozen=True)
class _Product:
    """This node multiplies states by constant weights."""

    node: onnx.NodeProto
    weights: Floats  # (inputs, outputs)
    bias: Floats | float


@dataclass(frozen=True)
class _Channels:
    peaks: Floats
    means: Floats


def quantise(
    model: onnx.ModelProto, samples: Sequence[Tokens], threads: int, *, int8_tables: bool = False
) -> onnx.ModelProto:
    """`int8_tables` halves the embedding tables again, for a model whose size matters most."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    # The exporter stores equal weights once, and names the others as copies.
    constants |= {
        n.output[0]: constants[n.input[0]]
        for n in graph.node
        if n.op_type == "Identity" and n.input[0] in constants
    }
    by_input: dict[str, list[_Product]] = defaultdict(list)
    for node in graph.node:
        if node.op_type in ("MatMul", "Gemm") and node.input[1] in constants:
            weights = numpy_helper.to_array(constants[node.input[1]])
            transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
            bias = numpy_helper.to_array(constants[node.input[2]]) if len(node.input) > 2 else 0.0
            by_input[node.input[0]].append(_Product(node, weights.T if transposed else weights, bias))
    channels = _measure_channels(model, list(by_input), samples, threads)

    builder = _Builder()
    replaced = {product.node.output[0] for products in by_input.values() for product in products}
    for node in graph.node:
        if node.output[0] in replaced:
            # Products that read the same states share one quantisation, made where the first of them stood.
            if products := by_input.pop(node.input[0], None):
                builder.add_products(node.input[0], products, channels[node.input[0]])
        elif (
            node.op_type == "Gather"
            and node.input[0] in constants
            and len(constants[node.input[0]].dims) == 2
        ):
            add = builder.add_int8_lookup if int8_tables else builder.add_lookup
            add(node, numpy_helper.to_array(constants[node.input[0]]))
        else:
            builder.nodes.append(node)
    used = {name for node in builder.nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    rebuilt = helper.make_graph(
        builder.nodes, graph.name, graph.input, graph.output, kept + builder.constants
    )
    return helper.make_model(rebuilt, opset_imports=model.opset_import, ir_version=model.ir_version)


def _measure_channels(
    model: onnx.ModelProto, names: list[str], samples: Sequence[Tokens], threads: int
) -> dict[str, _Channels]:
    outputs = model.graph.output
    outputs.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    session = open_session(model.SerializeToString(), threads, optimise=False)
    del outputs[len(outputs) - len(names) :]
    seen: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
    for sample in samples:
        for name, states in zip(
            names, session.run(names, {INPUT: np.array(sample.ids, dtype=np.int64)}), strict=True
        ):
            rows = states.reshape(-1, states.shape[-1])
            seen[name].append((np.abs(rows).max(axis=0), rows.mean(axis=0)))
    stacked = {name: np.array(pairs) for name, pairs in seen.items()}  # (samples, 2, channels)
    return {
        name: _Channels(both[:, 0].max(axis=0), both[:, 1].mean(axis=0)) for name, both in stacked.items()
    }


class _Builder:
    """This writes standard operators, in the pattern that ONNX Runtime fuses into its int8 kernels."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add_products(self, states: str, products: Sequence[_Product], channels: _Channels) -> None:
        # A channel that was quiet on the samples may not be on other texts.
        factors = np.maximum(channels.peaks, np.median(channels.peaks) + 1e-6) ** _SMOOTHING
        smooth = self._add("Mul", [states, self._constant(1 / factors)])
        levels, scale, zero = (f"{smooth}.{part}" for part in ("levels", "scale", "zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [smooth], [levels, scale, zero]))
        for product in products:
            weights = product.weights * factors[:, None]
            steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / np.float32(_WEIGHT_LEVELS)
            rounded = np.rint(weights / steps)
            shift = (channels.means / factors) @ (weights - rounded * steps)
            whole = self._constant(rounded.astype(np.int8))
            counts = self._add(
                "MatMulInteger", [levels, whole, zero, self._constant(np.zeros(len(steps), np.int8))]
            )
            scales = self._add("Mul", [scale, self._constant(steps)])
            scaled = self._add("Mul", [self._add("Cast", [counts], to=TensorProto.FLOAT), scales])
            self.nodes.append(
                helper.make_node("Add", [scaled, self._constant(shift + product.bias)], product.node.output)
            )

    def add_lookup(self, node: onnx.NodeProto, table: Floats) -> None:
        """Store an embedding table in float16. A lookup does no arithmetic, so int8 would not speed it up."""
        rows = self._add("Gather", [self._constant(table.astype(np.float16)), node.input[1]])
        self.nodes.append(helper.make_node("Cast", [rows], node.output, to=TensorProto.FLOAT))

    def add_int8_lookup(self, node: onnx.NodeProto, table: Floats) -> None:
        """Store an embedding table in int8, with a scale for each row."""
        steps = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
        rows = self._add("Gather", [self._constant(np.rint(table / steps).astype(np.int8)), node.input[1]])
        scales = self._add("Gather", [self._constant(steps), node.input[1]])
        levels = self._add("Cast", [rows], to=TensorProto.FLOAT)
        self.nodes.append(helper.make_node("Mul", [levels, scales], node.output))

    def _add(self, operator: str, inputs: list[str], **attributes: int) -> str:
        output = f"int8.{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def _constant(self, array: Floats | Integers) -> str:
        self.constants.append(numpy_helper.from_array(array, f"int8.constant.{len(self.constants)}"))
        return self.constants[-1].name

"""An int8 graph from `quantise` is read back into an encoder, so that training can go on from it."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from textverdict.arrays import Floats
from textverdict.models.neural.encoder.network import Encoder, blank_model

# The graph names a weight by its path from this prefix.
_EXPORTED = "encoder.model."


def dequantised_encoder(description: Path, graph_file: Path) -> Encoder:
    """Build the BERT encoder whose config.json is in the folder `description`, with the graph's weights."""
    model, graph = blank_model(description), _Graph(onnx.load(graph_file).graph)
    weights = {name: graph.constant(_EXPORTED + name) for name in model.state_dict() if "LayerNorm" in name}
    # The graph holds the tables and the products in the order in which the model declares them.
    tables = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Embedding)]
    weights |= {f"{name}.weight": table for name, table in zip(tables, graph.tables(), strict=True)}
    layers = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    for name, (matrix, bias) in zip(layers, graph.products(), strict=True):
        weights |= {f"{name}.weight": matrix.T, f"{name}.bias": bias}
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return Encoder(model).eval()


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._nodes = list(graph.node)
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._maker = {name: node for node in graph.node for name in node.output}
        self._reader = {name: node for node in graph.node for name in node.input}

    def constant(self, name: str) -> Floats:
        # A graph may store equal weights once, and name the others as copies.
        stored = name if name in self._constants else self._maker[name].input[0]
        return numpy_helper.to_array(self._constants[stored]).astype(np.float32)

    def tables(self) -> list[Floats]:
        """Return the embedding tables. One that is stored in int8 has a table of scales right after it."""
        tables: list[Floats] = []
        for node in self._nodes:
            if node.op_type == "Gather" and node.input[0] in self._constants:
                table = self.constant(node.input[0])
                tables.append(tables.pop() * table if table.shape[1] == 1 else table)
        return tables

    def products(self) -> list[tuple[Floats, Floats]]:
        """Return each product's weights, with the shape (inputs, outputs), and its bias."""
        products: list[tuple[Floats, Floats]] = []
        for node in self._nodes:
            if node.op_type == "MatMulInteger":
                smoothing = self._maker[self._maker[node.input[0]].input[0]]
                scaling = self._reader[self._reader[node.output[0]].output[0]]
                steps = self.constant(self._maker[scaling.input[1]].input[1])
                weights = self.constant(node.input[1]) * steps * self.constant(smoothing.input[1])[:, None]
                products.append((weights, self.constant(self._reader[scaling.output[0]].input[1])))
        return products

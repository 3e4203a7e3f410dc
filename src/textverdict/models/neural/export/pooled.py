"""This writes an encoder's pooling into ONNX, from (texts, length, width) to (texts, vector width)."""

from onnx import TensorProto
from torch import nn

from textverdict.models.neural.encoder.network import Encoder, Pooling
from textverdict.models.neural.encoder.pooling import Normalise
from textverdict.models.neural.export.nodes import Nodes

_ACTIVATIONS = {
    nn.Identity: "Identity",
    nn.Tanh: "Tanh",
    nn.ReLU: "Relu",
    nn.GELU: "Gelu",
    nn.Sigmoid: "Sigmoid",
}


def write_pooling(graph: Nodes, states: str, encoder: Encoder, pooling: Pooling) -> str:
    if pooling == "first":
        first, dense = _mode(graph, states, "cls"), encoder.pooler_layer
        return first if dense is None else graph.add("Tanh", graph.linear(first, dense))
    own = encoder.own_pooling if pooling == "own" else None
    vectors = graph.add(
        "Concat", *(_mode(graph, states, mode) for mode in (own.modes if own else ["mean"])), axis=1
    )
    for layer in own.layers.modules() if own else ():
        vectors = _layer(graph, vectors, layer)
    return graph.add("Mul", _layer(graph, vectors, Normalise()), encoder.vector_width**0.5)


def _mode(graph: Nodes, states: str, mode: str) -> str:
    add = graph.add
    if mode in ("cls", "lasttoken"):
        return add("Gather", states, 0 if mode == "cls" else -1, axis=1)
    if mode in ("mean", "max"):
        return add(f"Reduce{mode.title()}", states, [1], keepdims=0)
    length = add("Cast", add("Gather", add("Shape", states), 1), to=TensorProto.FLOAT)
    if mode == "mean_sqrt_len_tokens":
        return add("Mul", _mode(graph, states, "mean"), add("Sqrt", length))
    ranks = add("Unsqueeze", add("Add", add("Range", 0.0, length, 1.0), 1.0), [1])
    return add("Div", _mode(graph, add("Mul", states, ranks), "mean"), add("ReduceMean", ranks))


def _layer(graph: Nodes, vectors: str, layer: nn.Module) -> str:
    if isinstance(layer, nn.Linear):
        return graph.linear(vectors, layer)
    if isinstance(layer, nn.LayerNorm):
        return graph.layer_norm(vectors, layer)
    if isinstance(layer, Normalise):
        return graph.add("Div", vectors, graph.add("ReduceL2", vectors, [1]))
    if isinstance(layer, nn.SiLU):
        return graph.add("Mul", vectors, graph.add("Sigmoid", vectors))
    if isinstance(layer, nn.ModuleDict | nn.Sequential):
        return vectors
    return graph.add(_ACTIVATIONS[type(layer)], vectors)

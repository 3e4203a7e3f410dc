"""An exported encoder is an ONNX graph that turns tokens into texts' vectors, or into token states."""

import warnings
from pathlib import Path
from typing import Any, Literal

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from textverdict.errors import TooCostlyError
from textverdict.models.neural.encoder.network import Encoder, Pooling
from textverdict.models.neural.export.blocks import BlockWriter, can_write
from textverdict.models.neural.export.nodes import Nodes
from textverdict.models.neural.export.pooled import write_pooling
from textverdict.runtime.onnx_encoder import INPUT, OUTPUT, TEXTS, WIDTH

_OPSET, _FILE_VERSION = 20, 10
_EXAMPLE_LENGTH = 300
_PROTOBUF_BYTES = 2**31


def require_exportable(encoder: Encoder, name: str) -> None:
    if sum(4 * weights.numel() for weights in encoder.parameters()) >= _PROTOBUF_BYTES:
        raise TooCostlyError(f"{name} is over the 2 GB that one ONNX file holds. Name a smaller encoder.")


def export_encoder(encoder: Encoder, pooling: Pooling | Literal["none"]) -> onnx.ModelProto:
    graph = Nodes("float", nn.ModuleDict({"encoder": encoder}))
    inputs = [helper.make_tensor_value_info(INPUT, TensorProto.INT64, ["tokens"])]
    if can_write(encoder.model.config):
        # An input that is also a constant may be left out.
        inputs.append(helper.make_tensor_value_info(TEXTS, TensorProto.INT64, []))
        graph.constants.append(helper.make_tensor(TEXTS, TensorProto.INT64, [], [1]))
        first_only = pooling != "none" and encoder.reads_first_only(pooling)
        states = BlockWriter(graph, encoder.model).last_states(first_only=first_only)
    else:
        states = _traced_states(graph, encoder)
    shape: list[str | int]
    if pooling == "none":
        width, shape = encoder.width, ["tokens", encoder.width]
        graph.add("Reshape", states, [-1, width], output=OUTPUT)
    else:
        width, shape = encoder.vector_width, ["entries"]
        graph.add("Reshape", write_pooling(graph, states, encoder, pooling), [-1], output=OUTPUT)
    outputs = [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_FILE_VERSION,
    )
    helper.set_model_props(model, {WIDTH: str(width)})
    return model


def write_graph(graph: onnx.ModelProto, path: Path) -> None:
    path.write_bytes(graph.SerializeToString())


class _OneText(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Any:
        return self.model(input_ids=ids[None]).last_hidden_state


def _traced_states(graph: Nodes, encoder: Encoder) -> str:
    """Any other architecture goes through torch's exporter, which is slow, and then takes one text a call."""
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _OneText(encoder.model).cpu().eval(),
            (torch.arange(min(encoder.reach, _EXAMPLE_LENGTH)) % 7 + 5,),
            input_names=[INPUT],
            dynamic_shapes=({0: torch.export.Dim.AUTO},),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    traced = program.model_proto.graph
    graph.nodes += traced.node
    graph.constants += traced.initializer
    return str(traced.output[0].name)

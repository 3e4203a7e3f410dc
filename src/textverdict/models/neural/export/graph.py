"""An exported encoder is an ONNX graph that turns one text's tokens into a vector or token states."""

import io
import warnings
from pathlib import Path
from typing import Literal

import onnx
import torch
from torch import Tensor, nn

from textverdict.errors import TooCostlyError
from textverdict.models.neural.encoder.network import Encoder, Pooling
from textverdict.models.neural.encoder.packed import can_pack
from textverdict.runtime.onnx_encoder import INPUT, OUTPUT

_OPSET = 17
_SHORT_TRACE, _LONG_TRACE = 7, 300
_PROTOBUF_BYTES = 2**31


class _OneText(nn.Module):
    def __init__(self, encoder: Encoder, pooling: Pooling | Literal["none"]) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling

    def forward(self, ids: Tensor) -> Tensor:
        shape = (-1, self.encoder.width) if self.pooling == "none" else (self.encoder.vector_width,)
        return self.encoder.pool_one(ids, self.pooling).reshape(shape)


def require_exportable(encoder: Encoder, name: str) -> None:
    if sum(4 * weights.numel() for weights in encoder.parameters()) >= _PROTOBUF_BYTES:
        raise TooCostlyError(f"{name} is over the 2 GB that one ONNX file holds. Name a smaller encoder.")


def export_encoder(encoder: Encoder, pooling: Pooling | Literal["none"]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    # An ordinary forward pass leaves out a sliding window's mask on a short text, and so would its trace.
    length = _SHORT_TRACE if can_pack(encoder.model.config) else min(encoder.reach, _LONG_TRACE)
    # The tracing exporter takes a second or two, where the newer one takes a good part of a short budget.
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _OneText(encoder, pooling).cpu().eval(),
            (torch.arange(length) % 7 + 5,),
            buffer,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: {0: "length"}} | ({OUTPUT: {0: "length"}} if pooling == "none" else {}),
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_model_from_string(buffer.getvalue())


def write_graph(graph: onnx.ModelProto, path: Path) -> None:
    path.write_bytes(graph.SerializeToString())

"""`Nodes` collects the operators and constants of an ONNX graph as it is written."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn


class Nodes:
    def __init__(self, prefix: str, module: nn.Module | None = None) -> None:
        """Values are named after `prefix`, and the parameters of `module` keep their own names."""
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix
        self._names: dict[torch.Tensor, str] = (
            {weights: name for name, weights in module.named_parameters()} if module else {}
        )

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Append an operator and return its output's name. An input that is no name becomes a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or f"{self._prefix}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self._prefix}.constant.{len(self.constants)}"
        if isinstance(value, torch.Tensor):
            name, value = self._names.get(value, name), value.detach().cpu().numpy()
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def linear(self, states: str, layer: Any) -> str:
        product = self.add("MatMul", states, layer.weight.T)
        return product if layer.bias is None else self.add("Add", product, layer.bias)

    def layer_norm(self, states: str, layer: Any) -> str:
        return self.add("LayerNormalization", states, layer.weight, layer.bias, epsilon=layer.eps)

"""The blocks of a BERT-like encoder are written straight into ONNX, for a batch of texts of one length.

Such a batch needs no padding and no mask. States keep the shape (tokens, width) outside attention. That also
keeps ONNX Runtime from fusing each sum with its normalisation, into a kernel that is several times slower.
Tokens are ordered by position and then by text, as ONNX Runtime can then read each head without copying it.
"""

from typing import Any

import torch

from textverdict.models.neural.encoder.packed import Block, blocks_of, can_pack, first_position
from textverdict.models.neural.export.nodes import Nodes
from textverdict.runtime.onnx_encoder import INPUT, TEXTS


def can_write(config: Any) -> bool:
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    return activation == "gelu" and (can_pack(config) or config.model_type == "mpnet")


class BlockWriter:
    def __init__(self, graph: Nodes, model: Any) -> None:
        self._graph, self._model = graph, model
        self._width, self._heads = model.config.hidden_size, model.config.num_attention_heads
        self._texts = graph.add("Unsqueeze", TEXTS, [0])
        self._positions = graph.add("Range", 0, graph.add("Div", graph.add("Size", INPUT), TEXTS), 1)
        self._by_position = graph.add("Concat", [-1], self._texts, [self._width], axis=0)
        every_head = graph.add("Mul", self._texts, self._heads)
        self._by_head = graph.add("Concat", [-1], every_head, [self._width // self._heads], axis=0)

    def last_states(self, *, first_only: bool) -> str:
        """Return the shape (texts, length, width). With `first_only`, the length is one."""
        add, states, blocks = self._graph.add, self._embed(), blocks_of(self._model)
        bias = self._relative_bias() if self._model.config.model_type == "mpnet" else None
        for block in blocks:
            states = self._block(block, states, bias, first_only=first_only and block is blocks[-1])
        return add("Transpose", add("Reshape", states, self._by_position), perm=(1, 0, 2))

    def _embed(self) -> str:
        add, tables = self._graph.add, self._model.embeddings
        ids = add("Transpose", add("Reshape", INPUT, add("Concat", self._texts, [-1], axis=0)), perm=(1, 0))
        words = add("Gather", tables.word_embeddings.weight, ids)
        positions = add("Add", add("Unsqueeze", self._positions, [1]), first_position(self._model.config))
        shared = add("Gather", tables.position_embeddings.weight, positions)
        if hasattr(tables, "token_type_embeddings"):
            shared = add("Add", shared, add("Gather", tables.token_type_embeddings.weight, [0]))
        states = add("Reshape", add("Add", words, shared), [-1, self._width])
        return self._graph.layer_norm(states, tables.LayerNorm)

    def _relative_bias(self) -> str:
        """MPNet adds a score for two tokens' offset. It has the shape (texts x heads, length, length)."""
        add, encoder, reach = self._graph.add, self._model.encoder, self._model.config.max_position_embeddings
        buckets = encoder.relative_position_bucket(torch.arange(-reach, reach, device=self._model.device))
        offsets = add("Sub", self._positions, add("Unsqueeze", self._positions, [1]))
        bias = add("Gather", encoder.relative_attention_bias(buckets).T, add("Add", offsets, reach), axis=1)
        return add("Tile", bias, add("Concat", self._texts, [1, 1], axis=0))

    def _block(self, block: Block, states: str, bias: str | None, *, first_only: bool) -> str:
        """With `first_only`, all but the keys and values are computed for each text's first token alone."""
        graph, add, asking = self._graph, self._graph.add, states
        if first_only:
            asking = add("Gather", add("Reshape", states, self._by_position), 0)
            bias = bias and add("Gather", bias, [0], axis=1)

        def by_head(source: str, layer: Any, *order: int) -> str:
            return add("Transpose", add("Reshape", graph.linear(source, layer), self._by_head), perm=order)

        query, key = by_head(asking, block.query, 1, 0, 2), by_head(states, block.key, 1, 2, 0)
        value = by_head(states, block.value, 1, 0, 2)
        scores = add("Mul", add("MatMul", query, key), (self._width // self._heads) ** -0.5)
        attended = add("MatMul", add("Softmax", add("Add", scores, bias) if bias else scores), value)
        attended = add("Reshape", add("Transpose", attended, perm=(1, 0, 2)), [-1, self._width])
        states = graph.layer_norm(
            add("Add", asking, graph.linear(attended, block.attended)), block.attended_norm
        )
        change = graph.linear(add("Gelu", graph.linear(states, block.widen)), block.narrow)
        return graph.layer_norm(add("Add", states, change), block.output_norm)

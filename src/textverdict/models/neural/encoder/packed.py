"""This is the forward pass of BERT-like encoders on a batch packed into one sequence with no padding.

transformers loads, owns and saves the layers, and this module only calls them. Bypassing its forward pass
lets the last block skip unused tokens, and makes dropout cheap.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn

from textverdict.models.neural.encoder.attention import Attention
from textverdict.models.neural.encoder.dropout import dropout, dropout_mask

Layer = Callable[[Tensor], Tensor]

# These paths lead to the members of `Block` in each family.
_BERT = attrgetter(
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "intermediate.intermediate_act_fn",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT = attrgetter(
    *(f"attention.{name}_lin" for name in ("q", "k", "v", "out")),
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.activation",
    "ffn.lin2",
    "output_layer_norm",
)
_MPNET = attrgetter(
    *(f"attention.attn.{name}" for name in "qkvo"),
    "attention.LayerNorm",
    "intermediate.dense",
    "intermediate.intermediate_act_fn",
    "output.dense",
    "output.LayerNorm",
)
FAMILIES = ("bert", "roberta", "xlm-roberta", "distilbert")


@dataclass(frozen=True)
class Block:
    query: Layer
    key: Layer
    value: Layer
    attended: Layer
    attended_norm: Layer
    widen: Layer
    activation: Layer
    narrow: Layer
    output_norm: Layer


def blocks_of(model: Any) -> list[Block]:
    if model.config.model_type == "distilbert":
        return [Block(*_DISTILBERT(layer)) for layer in model.transformer.layer]
    members = _MPNET if model.config.model_type == "mpnet" else _BERT
    return [Block(*members(layer)) for layer in model.encoder.layer]


def can_pack(config: Any) -> bool:
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in FAMILIES and absolute and not getattr(config, "is_decoder", False)


def first_position(config: Any) -> int:
    """Return the first position id. RoBERTa-like encoders count from after the padding token."""
    return (
        int(config.pad_token_id) + 1
        if config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet")
        else 0
    )


class PackedPass:
    def __init__(self, model: Any) -> None:
        config = model.config
        self._model = model
        self.heads: int = config.num_attention_heads
        self._head_width: int = config.hidden_size // self.heads
        self.blocks = blocks_of(model)
        if config.model_type == "distilbert":
            self._rate, self._attended_rate = config.dropout, 0.0
            self._attention_rate = config.attention_dropout
        else:
            self._rate = self._attended_rate = config.hidden_dropout_prob
            self._attention_rate = config.attention_probs_dropout_prob

    def embed(self, ids: Tensor, positions: Tensor, segments: Tensor) -> Tensor:
        """Embed three tensors of the shape (tokens,) as states of the shape (tokens, width)."""
        tables = self._model.embeddings
        states = tables.word_embeddings(ids) + tables.position_embeddings(
            positions + first_position(self._model.config)
        )
        if hasattr(tables, "token_type_embeddings"):
            states = states + tables.token_type_embeddings(segments)
        return dropout(tables.LayerNorm(states), self._rate, self._model.training)

    def block(
        self,
        block: Block,
        states: Tensor,
        attention: Attention,
        *,
        with_weights: bool = False,
        only: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """Run one block. With `only`, the layers after attention, three quarters of it, run on those rows."""
        # Autocast would convert the states again for each of the three layers.
        kind = states.device.type
        shared = states.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else states
        query, key, value = (
            layer(shared).view(-1, self.heads, self._head_width)
            for layer in (block.query, block.key, block.value)
        )
        attended, weights = attention(
            query, key, value, self._attention_rate * self._model.training, with_weights
        )
        attended = attended.reshape(-1, self.heads * self._head_width)
        if only is not None:
            attended, states = attended[only], states[only]
        states = block.attended_norm(self._add(states, block.attended(attended), self._attended_rate))
        change = block.narrow(block.activation(block.widen(states)))
        return block.output_norm(self._add(states, change, self._rate)), weights

    def _add(self, states: Tensor, change: Tensor, rate: float) -> Tensor:
        if not self._model.training or not rate:
            return states + change
        return torch.addcmul(states, change, dropout_mask(tuple(change.shape), rate, change))


class UsedRows(nn.Module):
    """This replaces an embedding table during training, and holds only the rows that the data uses.

    The other rows would get no gradient, yet in a small encoder they are most of the optimiser's work.
    """

    rows: Tensor
    row_of_id: Tensor

    def __init__(self, table: nn.Embedding, rows: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(table.weight.detach()[rows], requires_grad=table.weight.requires_grad)
        # An unused id points past the end, so that looking it up fails.
        row_of_id = torch.full((table.num_embeddings,), len(rows), device=rows.device)
        row_of_id[rows] = torch.arange(len(rows), device=rows.device)
        self.register_buffer("rows", rows, persistent=False)
        self.register_buffer("row_of_id", row_of_id, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(self.row_of_id[ids], self.weight)

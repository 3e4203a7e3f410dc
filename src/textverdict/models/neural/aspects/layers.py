"""Several aspect networks share these layers. Padding affects none of them."""

from collections.abc import Iterable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from textverdict.models.neural.encoder.dropout import Dropout

_SEQUENCES_PER_GROUP = 20
_LSTM_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class Recurrent(nn.Module):
    """This LSTM stops at the end of each sequence."""

    def __init__(self, inputs: int, units: int, *, bidirectional: bool, layers: int = 1) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, batch_first=True, bidirectional=bidirectional)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map (batch, n, inputs) to (batch, n, directions * units), with zeros past each length."""
        # In bfloat16 a recurrence gathers rounding error step by step, and is too small to gain speed.
        with torch.autocast(states.device.type, enabled=False):
            return (self._in_groups if states.is_cpu else self._packed)(states.float(), lengths)

    def _packed(self, states: Tensor, lengths: Tensor) -> Tensor:
        packed = pack_padded_sequence(states, lengths.cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=states.shape[1])[0]

    def _in_groups(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Run groups of similar length, because a CPU has a fused kernel only for padded sequences."""
        outputs = states.new_zeros(*states.shape[:2], self.lstm.hidden_size * (1 + self.lstm.bidirectional))
        for group in lengths.argsort(stable=True).tensor_split(-(-len(lengths) // _SEQUENCES_PER_GROUP)):
            longest = int(lengths[group].max())
            outputs[group, :longest] = self._padded(states[group, :longest], lengths[group])
        return outputs

    def _padded(self, states: Tensor, lengths: Tensor) -> Tensor:
        is_word, positions = length_mask(lengths), torch.arange(states.shape[1])
        # Each sequence is reversed within its own length, so that in both directions its padding comes last.
        backwards = (
            torch.arange(len(states))[:, None],
            torch.where(is_word, lengths[:, None] - 1 - positions, positions),
        )
        for layer in range(self.lstm.num_layers):
            directions = [self._one_direction(states, f"l{layer}")]
            if self.lstm.bidirectional:
                directions.append(self._one_direction(states[backwards], f"l{layer}_reverse")[backwards])
            states = torch.cat(directions, 2)
        return states * is_word[:, :, None]

    def _one_direction(self, states: Tensor, suffix: str) -> Tensor:
        weights = [getattr(self.lstm, f"{name}_{suffix}") for name in _LSTM_WEIGHTS]
        start = states.new_zeros(1, len(states), self.lstm.hidden_size)
        return torch.lstm(
            states,
            [start, start],
            weights,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=self.training,
            bidirectional=False,
            batch_first=True,
        )[0]


class ProjectedAttention(nn.Module):
    """This is ABSA-PyTorch's Att(keys, queries), in which the projected keys are also the values.

    A score is additive, tanh(v . [k; q]), or bilinear, q B k. The heads share v or B.
    """

    def __init__(
        self,
        width: int,
        score: Literal["additive", "bilinear"],
        *,
        heads: int = 1,
        outputs: int | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        head_width = max(width // heads, 1)
        self._heads, self._additive = heads, score == "additive"
        self.key, self.query = nn.Linear(width, heads * head_width), nn.Linear(width, heads * head_width)
        self.score = nn.Parameter(torch.zeros((2 * head_width,) if self._additive else (head_width,) * 2))
        self.output = nn.Linear(heads * head_width, outputs or width)
        self.dropout = Dropout(dropout)

    def forward(self, keys: Tensor, is_key: Tensor, queries: Tensor) -> Tensor:
        """Map (batch, n, width) keys and (batch, m, width) queries to (batch, m, outputs)."""
        # Both become (batch, heads, n or m, head width).
        keys = self.key(keys).unflatten(2, (self._heads, -1)).transpose(1, 2)
        queries = self.query(queries).unflatten(2, (self._heads, -1)).transpose(1, 2)
        if self._additive:
            # v . [k; q] is a key's term plus a query's, so no pair need be concatenated.
            for_keys, for_queries = self.score.chunk(2)
            scores = torch.tanh((keys @ for_keys)[:, :, None, :] + (queries @ for_queries)[:, :, :, None])
        else:
            scores = queries @ self.score @ keys.mT
        attended = masked_softmax(scores, is_key[:, None, None, :]) @ keys
        outputs: Tensor = self.dropout(self.output(attended.transpose(1, 2).flatten(2)))
        return outputs


class GraphConvolution(nn.Module):
    """This computes Conv(X)(i) = relu(sum over j of A(i, j) X(j) W / (degree(i) + 1) + b).

    With `divide_bias`, b is divided too, as in CDT.
    """

    def __init__(self, inputs: int, outputs: int, *, divide_bias: bool = False) -> None:
        super().__init__()
        self.transform = nn.Linear(inputs, outputs)
        self._divide_bias = divide_bias

    def forward(self, states: Tensor, graph: Tensor) -> Tensor:
        """Map (batch, n, inputs) states and a (batch, n, n) graph to (batch, n, outputs)."""
        neighbours, divisor = graph @ states, graph.sum(2, keepdim=True) + 1
        if self._divide_bias:
            return torch.relu(self.transform(neighbours) / divisor)
        return torch.relu(self.transform(neighbours / divisor))


class Highway(nn.Module):
    """A highway layer computes g relu(Lin x) + (1 - g) x, with the gate g = sigmoid(Lin x)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        gate = torch.sigmoid(self.gate(states))
        return gate * torch.relu(self.transform(states)) + (1 - gate) * states


class NamedEmbedding(nn.Embedding):
    """This learns a vector for each name, such as a part of speech. Unknown names share row 0."""

    def __init__(self, names: Sequence[str], width: int) -> None:
        super().__init__(len(names) + 1, width)
        self._rows = {name: row for row, name in enumerate(names, 1)}

    def rows(self, names: Iterable[str]) -> list[int]:
        return [self._rows.get(name, 0) for name in names]


def length_mask(lengths: Tensor) -> Tensor:
    """Return a (batch, longest) mask that is true up to each length."""
    return torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]


def last_states(states: Tensor, lengths: Tensor) -> Tensor:
    """Take each sequence's last state, mapping (batch, n, width) to (batch, width)."""
    return states[torch.arange(len(states), device=states.device), lengths - 1]


def masked_softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    """Take a softmax where `mask` is true. It must broadcast, and leave something along `dim`."""
    return scores.masked_fill(~mask, -torch.inf).softmax(dim)


def weighted_sum(states: Tensor, weights: Tensor) -> Tensor:
    """Sum (batch, n, width) states under (batch, n) weights, or a mask, to give (batch, width)."""
    return (states * weights[:, :, None]).sum(1)


def dot_attention(states: Tensor, mask: Tensor, query: Tensor) -> Tensor:
    """Average `states` under softmax(query . state). `query` and the result are (batch, width)."""
    return weighted_sum(states, masked_softmax((states * query[:, None]).sum(2), mask))


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average (batch, n, width) states where the (batch, n) mask is true, to give (batch, width)."""
    return weighted_sum(states, mask) / mask.sum(1, keepdim=True).clamp(min=1)


def initialise(*modules: nn.Module) -> None:
    """Initialise as the papers do: matrices are Xavier-uniform, and k-vectors uniform within 1/sqrt(k)."""
    for weights in (weights for module in modules for weights in module.parameters()):
        if weights.ndim > 1:
            nn.init.xavier_uniform_(weights)
        else:
            nn.init.uniform_(weights, -(len(weights) ** -0.5), len(weights) ** -0.5)

"""Layers that several aspect networks use. Padding takes no part in any of them."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Recurrent(nn.Module):
    """An LSTM that stops at each sequence's own end."""

    def __init__(self, inputs: int, units: int, *, both_ways: bool, layers: int = 1) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, batch_first=True, bidirectional=both_ways)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """(batch, n, inputs) to (batch, n, units per direction), zero past each length."""
        packed = pack_padded_sequence(states.float(), lengths.cpu(), batch_first=True, enforce_sorted=False)
        # In bfloat16 a recurrence gathers rounding error step by step, and is too small to gain speed.
        with torch.autocast(states.device.type, enabled=False):
            return pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=states.shape[1])[
                0
            ]


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """(batch, n, width) and (batch, n), to (batch, width)."""
    return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def initialise(*modules: nn.Module) -> None:
    """The papers' standard start: Xavier-uniform matrices, and k-vectors uniform within 1/sqrt(k)."""
    for weights in (weights for module in modules for weights in module.parameters()):
        if weights.ndim > 1:
            nn.init.xavier_uniform_(weights)
        else:
            nn.init.uniform_(weights, -(len(weights) ** -0.5), len(weights) ** -0.5)

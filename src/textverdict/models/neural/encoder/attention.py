"""Self-attention is the only step of a packed batch that sees the borders between texts.

Queries, keys, values and results have the shape (tokens, heads, head width). With `with_weights`, the
attention weights are returned too, after dropout and averaged over heads, in the shape (texts, longest,
longest).
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from textverdict.models.neural.encoder.dropout import dropout, dropout_mask


class Attention(Protocol):
    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, rate: float, with_weights: bool
    ) -> tuple[Tensor, Tensor | None]: ...


class PerTextAttention:
    """On a CPU padding costs more than calls do, so only adjacent texts of one length share a call."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self._runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        self._longest = max(lengths)

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, rate: float, with_weights: bool
    ) -> tuple[Tensor, Tensor | None]:
        heads, width = query.shape[1:]
        sizes = [count * length for count, length in self._runs]
        squares = [count * heads * length * length for count, length in self._runs]
        masks = torch.split(dropout_mask((sum(squares),), rate, query), squares) if rate else None
        parts = zip(*(torch.split(x, sizes) for x in (query * width**-0.5, key, value)), strict=True)
        results, means = [], []
        for index, ((count, length), part) in enumerate(zip(self._runs, parts, strict=True)):
            q, k, v = (x.view(count, length, heads, width).transpose(1, 2).flatten(0, 1) for x in part)
            weights = torch.bmm(q, k.transpose(1, 2)).softmax(-1)  # (texts x heads, length, length)
            if masks:
                weights = weights * masks[index].view_as(weights)
            results.append(
                torch.bmm(weights, v).view(count, heads, length, width).transpose(1, 2).flatten(0, 1)
            )
            if with_weights:
                spare = self._longest - length
                mean = weights.detach().view(count, heads, length, length).float().mean(1)
                means.append(functional.pad(mean, (0, spare, 0, spare)))
        return torch.cat(results), torch.cat(means) if with_weights else None


class FusedAttention:
    """On a GPU one fused call is fastest, so the batch is padded for this step alone."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        sizes = torch.tensor(lengths)
        offsets = torch.arange(max(lengths))
        real = offsets < sizes[:, None]  # (texts, longest)
        self._sources = ((sizes.cumsum(0) - sizes)[:, None] + offsets * real).to(device)
        self._kept = real.flatten().nonzero().flatten().to(device)
        self._real = real.to(device)

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, rate: float, with_weights: bool
    ) -> tuple[Tensor, Tensor | None]:
        # Each has the shape (texts, heads, longest, width).
        q, k, v = (x[self._sources].transpose(1, 2) for x in (query, key, value))
        visible = self._real[:, None, None, :]
        mean = None
        if with_weights:  # Fused kernels return no weights.
            scores = (q @ k.transpose(2, 3) * q.shape[3] ** -0.5).masked_fill(~visible, -torch.inf)
            weights = dropout(scores.softmax(-1), rate, True)
            result, mean = weights @ v, weights.detach().float().mean(1) * self._real[:, :, None]
        else:
            result = functional.scaled_dot_product_attention(q, k, v, visible, dropout_p=rate)
        return result.transpose(1, 2).flatten(0, 1)[self._kept], mean

"""Self-attention is the only step of a packed batch that sees the borders between texts.

Queries, keys, values and results have the shape (tokens, heads, head width). With `with_weights`, the
attention weights are returned too, after dropout and averaged over heads, in the shape (texts, longest,
longest).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textverdict.models.neural.encoder.dropout import dropout, dropout_mask


class Attention(Protocol):
    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, rate: float, with_weights: bool
    ) -> tuple[Tensor, Tensor | None]: ...


class GroupedAttention:
    """On a CPU both padding and calls cost, so texts of about one length share a call."""

    def __init__(self, lengths: Sequence[int], heads: int, step: int) -> None:
        """Each text is padded to a multiple of `step`. A row below is one head of one token."""
        sizes = np.array(lengths)
        starts, padded = sizes.cumsum() - sizes, -(-sizes // step) * step
        self._heads, self._shape = heads, (len(sizes), sizes.max(), sizes.max())
        self._groups: list[_Group] = []
        sources, is_real = [], []
        for length in np.unique(padded):
            texts, offsets = np.flatnonzero(padded == length), np.arange(length)
            real = (offsets < sizes[texts, None])[:, None].repeat(heads, axis=1)  # (texts, heads, length)
            sources.append((starts[texts, None, None] + offsets * real) * heads + np.arange(heads)[:, None])
            is_real.append(real)
            self._groups.append(_Group(torch.tensor(texts), torch.tensor(real.reshape(-1, 1, length))))
        every, real = np.concatenate(sources, axis=None), np.concatenate(is_real, axis=None)
        places = np.empty(sizes.sum() * heads, dtype=np.int64)
        places[every[real]] = np.flatnonzero(real)
        self._sources, self._places = torch.tensor(every), torch.tensor(places)

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, rate: float, with_weights: bool
    ) -> tuple[Tensor, Tensor | None]:
        width, rows = query.shape[2], [group.real.numel() for group in self._groups]
        squares = [group.real.numel() * group.real.shape[2] for group in self._groups]
        masks = torch.split(dropout_mask((sum(squares),), rate, query), squares) if rate else None
        padded = (
            _Padded.apply(x.reshape(-1, width), self._sources, self._places).split(rows)  # type: ignore[no-untyped-call]
            for x in (query, key, value)
        )
        results, means = [], torch.zeros(self._shape) if with_weights else None
        for index, (group, *part) in enumerate(zip(self._groups, *padded, strict=True)):
            q, k, v = (x.view(len(group.real), -1, width) for x in part)
            hidden = torch.where(group.real, 0.0, -torch.inf).to(q.dtype)
            weights = torch.baddbmm(hidden, q, k.transpose(1, 2), alpha=width**-0.5).softmax(-1)
            if masks:
                weights = weights * masks[index].view_as(weights)  # (texts x heads, length, length)
            results.append(torch.bmm(weights, v).view(-1, width))
            if means is not None:
                mean = (weights.detach() * group.real.mT).unflatten(0, (-1, self._heads)).float().mean(1)
                kept = min(mean.shape[1], means.shape[1])
                means[group.texts, :kept, :kept] = mean[:, :kept, :kept]
        return _Unpadded.apply(torch.cat(results), self._places).view_as(query), means  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class _Group:
    texts: Tensor
    real: Tensor  # (texts x heads, 1, length)


class _Padded(torch.autograd.Function):
    """Padding gets no gradient, so the way back is another look-up, and not torch's slower sum by index."""

    @staticmethod
    def forward(context: Any, rows: Tensor, sources: Tensor, places: Tensor) -> Tensor:
        context.places = places
        return rows.index_select(0, sources)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.places), None, None


class _Unpadded(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, places: Tensor) -> Tensor:
        context.places, context.shape = places, rows.shape
        return rows.index_select(0, places)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.new_zeros(context.shape).index_copy_(0, context.places, gradient), None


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

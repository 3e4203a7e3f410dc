"""Adversarial training learns each batch again, with its tokens' vectors moved the way that hurts most.

This is the fast gradient method of Miyato et al. (2017), on the embedding table. It doubles a step's cost.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from textverdict.models.contract import Context, Problem
from textverdict.models.neural.encoder.defaults import has_time_for

# This is the length of the whole move, as a share of the mean length of a token's vector.
_USUAL_PUSH = 0.4


def push_if_time_allows(
    encoder: str, problem: Problem, context: Context, epochs: float, limit: int, *, for_tagging: bool = False
) -> float | None:
    """Choose adversarial training where a default encoder would leave half of the time limit unused."""
    has_time = context.time_limit.limited and has_time_for(
        encoder, problem, context, 2 * epochs, limit, for_tagging=for_tagging
    )
    return _USUAL_PUSH if has_time else None


@contextmanager
def pushed_uphill(table: Tensor, push: float) -> Iterator[None]:
    """Move `table`, of the shape (tokens, width), along its gradient for the length of the block."""
    assert table.grad is not None
    kept = table.data
    direction = table.grad / table.grad.norm().clamp(min=torch.finfo(kept.dtype).tiny)
    table.data = kept + push * kept.norm(dim=1).mean() * direction
    try:
        yield
    finally:
        table.data = kept

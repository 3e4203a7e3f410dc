"""This dropout draws its masks faster than torch does on a CPU."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor, nn

_OWN_BITS: ContextVar[np.random.SFC64 | None] = ContextVar("bits", default=None)


def draw_seed() -> int:
    return int(torch.randint(2**62, ()))


@contextmanager
def masks_from(seed: int) -> Iterator[None]:
    """Give this thread's masks a generator of their own, so that the order of threads decides nothing."""
    token = _OWN_BITS.set(np.random.SFC64(seed))
    try:
        yield
    finally:
        _OWN_BITS.reset(token)


def dropout_mask(shape: tuple[int, ...], rate: float, like: Tensor) -> Tensor:
    """Return a mask of zeros, and of ones that are scaled to keep the mean.

    On a CPU torch draws one number per entry, on one core. Here each 64 random bits serve four entries.
    The seed comes from torch's generator, so torch's random state still decides the result.
    """
    if like.device.type != "cpu":
        return nn.functional.dropout(like.new_ones(shape), rate)
    size = math.prod(shape)
    bits = (_OWN_BITS.get() or np.random.SFC64(draw_seed())).random_raw((size + 3) // 4)
    kept = bits.view(np.uint16)[:size] >= round(rate * 2**16)
    return torch.from_numpy(kept.view(np.uint8)).view(shape).to(like.dtype).mul_(1 / (1 - rate))


def dropout(states: Tensor, rate: float, training: bool) -> Tensor:
    if not training or not rate:
        return states
    if states.device.type != "cpu":
        return nn.functional.dropout(states, rate)
    return states * dropout_mask(tuple(states.shape), rate, states)


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, states: Tensor) -> Tensor:
        return dropout(states, self.rate, self.training)

"""With few labels the encoder decides the score, so `few-shot` takes the largest that the time allows."""

from contextlib import suppress
from functools import cache
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from textverdict.errors import UnavailableError
from textverdict.models.contract import Context, Problem
from textverdict.models.default_encoders import MINILM, MPNET, frozen_encoder, guess_tokens
from textverdict.runtime.hub import EncoderFiles, fetch_encoder

# Past these, more unlabelled texts add little, and finding neighbours takes the square of their number.
MOST_ROWS, MOST_TOKENS = 20_000, 500_000
# The larger encoder is worth its time only with about this many unlabelled texts for each label.
_ROWS_FOR_EACH_LABEL, _FEWEST_ROWS = 20, 1000
_MPNET_WEIGHTS, _SECONDS_TO_EXPORT = 85e6, 30.0
_SHARE_OF_TIME = 0.7
_LONGEST_FOR_MPNET = 64


def rows_worth_embedding(problem: Problem, limit: int) -> int:
    if not problem.unlabelled:
        return 0
    return min(len(problem.unlabelled), MOST_ROWS, int(MOST_TOKENS / guess_tokens(problem, limit)))


def choose_encoder(named: str | None, problem: Problem, context: Context, limit: int) -> EncoderFiles:
    name = named or frozen_encoder(problem)
    if not named and name == MINILM and _mpnet_fits(problem, context, limit):
        with suppress(UnavailableError):
            return fetch_encoder(MPNET)
    return fetch_encoder(name)


def _mpnet_fits(problem: Problem, context: Context, limit: int) -> bool:
    tokens = guess_tokens(problem, limit)
    if not context.time_limit.limited:
        return tokens <= _LONGEST_FOR_MPNET
    seconds = 2 * _MPNET_WEIGHTS * tokens / (_operations_a_second() * context.hardware.threads)
    pool = min(len(problem.unlabelled), max(_FEWEST_ROWS, _ROWS_FOR_EACH_LABEL * len(problem.labels)))
    # Out of fold, the rows that test now will train later.
    texts = max(len(problem.labelled), len(problem.train) + len(problem.validation)) + pool
    spare = _SHARE_OF_TIME * context.time_limit.seconds_left(seconds) - _SECONDS_TO_EXPORT
    return tokens <= _LONGEST_FOR_MPNET and texts * seconds <= spare


@cache
def _operations_a_second() -> float:
    """Time a float32 product on one core. On one text at a time, int8 runs at about that rate."""
    matrix, timings = np.ones((384, 384), dtype=np.float32), []
    with threadpool_limits(1):
        for _ in range(9):
            started = perf_counter()
            matrix @ matrix
            timings.append(perf_counter() - started)
    return 2 * 384**3 / min(timings)

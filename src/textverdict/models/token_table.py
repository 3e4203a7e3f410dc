"""This fits a table with a row of logits for each token, by Adagrad, from labels or probabilities.

A word's row is its pretrained vector times a head that all words share, plus a part of its own. So what one
word teaches carries over to the words that mean the same, even to those that no training text has.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Floats, Integers
from textverdict.evaluation.calibration import sigmoid, softmax
from textverdict.runtime.scorers import LinearHead

_LARGEST_BATCH, _FEWEST_STEPS_AN_EPOCH = 64, 32
# Adagrad's sums start from this, so that a token's first gradient does not take a full step.
_FIRST_SUM = 0.1
_BIAS_RATE = 0.5


@dataclass(frozen=True)
class WordVectors:
    columns: Integers  # (words,): each word's column among the features
    vectors: Floats  # (words, width)


class TokenTable:
    def __init__(self, rows: csr_array, words: WordVectors, *, multilabel: bool) -> None:
        """`rows` are the training texts' token weights, with the shape (texts, tokens)."""
        self._rows, self._words, self._link = rows, words, sigmoid if multilabel else softmax
        pooled = rows[:, words.columns] @ words.vectors
        self._centre = pooled.mean(axis=0)
        pooled -= self._centre
        self._spread = float(np.sqrt(np.einsum("tw,tw->", pooled, pooled) / len(pooled))) or 1.0
        self._pooled = pooled / self._spread

    def epochs(self, targets: Floats, weights: Floats, shared_rate: float, seed: int) -> Iterator[LinearHead]:
        """Yield the table after each epoch, with the head multiplied into it."""
        texts, labels = targets.shape
        own, own_sums = (
            np.zeros((self._rows.shape[1], labels), np.float32),
            np.full(self._rows.shape[1], _FIRST_SUM),
        )
        head, head_sum = np.zeros((self._pooled.shape[1], labels), np.float32), _FIRST_SUM
        bias, random = np.zeros(labels, np.float32), np.random.default_rng(seed)
        starts = range(0, texts, size := min(_LARGEST_BATCH, -(-texts // _FEWEST_STEPS_AN_EPOCH)))
        while True:
            order = random.permutation(texts)
            # Every step moves the head and the bias, so their means over the epoch are far steadier.
            mean_head, mean_bias = np.zeros_like(head), np.zeros_like(bias)
            for start in starts:
                batch = order[start : start + size]
                tokens, rows = _compact(self._rows[batch])
                pooled = self._pooled[batch]
                chances = self._link(rows @ own[tokens] + pooled @ head + bias)
                errors = ((chances - targets[batch]) * weights[batch, None]).astype(np.float32)
                gradient = rows.T @ errors
                own_sums[tokens] += np.square(gradient).sum(axis=1)
                own[tokens] -= gradient / np.sqrt(own_sums[tokens])[:, None]
                gradient = pooled.T @ errors
                head_sum += float(np.square(gradient).sum()) / len(head)
                head -= shared_rate * gradient / head_sum**0.5
                bias -= _BIAS_RATE * errors.mean(axis=0)
                mean_head += head / len(starts)
                mean_bias += bias / len(starts)
            table, scaled = own.copy(), mean_head / self._spread
            table[self._words.columns] += self._words.vectors @ scaled
            yield LinearHead(table, mean_bias - self._centre @ scaled)


def _compact(rows: csr_array) -> tuple[Integers, csr_array]:
    """Return the tokens that a batch has, and its rows with only their columns."""
    tokens, columns = np.unique(rows.indices, return_inverse=True)
    return tokens, csr_array((rows.data, columns, rows.indptr), shape=(rows.shape[0], len(tokens)))

"""The rows most worth labelling are those that the model is unsure of, and that are unlike each other."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from textverdict.arrays import Floats, Integers

_CANDIDATES_PER_ROW, _MOST_CANDIDATES = 10, 5000


def doubt(probabilities: Floats, *, multilabel: bool = False) -> Floats:
    """Say from 0 to 1 how near each row is to getting another answer."""
    if multilabel or probabilities.shape[1] < 2:
        return np.asarray(1 - np.abs(2 * probabilities - 1).min(axis=1))
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return np.asarray(1 - (first - second))


def choose_rows(probabilities: Floats, vectors: Any, count: int, *, multilabel: bool = False) -> Integers:
    """Choose up to `count` rows, the most useful first. `vectors` is (rows, width), dense or sparse.

    Of the most doubtful rows, each pick is the one that stands for the most doubt that earlier picks do not.
    So near copies are asked about once, and a text that is like no other waits.

    >>> vectors = np.array([[1.0, 0.0], [1.0, 0.01], [0.0, 1.0], [-1.0, -1.0]])
    >>> chances = np.array([[0.5, 0.5], [0.52, 0.48], [0.6, 0.4], [0.99, 0.01]])
    >>> sorted(choose_rows(chances, vectors, 2).tolist())
    [0, 2]
    """
    doubts = doubt(probabilities, multilabel=multilabel)
    most = max(count, min(_CANDIDATES_PER_ROW * count, _MOST_CANDIDATES))
    candidates = np.argsort(-doubts, kind="stable")[:most]
    if len(candidates) <= count:
        return candidates
    # (picks, candidates): how much of each candidate's doubt a pick would settle.
    settles = (np.maximum(_cosines(vectors[candidates]), 0) ** 4 * doubts[candidates]).astype(np.float32)
    gains, settled = settles.sum(axis=1), np.zeros(len(candidates), dtype=np.float32)
    picks = []
    for _ in range(count):
        picks.append(pick := int(gains.argmax()))
        changed = np.flatnonzero(settles[pick] > settled)
        before, settled[changed] = settled[changed], settles[pick, changed]
        gains -= (np.clip(settles[:, changed], before, settled[changed]) - before).sum(axis=1)
        gains[pick] = -np.inf
    return candidates[picks]


def _cosines(vectors: Any) -> Floats:
    """Measure angles about the vectors' mean, as some encoders put all texts in a narrow cone."""
    gram = vectors @ vectors.T
    gram = gram.toarray() if issparse(gram) else gram
    means = gram.mean(axis=0)
    gram = gram - means[:, None] - means + means.mean()
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-12))
    return np.asarray(np.minimum(gram / lengths[:, None] / lengths, 1))

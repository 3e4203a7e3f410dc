"""The rows most worth labelling are those that the model is unsure of, and that are unlike each other."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from textverdict.arrays import Floats, Integers

_CANDIDATES_PER_ROW, _MOST_CANDIDATES = 50, 5000
# A label tells about this many of the nearest rows, each by this power of its cosine.
_NEIGHBOURS, _POWER = 30, 2


def doubt(probabilities: Floats, *, multilabel: bool = False) -> Floats:
    """Say from 0 to 1 how near each row is to getting another answer."""
    if multilabel or probabilities.shape[1] < 2:
        return np.asarray(1 - np.abs(2 * probabilities - 1).min(axis=1))
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return np.asarray(1 - (first - second))


def choose_rows(
    probabilities: Floats, vectors: Any, count: int, *, multilabel: bool = False, labelled: Any = None
) -> Integers:
    """Choose up to `count` rows, the most useful first. `vectors` is (rows, width), dense or sparse.

    A label settles some of the doubt about its neighbours. Each pick is the row that settles the most doubt
    that the earlier picks, and the rows with the vectors `labelled`, have left. So near copies are asked
    about once, and a text that is like no other waits.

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
    size, centre, rows = len(candidates), np.asarray(vectors.mean(axis=0)).ravel(), vectors[candidates]
    likeness, reach = _likeness(rows, rows, centre), min(_NEIGHBOURS + 1, size)
    near = np.argpartition(likeness, -reach, axis=1)[:, -reach:]
    # (rows, picks): how far a pick would settle a row.
    settles = csr_array(
        (np.take_along_axis(likeness, near, axis=1).ravel(), near.ravel(), np.arange(size + 1) * reach),
        shape=(size, size),
    ).tocoo()
    settled = np.zeros(size)
    if labelled is not None and labelled.shape[0]:
        settled = _likeness(rows, labelled[:_MOST_CANDIDATES], centre).max(axis=1)
    picks: list[int] = []
    for _ in range(count):
        gains = np.maximum(settles.data - settled[settles.row], 0) * doubts[candidates][settles.row]
        totals = np.bincount(settles.col, gains, size)
        totals[picks] = -1
        picks.append(int(totals.argmax()))
        own = settles.col == picks[-1]
        settled[settles.row[own]] = np.maximum(settled[settles.row[own]], settles.data[own])
    return candidates[picks]


def _likeness(rows: Any, others: Any, centre: Floats) -> Floats:
    """Measure angles about the `centre`, as some encoders put all texts in a narrow cone."""

    def lengths(vectors: Any) -> Floats:
        squares = (vectors.multiply(vectors) if issparse(vectors) else vectors**2).sum(axis=1)
        squares = np.ravel(squares) - 2 * (vectors @ centre) + centre @ centre
        return np.asarray(np.sqrt(np.maximum(squares, 1e-12)))

    products = rows @ others.T
    products = products.toarray() if issparse(products) else products
    products = products - (rows @ centre - centre @ centre)[:, None] - others @ centre
    return np.asarray(np.clip(products / lengths(rows)[:, None] / lengths(others), 0, 1) ** _POWER)

"""These few-shot heads are for sets of labels. Each label is scored on its own, by ridge regression."""

import numpy as np

from textverdict.arrays import Floats
from textverdict.models.few_shot.heads import IMPOSSIBLE, Examples, guessed_labels
from textverdict.models.few_shot.pool import Pool
from textverdict.runtime.scorers import LinearHead

# Together, the pool's guesses count as this many labelled rows for each label.
GUESSES_PER_LABEL = 5.0
_SPREAD_OF_LOGITS = 2.0


def plain_set_head(examples: Examples, pool: Pool) -> LinearHead:
    vectors, targets = examples.known
    return _with_threshold(_ridge(vectors, targets, examples.set_penalty, pool), examples, pool)


def spreading_set_head(examples: Examples, pool: Pool) -> LinearHead:
    """Also learn from the likeliest label of each row of the pool."""
    vectors, targets = examples.known
    guesses = guessed_labels(plain_set_head(examples, pool), examples, pool, pool.graph(examples.vectors))
    head = _ridge(vectors, targets, examples.set_penalty, pool, guesses.toarray())
    return _with_threshold(head, examples, pool)


def _ridge(
    vectors: Floats, targets: Floats, strength: float, pool: Pool, guesses: Floats | None = None
) -> LinearHead:
    count, products, sums = float(len(vectors)), vectors.T @ vectors, vectors.T @ targets
    total, shares = vectors.sum(axis=0), targets.sum(axis=0)
    if guesses is not None:
        weight = GUESSES_PER_LABEL * targets.shape[1] / len(pool)
        count, products = count + weight * len(pool), products + weight * pool.products
        sums = sums + weight * pool.vectors.T @ guesses
        total, shares = total + weight * pool.vectors.sum(axis=0), shares + weight * guesses.sum(axis=0)
    products, sums = products - np.outer(total, total) / count, sums - np.outer(total, shares) / count
    penalty = strength * np.trace(products) / count + 1e-6
    weights = np.linalg.solve(products + penalty * np.eye(len(products)), sums)
    return LinearHead(weights.astype(np.float32), (shares - total @ weights) / count)


def _with_threshold(head: LinearHead, examples: Examples, pool: Pool) -> LinearHead:
    """Put each label's logits on one scale, and shift them so that it is given about as often as it occurs.

    One imagined row for each label keeps rare ones in play. With no rows at all, a text gets about one label.
    """
    vectors = pool.vectors if len(pool) > len(examples.vectors) else examples.known[0]
    scores = vectors @ head.weights
    shares = (examples.targets.sum(axis=0) + 1) / (len(examples.targets) + max(len(head.bias), 2))
    cuts = np.array([np.quantile(column, 1 - share) for column, share in zip(scores.T, shares, strict=True)])
    scales = _SPREAD_OF_LOGITS / np.maximum(scores.std(axis=0), 1e-6)
    # A label with neither a row nor a name is never given.
    bias = np.where(examples.known[1].any(axis=0), -cuts * scales, IMPOSSIBLE)
    return LinearHead((head.weights * scales).astype(np.float32), bias.astype(np.float32))

"""These few-shot heads are for sets of labels. Each label is scored on its own, by ridge regression."""

import numpy as np

from textverdict.arrays import Floats
from textverdict.models.few_shot.heads import Examples, guessed_labels
from textverdict.models.few_shot.pool import Pool
from textverdict.runtime.scorers import LinearHead

PENALTY = 1.0
# Together, the pool's guesses count as this many labelled rows for each label.
GUESSES_PER_LABEL = 5.0
_SHARPNESS = 10.0


def plain_set_head(examples: Examples, pool: Pool) -> LinearHead:
    vectors, targets = examples.known
    return _with_threshold(_ridge(vectors, targets, pool), examples, pool)


def spreading_set_head(examples: Examples, pool: Pool) -> LinearHead:
    """Also learn from the likeliest label of each row of the pool."""
    vectors, targets = examples.known
    guesses = guessed_labels(plain_set_head(examples, pool), examples, pool, pool.graph(examples.vectors))
    head = _ridge(vectors, targets, pool, guesses.toarray())
    return _with_threshold(head, examples, pool)


def _ridge(vectors: Floats, targets: Floats, pool: Pool, guesses: Floats | None = None) -> LinearHead:
    count, products, sums = float(len(vectors)), vectors.T @ vectors, vectors.T @ targets
    total, shares = vectors.sum(axis=0), targets.sum(axis=0)
    if guesses is not None:
        weight = GUESSES_PER_LABEL * targets.shape[1] / len(pool)
        count, products = count + weight * len(pool), products + weight * pool.products
        sums = sums + weight * pool.vectors.T @ guesses
        total, shares = total + weight * pool.vectors.sum(axis=0), shares + weight * guesses.sum(axis=0)
    products, sums = products - np.outer(total, total) / count, sums - np.outer(total, shares) / count
    penalty = PENALTY * np.trace(products) / count + 1e-6
    weights = _SHARPNESS * np.linalg.solve(products + penalty * np.eye(len(products)), sums)
    return LinearHead(weights.astype(np.float32), (_SHARPNESS * shares - total @ weights) / count)


def _with_threshold(head: LinearHead, examples: Examples, pool: Pool) -> LinearHead:
    """Shift the logits so that texts get as many labels as the labelled rows have, or else about one."""
    per_text = (examples.targets.sum() + 1) / (len(examples.targets) + 1)
    vectors = pool.vectors if len(pool) > len(examples.vectors) else examples.known[0]
    share = min(per_text / len(head.bias), 0.9)
    cut = np.quantile(vectors @ head.weights + head.bias, 1 - share)
    return LinearHead(head.weights, (head.bias - cut).astype(np.float32))

"""A few-shot head learns from labelled vectors, the vectors of the labels' names, and an unlabelled pool.

A first head guesses the pool's labels. The guesses and the known labels spread over a graph of neighbours,
as in Zhou et al., "Learning with Local and Global Consistency" (2004), and the next head learns from the
result. Heads are linear discriminants with one shrunken covariance, which need no search and few examples.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Flags, Floats
from textverdict.evaluation.calibration import softmax
from textverdict.models.few_shot.pool import Pool, unit
from textverdict.runtime.scorers import LinearHead

ROUNDS = 2
# In each step of spreading, a row takes this share from its neighbours and the rest from its start.
REACH, STEPS = 0.8, 10
# A guess starts with this weight, where a known label has 1.
GUESS_WEIGHT = 0.1
# Each labelled row and name counts as this many guessed rows in the next head.
KNOWN_WEIGHT = 3.0
# 1 would force the guesses into the expected mix of labels, and 0 would let one label swallow another.
BALANCE = 0.7
# This many times the mean variance is added in every direction.
SHRINKAGE, SHRINKAGE_WITH_POOL = 2.0, 0.3
# Logits are scaled so that the best label leads the second by this much on average.
MARGIN = 4.0
_IMPOSSIBLE = -30.0


@dataclass(frozen=True)
class Examples:
    """All vectors are centred on the pool's centre."""

    vectors: Floats  # (rows, width)
    targets: Flags  # (rows, labels)
    names: Floats  # (labels, width), with zeros for a label whose name is not used

    def without_labels(self, rows: Flags) -> "Examples":
        return replace(self, vectors=self.vectors[~rows], targets=self.targets[~rows])

    @cached_property
    def known(self) -> tuple[Floats, Floats]:
        """Return the rows and then the names, and their targets. A name is one more example of its label."""
        named = self.names.any(axis=1)
        targets = np.vstack([self.targets, np.eye(len(named))[named]]).astype(np.float32)
        return np.vstack([self.vectors, self.names[named]]), targets


def plain_head(examples: Examples, pool: Pool) -> LinearHead:
    """Fit the labelled rows and the names. The pool only sets the scale."""
    vectors, targets = examples.known
    head = _discriminant(targets.T @ vectors, targets.sum(axis=0), vectors.T @ vectors, SHRINKAGE)
    return _scaled(head, pool.vectors if len(pool) else vectors)


def spreading_head(examples: Examples, pool: Pool) -> LinearHead:
    vectors, targets = examples.known
    graph, head = pool.graph(examples.vectors), plain_head(examples, pool)
    for _ in range(ROUNDS):
        guesses = guessed_labels(head, examples, pool, graph)
        head = _discriminant(
            guesses.T @ pool.vectors + KNOWN_WEIGHT * targets.T @ vectors,
            guesses.sum(axis=0) + KNOWN_WEIGHT * targets.sum(axis=0),
            pool.products + KNOWN_WEIGHT * vectors.T @ vectors,
            SHRINKAGE_WITH_POOL,
        )
        head = _scaled(head, pool.vectors)
    return head


def guessed_labels(head: LinearHead, examples: Examples, pool: Pool, graph: csr_array) -> csr_array:
    """Give each row of the pool one label, in the shape (rows, labels)."""
    possible = examples.known[1].any(axis=0)
    expected = (examples.targets.sum(axis=0) + 2.0) * possible
    chances = _balanced(softmax(pool.vectors @ head.weights + head.bias), expected)
    spread = start = np.vstack([GUESS_WEIGHT * chances, examples.targets]).astype(np.float32)
    for _ in range(STEPS):
        spread = REACH * (graph @ spread) + (1 - REACH) * start
    best = _balanced(spread[: len(pool)], expected).argmax(axis=1)
    return csr_array((np.ones(len(best), np.float32), (np.arange(len(best)), best)), shape=chances.shape)


def _balanced(scores: Floats, expected: Floats) -> Floats:
    """Weigh each label so that its share of all rows moves towards the `expected` one, as Sinkhorn does."""
    scores, shares = scores + np.float32(1e-12), expected / expected.sum()
    weights = np.ones(len(shares), dtype=np.float32)
    for _ in range(8):
        demand = (1 / (scores @ weights)) @ scores / len(scores)
        weights = ((shares / demand) ** BALANCE).astype(np.float32)
    return np.asarray(scores * weights / (scores @ weights)[:, None])


def _discriminant(sums: Floats, counts: Floats, products: Floats, shrinkage: float) -> LinearHead:
    """Fit from each label's sum of vectors and count, and the (width, width) sum of outer products."""
    means = sums / np.maximum(counts, 1e-9)[:, None]
    within = (products - sums.T @ means) / counts.sum()
    # With one example of each label there is no variance within them, and the nearest example wins.
    variance = max(np.trace(within), 0.05 * np.trace(products) / counts.sum(), 1e-9) / len(within)
    weights = np.linalg.solve(within + shrinkage * variance * np.eye(len(within)), means.T)
    bias = np.where(counts > 0, -0.5 * (means.T * weights).sum(axis=0), -np.inf)
    return LinearHead(weights.astype(np.float32), bias.astype(np.float32))


def _scaled(head: LinearHead, vectors: Floats) -> LinearHead:
    possible = np.isfinite(head.bias)
    best = np.sort((vectors @ head.weights + head.bias)[:, possible], axis=1)[:, -2:]
    lead = float(np.mean(best[:, -1] - best[:, 0]))
    scale = MARGIN / lead if lead > 1e-6 else 0.0
    bias = np.full(len(possible), scale * best.min() + _IMPOSSIBLE, dtype=np.float32)
    bias[possible] = scale * head.bias[possible]
    return LinearHead(scale * head.weights, bias)


def as_examples(vectors: Floats, targets: Flags, names: Floats, pool: Pool) -> Examples:
    """Centre the vectors. Names lie further out than texts do, and are drawn in to their length."""
    vectors, named = vectors - pool.centre, names.any(axis=1, keepdims=True)
    texts = pool.vectors if len(pool) > len(vectors) else vectors
    length = np.linalg.norm(texts, axis=1).mean() if len(texts) > 1 else np.linalg.norm(names, axis=1).max()
    return Examples(vectors, targets, (length * unit(names - pool.centre) * named).astype(np.float32))

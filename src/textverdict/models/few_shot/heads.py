"""A few-shot head learns from labelled vectors, the vectors of the labels' names, and an unlabelled pool.

A first head guesses the pool's labels. The guesses and the known labels spread over a graph of neighbours,
as in Zhou et al., "Learning with Local and Global Consistency" (2004), and the next head learns from the
result. Heads are linear discriminants with one shrunken covariance, which need no search and few examples.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Flags, Floats, unit
from textverdict.evaluation.calibration import softmax
from textverdict.models.few_shot.pool import Pool
from textverdict.runtime.scorers import LinearHead

ROUNDS = 2
# In each step of spreading, a row takes this share from its neighbours and the rest from its start.
REACH, STEPS = 0.8, 10
# A guess starts with this weight, where a known label has 1.
GUESS_WEIGHT = 0.1
# In a head, a name counts as this many labelled rows, and a guessed row as this many.
NAME_WEIGHT, GUESS_IN_HEAD = 3.0, 1 / 3
# However large the pool, its guesses count as no more labelled rows than this for each label.
GUESSES_PER_LABEL = 35.0
# 1 would force the guesses into the expected mix of labels, and 0 would let one label swallow another.
BALANCE = 0.6
# This many times the mean variance is added in every direction. With a pool it is divided by the number of
# labels: two broad labels need a blunt head, and a hundred fine ones a sharp one.
SHRINKAGE, SHRINKAGE_WITH_POOL = 2.0, 8.0
# Logits are scaled so that the best label leads the second by this much on average.
MARGIN = 4.0
# Sets of labels are fitted by ridge regression, with this penalty.
SET_PENALTY = 3.0
_FEW_ROWS = 5
IMPOSSIBLE = -30.0


@dataclass(frozen=True)
class Examples:
    """All vectors are centred on the pool's centre."""

    vectors: Floats  # (rows, width)
    targets: Flags  # (rows, labels)
    names: Floats  # (labels, width), with zeros for a label whose name is not used
    set_penalty: float = SET_PENALTY  # in mean squared lengths of a vector

    def without_labels(self, rows: Flags) -> "Examples":
        return replace(self, vectors=self.vectors[~rows], targets=self.targets[~rows])

    @cached_property
    def known(self) -> tuple[Floats, Floats]:
        """Return the rows and then the names, and their targets."""
        named = self.names.any(axis=1)
        targets = np.vstack([self.targets, np.eye(len(self.names))[named]]).astype(np.float32)
        return np.vstack([self.vectors, self.names[named]]), targets

    @cached_property
    def expected_shares(self) -> Floats:
        """Guess the mix of labels from the rows, and two imagined ones for each label that can be learnt."""
        counts = self.targets.sum(axis=0)
        # While the others have only a few rows each, having none does not show that a label is rare.
        counts = np.where(counts, counts, min(np.median(counts), _FEW_ROWS))
        counts = (counts + 2.0) * self.known[1].any(axis=0)
        return np.asarray(counts / counts.sum())

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """Return each label's sum of vectors and count, and the (width, width) sum of outer products."""
        vectors, targets = self.known
        weights = np.where(np.arange(len(vectors)) < len(self.vectors), 1, NAME_WEIGHT).astype(np.float32)
        return (targets.T * weights) @ vectors, weights @ targets, (vectors.T * weights) @ vectors


def plain_head(examples: Examples, pool: Pool) -> LinearHead:
    """Fit the labelled rows and the names. The pool only sets the scale and some biases."""
    head = _discriminant(*examples.moments, SHRINKAGE)
    if not len(pool):
        return _scaled(head, examples.known[0])
    return _scaled(_with_room_for_names(head, examples, pool), pool.vectors)


def _with_room_for_names(head: LinearHead, examples: Examples, pool: Pool) -> LinearHead:
    """Lift the labels that have only a name, until together they win their expected share of the pool.

    Texts are more like other texts than like any name, so labels with rows would otherwise take them all.
    """
    has_rows = examples.targets.any(axis=0)
    only_named = examples.names.any(axis=1) & ~has_rows
    if not (has_rows.any() and only_named.any()):
        return head
    logits = pool.vectors @ head.weights + head.bias
    behind = logits[:, has_rows].max(axis=1) - logits[:, only_named].max(axis=1)
    lift = max(float(np.quantile(behind, examples.expected_shares[only_named].sum())), 0.0)
    return LinearHead(head.weights, head.bias + np.float32(lift) * only_named)


def spreading_head(examples: Examples, pool: Pool) -> LinearHead:
    graph, head = pool.graph(examples.vectors), plain_head(examples, pool)
    sums, counts, products = examples.moments
    weight = min(GUESS_IN_HEAD, GUESSES_PER_LABEL * len(counts) / len(pool))
    # A pool with fewer rows than dimensions cannot show the covariance.
    shrinkage = SHRINKAGE_WITH_POOL / len(counts) + min(len(products) / len(pool), 2) ** 2
    for _ in range(ROUNDS):
        guesses = guessed_labels(head, examples, pool, graph)
        head = _discriminant(
            sums + weight * (guesses.T @ pool.vectors),
            counts + weight * guesses.sum(axis=0),
            products + weight * pool.products,
            shrinkage,
        )
        head = _scaled(head, pool.vectors)
    return head


def guessed_labels(head: LinearHead, examples: Examples, pool: Pool, graph: csr_array) -> csr_array:
    """Give each row of the pool one label, in the shape (rows, labels)."""
    expected = examples.expected_shares
    chances = _balanced(softmax(pool.vectors @ head.weights + head.bias), expected)
    spread = start = np.vstack([GUESS_WEIGHT * chances, examples.targets]).astype(np.float32)
    for _ in range(STEPS):
        spread = REACH * (graph @ spread) + (1 - REACH) * start
    best = _balanced(spread[: len(pool)], expected).argmax(axis=1)
    return csr_array((np.ones(len(best), np.float32), (np.arange(len(best)), best)), shape=chances.shape)


def _balanced(scores: Floats, expected: Floats) -> Floats:
    """Weigh each label so that its share of all rows moves towards the `expected` one, as Sinkhorn does."""
    scores, weights = scores + np.float32(1e-12), np.ones(len(expected), dtype=np.float32)
    for _ in range(8):
        demand = (1 / (scores @ weights)) @ scores / len(scores)
        weights = ((expected / demand) ** BALANCE).astype(np.float32)
    return np.asarray(scores * weights / (scores @ weights)[:, None])


def _discriminant(sums: Floats, counts: Floats, products: Floats, shrinkage: float) -> LinearHead:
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
    bias = np.full(len(possible), scale * best.min() + IMPOSSIBLE, dtype=np.float32)
    bias[possible] = scale * head.bias[possible]
    return LinearHead(scale * head.weights, bias)


def as_examples(vectors: Floats, targets: Flags, names: Floats, pool: Pool) -> Examples:
    """Centre the vectors. Names lie further out than texts do, and are drawn in to their length."""
    vectors, named = vectors - pool.centre, names.any(axis=1, keepdims=True)
    texts = pool.vectors if len(pool) > len(vectors) else vectors
    length = np.linalg.norm(texts, axis=1).mean() if len(texts) > 1 else np.linalg.norm(names, axis=1).max()
    return Examples(vectors, targets, (length * unit(names - pool.centre) * named).astype(np.float32))

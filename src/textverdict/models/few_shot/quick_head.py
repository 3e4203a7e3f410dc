"""A quick head is ridge regression on labelled rows and label names. It takes one linear solve."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from textverdict.arrays import Flags, Floats
from textverdict.runtime.scorers import LinearHead

_PENALTY = 0.3
# Least squares aims at 0 and 1. These make rough logits of that.
_SHARPNESS, _THRESHOLD = 10.0, 0.35


def quick_head(vectors: Any, targets: Flags, names: Any = None, *, multilabel: bool = False) -> LinearHead:
    """Fit a head to (rows, width) `vectors`, dense or sparse, and (rows, labels) `targets`.

    `names` has a vector for each label, which counts as one more example of it. A label whose name says
    nothing has zeros there. There may be no rows at all.

    >>> names = np.array([[1.0, 0.0], [0.0, 1.0]])
    >>> head = quick_head(np.zeros((0, 2)), np.zeros((0, 2), dtype=bool), names)
    >>> head(np.array([[0.2, 0.9]])).argmax(axis=1).tolist()
    [1]
    """
    gold: Floats = targets.astype(np.float32)
    if names is not None:
        named = np.flatnonzero(abs(names).sum(axis=1))
        sparse = issparse(vectors)
        vectors = csr_array(vstack([vectors, names[named]])) if sparse else np.vstack([vectors, names[named]])
        gold = np.vstack([gold, np.eye(gold.shape[1], dtype=np.float32)[named]])
    rows, width = vectors.shape
    if not rows:
        return LinearHead(np.zeros((width, gold.shape[1])), np.zeros(gold.shape[1]))
    centre, shares = np.asarray(vectors.mean(axis=0)).ravel(), gold.mean(axis=0)
    if issparse(vectors) or rows < width:
        gram = vectors @ vectors.T
        gram, along = gram.toarray() if issparse(gram) else gram, vectors @ centre
        mixture = _solve(gram - along[:, None] - along + centre @ centre, gold - shares, rows)
        weights = vectors.T @ mixture - np.outer(centre, mixture.sum(axis=0))
    else:
        centred = vectors - centre
        weights = _solve(centred.T @ centred, centred.T @ (gold - shares), rows)
    bias = shares - centre @ weights - _THRESHOLD * multilabel
    return LinearHead((_SHARPNESS * weights).astype(np.float32), (_SHARPNESS * bias).astype(np.float32))


def _solve(products: Floats, right: Floats, rows: int) -> Floats:
    # The penalty follows the spread of the vectors, which differs a hundredfold between encoders.
    penalty = _PENALTY * np.trace(products) / rows + 1e-6
    return np.linalg.solve(products + penalty * np.eye(len(products)), right)

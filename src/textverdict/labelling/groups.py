"""Someone who has no names yet is shown groups of similar texts, to name or discard."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from textverdict.labelling.messages import Group

_MOST_GROUPS, _TEXTS_SHOWN, _FEWEST_MEMBERS = 20, 5, 3
_TOPICS = 60


def find_groups(indices: Sequence[int], vectors: Any) -> list[Group]:
    """Cluster the texts whose `vectors` these are. The groups that hold together best come first."""
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    count = min(_MOST_GROUPS, round((len(indices) / 2) ** 0.5))
    if count < 2 or vectors.shape[1] < 2:
        return []
    if issparse(vectors):
        # Short texts on one subject share few n-grams, but they do share latent topics.
        left, sizes, _ = randomized_svd(vectors, min(_TOPICS, *vectors.shape), n_iter=2, random_state=0)
        vectors = left * sizes
    vectors = normalize(vectors - vectors.mean(axis=0))
    count = min(count, len(np.unique(vectors.round(4), axis=0)))
    assigned = KMeans(count, n_init=1, random_state=0).fit_predict(vectors)
    found = []
    for number in range(count):
        if len(members := np.flatnonzero(assigned == number)) < _FEWEST_MEMBERS:
            continue
        nearness = vectors[members] @ vectors[members].mean(axis=0)
        ranked = [indices[member] for member in members[np.argsort(-nearness)]]
        found.append(
            (
                nearness.sum(),
                Group(tuple(ranked[:_TEXTS_SHOWN]), frozenset(ranked), len(ranked) / len(indices)),
            )
        )
    return [group for _, group in sorted(found, key=lambda pair: -pair[0])]

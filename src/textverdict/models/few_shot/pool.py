"""Unlabelled texts show which texts belong together. A `Pool` links each one to its nearest neighbours."""

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Floats, Integers, unit

NEIGHBOURS = 10
_ROWS_AT_ONCE = 1024
# A link that only one of its ends has counts for this much. Else a text that is near to many rules them all.
_ONE_WAY = 0.15


class Pool:
    """What depends on the unlabelled vectors alone is computed once, and serves every fold."""

    def __init__(self, vectors: Floats, centre: Floats) -> None:
        self.centre = centre
        self.vectors = vectors - centre
        self.products = self.vectors.T @ self.vectors
        self._directions = unit(self.vectors)
        self._nearest = _nearest(self._directions, self._directions, own_from=0)

    def __len__(self) -> int:
        return len(self.vectors)

    def graph(self, labelled: Floats) -> csr_array:
        """Link the pool's rows and, after them, the centred `labelled` rows. Links are scaled by degree."""
        added, size = unit(labelled), len(self) + len(labelled)
        places, cosines = self._nearest
        if len(added):
            more_places, more_cosines = _nearest(self._directions, added)
            places, cosines = np.hstack([places, more_places + len(self)]), np.hstack([cosines, more_cosines])
            own = _nearest(added, np.vstack([self._directions, added]), own_from=len(self))
            best = np.argsort(-cosines, axis=1, kind="stable")[:, : own[0].shape[1]]
            places, cosines = (
                np.vstack([np.take_along_axis(old, best, axis=1), new])
                for old, new in zip((places, cosines), own, strict=True)
            )
        starts = np.arange(size + 1) * places.shape[1]
        links = csr_array((np.maximum(cosines, 0).ravel() ** 3, places.ravel(), starts), shape=(size, size))
        links = _ONE_WAY * (links + links.T) + (1 - 2 * _ONE_WAY) * links.minimum(links.T)
        scale = (links.sum(axis=1) + 1e-9) ** -0.5
        return csr_array(links * scale[:, None] * scale, dtype=np.float32)


def _nearest(queries: Floats, among: Floats, own_from: int | None = None) -> tuple[Integers, Floats]:
    """Return the places and cosines of each query's neighbours. The queries lie in `among` at `own_from`."""
    count = min(NEIGHBOURS, len(among))
    places, cosines = np.zeros((len(queries), count), dtype=int), np.zeros((len(queries), count), np.float32)
    for start in range(0, len(queries), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = queries[rows] @ among.T
        if own_from is not None:
            np.fill_diagonal(block[:, own_from + start :], -1)
        places[rows] = np.argpartition(block, -count, axis=1)[:, -count:]
        cosines[rows] = np.take_along_axis(block, places[rows], axis=1)
    return places, cosines

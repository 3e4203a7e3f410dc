"""This module turns n-gram counts into TF-IDF vectors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, vstack

from textverdict.arrays import Floats, Hashes, Integers
from textverdict.runtime.ngrams import HASH_BITS, Counts, Unit, count_ngrams

Frequency = Literal["log", "raw", "binary"]


@dataclass(frozen=True)
class Grams:
    """This describes one kind of n-gram feature: its unit, its lengths, and how repeats are counted."""

    unit: Unit
    shortest: int
    longest: int
    tf: Frequency = "log"

    def count(self, texts: Sequence[str]) -> Iterable[Counts]:
        return count_ngrams(texts, self.unit, self.shortest, self.longest)


class Vocabulary:
    """A vocabulary holds the known n-grams as sorted hashes, with their inverse document frequencies."""

    def __init__(self, grams: Grams, hashes: Hashes, idf: Floats) -> None:
        self.grams, self.hashes, self.idf = grams, hashes, idf
        # Hashes are spread evenly, so their top bits lead to within a step or two of their place.
        bits = len(hashes).bit_length() + 1
        self._shift = np.uint64(HASH_BITS - bits)
        self._bucket_starts = np.zeros((1 << bits) + 1, dtype=np.int32)
        np.cumsum(
            np.bincount((hashes >> self._shift).view(np.int64), minlength=1 << bits),
            out=self._bucket_starts[1:],
        )
        self._with_sentinel = np.append(hashes, np.uint64(1 << HASH_BITS))

    def __len__(self) -> int:
        return len(self.hashes)

    def vectors(self, texts: Sequence[str]) -> csr_array:
        """Return TF-IDF rows of unit length, with the shape (texts, n-grams)."""
        return self.weigh(self.grams.count(texts))

    def vectors_and_novelty(self, texts: Sequence[str]) -> tuple[csr_array, Floats]:
        """Also return the share of each text's distinct n-grams that are not known."""
        sizes: list[Integers] = [np.zeros(0, dtype=int)]

        def counted() -> Iterator[Counts]:
            for chunk in self.grams.count(texts):
                sizes.append(chunk.sizes)
                yield chunk

        vectors = self.weigh(counted())
        return vectors, 1 - np.diff(vectors.indptr) / np.maximum(np.concatenate(sizes), 1)

    def weigh(self, chunks: Iterable[Counts]) -> csr_array:
        parts = [self._weigh_chunk(chunk) for chunk in chunks]
        if len(parts) == 1:
            return parts[0]
        return vstack(parts, format="csr") if parts else csr_array((0, len(self)), dtype=np.float32)

    def _weigh_chunk(self, chunk: Counts) -> csr_array:
        positions = self._positions(chunk.hashes)
        known = np.flatnonzero(self._with_sentinel.take(positions) == chunk.hashes)
        columns = positions.take(known)
        values = self.idf.take(columns)
        if self.grams.tf != "binary":
            counts = chunk.counts.take(known).astype(np.float32)
            values *= counts if self.grams.tf == "raw" else 1 + np.log(counts)
        offsets = np.searchsorted(known, np.append(0, np.cumsum(chunk.sizes))).astype(np.int32)
        return unit_rows(csr_array((values, columns, offsets), shape=(len(chunk.sizes), len(self))))

    def _positions(self, hashes: Hashes) -> Integers:
        """Find the hashes as `np.searchsorted` would, but with far fewer cache misses."""
        positions = self._bucket_starts.take((hashes >> self._shift).view(np.int64))
        behind = np.flatnonzero(self._with_sentinel.take(positions) < hashes)
        while len(behind):
            positions[behind] += 1
            behind = behind[self._with_sentinel.take(positions.take(behind)) < hashes.take(behind)]
        return positions


def unit_rows(matrix: csr_array) -> csr_array:
    """Scale each row, in place, to length one."""
    sizes = np.diff(matrix.indptr)
    filled = sizes > 0
    if filled.any():
        lengths = np.sqrt(np.add.reduceat(np.square(matrix.data), matrix.indptr[:-1][filled]))
        matrix.data /= np.repeat(np.maximum(lengths, 1e-12), sizes[filled])
    return matrix

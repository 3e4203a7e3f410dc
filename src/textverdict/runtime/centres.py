"""An encoder's vector is strange where it lies far from the centre of every label's training vectors."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.arrays import Flags, Floats, unit

_FILE = "centres.safetensors"


@dataclass(frozen=True)
class Centres:
    """The distance is Mahalanobis's, with one covariance for all labels."""

    # Vectors are measured from their mean, as float32 would lose the small differences within a narrow cone.
    mean: Floats
    whitening: Floats  # (width, width)
    centres: Floats  # (width, centres), whitened

    @classmethod
    def fit(cls, vectors: Floats, targets: Flags) -> "Centres":
        """Fit to (rows, width) `vectors`. Rows with none of the (rows, labels) `targets` share a centre."""
        mean = unit(vectors).mean(axis=0)
        vectors = unit(vectors) - mean
        members = np.column_stack([targets, ~targets.any(axis=1)]).astype(np.float32)
        members = members[:, members.any(axis=0)]
        centres = members.T @ vectors / members.sum(axis=0)[:, None]
        residuals = vectors - members @ centres / members.sum(axis=1)[:, None]
        covariance = (residuals.T @ residuals / len(vectors)).astype(float)
        # Half of it is made round, so that a few rows are enough and no thin direction outweighs the rest.
        covariance += np.eye(len(covariance)) * (covariance.diagonal().mean() + 1e-6 / len(covariance))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        arrays = (mean, whitening, (centres @ whitening).T)
        return cls(*(np.ascontiguousarray(array, dtype=np.float32) for array in arrays))

    def distances(self, vectors: Floats) -> Floats:
        """Return each vector's squared distance to the nearest centre."""
        # einsum avoids BLAS, for the reason that `LinearHead` gives.
        white = np.einsum("ef,fw->ew", unit(vectors) - self.mean, self.whitening)
        squares = np.square(self.centres).sum(axis=0) - 2 * np.einsum("ew,wc->ec", white, self.centres)
        return np.asarray(squares.min(axis=1) + np.square(white).sum(axis=1))

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "Centres":
        return cls(**load_file(folder / _FILE))

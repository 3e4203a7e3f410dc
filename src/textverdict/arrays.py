"""These are the kinds of array that pass between layers, and what every layer does to vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length 1. A vector of zeros stays so."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))

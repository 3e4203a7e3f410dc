"""This fits logistic regression on dense vectors, for all labels at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize

from textverdict.arrays import Flags, Floats
from textverdict.evaluation.calibration import sigmoid
from textverdict.runtime.scorers import LinearHead


def logistic_path(
    vectors: Floats, targets: Flags, weights: Floats, cs: Sequence[float], *, multilabel: bool
) -> Iterator[LinearHead]:
    """Yield a head for each `c`, each starting from the one before.

    scikit-learn would fit a set of labels one at a time, and leaves out a label that a fold lacks.
    """
    centre = vectors.mean(axis=0)
    spread = float(np.sqrt(np.square(vectors - centre).sum(axis=1).mean())) or 1.0
    inputs = np.column_stack([(vectors - centre) / spread, np.ones(len(vectors))]).astype(np.float32)
    gold, shares = targets.astype(np.float32), (weights / weights.sum()).astype(np.float32)[:, None]
    shape = (inputs.shape[1], targets.shape[1])
    # The bias is all but free; its slight penalty keeps a label with no examples finite.
    penalised = np.append(np.ones(shape[0] - 1), 0.001)[:, None]

    def loss(flat: Floats, penalty: float) -> tuple[float, Floats]:
        matrix = flat.reshape(shape)
        logits = inputs @ matrix.astype(np.float32)
        if multilabel:
            losses, chances = np.logaddexp(0, logits) - gold * logits, sigmoid(logits)
        else:
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
            losses, chances = -gold * logits, np.exp(logits)
        pull = penalty * penalised * matrix
        value = (losses * shares).sum(dtype=float) + (pull * matrix).sum() / 2
        return float(value), (inputs.T @ ((chances - gold) * shares) + pull).ravel()

    point = np.zeros(shape).ravel()
    for c in cs:
        options = {"maxiter": 150, "ftol": 1e-6}
        point = minimize(
            loss, point, (1 / (c * len(vectors)),), jac=True, method="L-BFGS-B", options=options
        ).x
        matrix = point.reshape(shape)
        scaled = matrix[:-1] / spread
        yield LinearHead(scaled.astype(np.float32), (matrix[-1] - centre @ scaled).astype(np.float32))

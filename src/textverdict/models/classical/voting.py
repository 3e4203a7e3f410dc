"""`voting` averages five linear learners. They share their features, so the result is one linear model."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Flags, Floats
from textverdict.models.classical import learners
from textverdict.models.classical.linear import LinearLearner, LinearSettings

_VOTERS = (
    learners.Logistic,
    learners.LinearSvc,
    learners.NaiveBayes,
    learners.RidgeRegression,
    learners.PassiveAggressive,
)


class Voting(LinearLearner[LinearSettings]):
    settings_type = LinearSettings

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: LinearSettings, seed: int
    ) -> learners.Column:
        votes = []
        for kind in _VOTERS:
            given: dict[str, Any] = asdict(settings) | {kind.searched: kind.candidates[0]}
            own: Any = kind.settings_type(**given)
            voter: LinearLearner[Any] = kind(own)
            coefficients, bias = voter.fit_column(rows, is_label, weights, own, seed)
            # Each voter's scores are brought to one size, so that each has one vote.
            size = float(np.abs(rows @ coefficients + bias).mean()) or 1.0
            votes.append(np.append(coefficients, bias) / size)
        mean = np.mean(votes, axis=0)
        return mean[:-1], float(mean[-1])

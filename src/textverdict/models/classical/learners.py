"""These learners fit linear models to TF-IDF features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.svm import LinearSVC

from textverdict.arrays import Flags, Floats
from textverdict.models.classical.linear import LinearLearner, LinearSettings
from textverdict.models.contract import Context, Problem
from textverdict.models.settings import setting
from textverdict.runtime.scorers import LinearHead
from textverdict.runtime.tfidf import Frequency

Column = tuple[Floats, float]
# This is liblinear's default for its dual solvers. A tighter one costs passes and changes few labels.
TOLERANCE = 0.1


@dataclass(frozen=True)
class MarginSettings(LinearSettings):
    c: float | None = setting(
        None, "the higher, the closer the fit to the training rows", low=1e-6, search=(0.03, 100.0)
    )


@dataclass(frozen=True)
class NaiveBayesSettings(LinearSettings):
    alpha: float | None = setting(None, "smoothing added to every count", low=1e-6, search=(0.003, 3.0))


@dataclass(frozen=True)
class NbSvmSettings(MarginSettings):
    tf: Frequency = "binary"


def fitted_column(estimator: Any, rows: csr_array, targets: Flags | Floats, weights: Floats) -> Column:
    estimator.fit(rows, targets, sample_weight=weights)
    return estimator.coef_.ravel(), float(np.ravel(estimator.intercept_)[0])


def _svc(settings: MarginSettings, seed: int) -> Any:
    return LinearSVC(C=settings.c, dual=True, tol=TOLERANCE, random_state=seed)


def _log_shares(rows: csr_array, weights: Floats, smoothing: float) -> Floats:
    """Return the logarithm of each feature's share of the total in the weighted rows."""
    counts = rows.T @ weights + smoothing
    return np.asarray(np.log(counts / counts.sum(axis=0)))


class Logistic(LinearLearner[MarginSettings]):
    settings_type = MarginSettings
    searched, candidates = "c", (10.0, 1.0, 3.0, 30.0)

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: MarginSettings, seed: int
    ) -> Column:
        estimator = LogisticRegression(
            C=settings.c, solver="liblinear", dual=True, tol=TOLERANCE, random_state=seed
        )
        return fitted_column(estimator, rows, is_label, weights)


class LinearSvc(LinearLearner[MarginSettings]):
    settings_type = MarginSettings
    searched, candidates = "c", (0.5, 0.05, 0.15, 2.0)

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: MarginSettings, seed: int
    ) -> Column:
        return fitted_column(_svc(settings, seed), rows, is_label, weights)


class RidgeRegression(LinearLearner[MarginSettings]):
    settings_type = MarginSettings
    searched, candidates = "c", (0.5, 0.05, 0.15, 2.0)

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: MarginSettings, seed: int
    ) -> Column:
        estimator = Ridge(alpha=1 / (2 * (settings.c or 1)), solver="lsqr", tol=1e-3)
        return fitted_column(estimator, rows, np.where(is_label, 1.0, -1.0), weights)


class PassiveAggressive(LinearLearner[MarginSettings]):
    settings_type = MarginSettings
    searched, candidates = "c", (0.1, 0.01, 0.03, 1.0)

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: MarginSettings, seed: int
    ) -> Column:
        estimator = SGDClassifier(
            "hinge", penalty=None, learning_rate="pa1", eta0=settings.c, random_state=seed
        )
        return fitted_column(estimator, rows, is_label, weights)


class NbSvm(LinearLearner[NbSvmSettings]):
    """NBSVM (Wang and Manning, 2012) scales each feature by its naive Bayes log-count ratio first."""

    settings_type = NbSvmSettings
    searched, candidates = "c", (0.5, 0.05, 0.15, 2.0)
    longest_on_long_texts = 3

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: NbSvmSettings, seed: int
    ) -> Column:
        # Smoothing adds one occurrence of every feature, at the mean size of a stored value.
        one = float(rows.data.mean())
        ratios = _log_shares(rows, is_label * weights, one) - _log_shares(rows, ~is_label * weights, one)
        scaled = csr_array((rows.data * ratios[rows.indices], rows.indices, rows.indptr), shape=rows.shape)
        coefficients, bias = fitted_column(_svc(settings, seed), scaled, is_label, weights)
        return coefficients * ratios, bias


class NaiveBayes(LinearLearner[NaiveBayesSettings]):
    settings_type = NaiveBayesSettings
    searched, candidates = "alpha", (0.1, 0.01, 0.03, 0.3, 1.0)

    def fit_head(
        self, problem: Problem, context: Context, rows: csr_array, settings: NaiveBayesSettings
    ) -> LinearHead:
        if problem.multilabel:
            return super().fit_head(problem, context, rows, settings)
        return self._head(
            rows, problem.targets * problem.example_weights(settings.class_weights)[:, None], settings
        )

    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: NaiveBayesSettings, seed: int
    ) -> Column:
        head = self._head(rows, np.stack([~is_label, is_label], axis=1) * weights[:, None], settings)
        return np.diff(head.weights).ravel(), float(head.bias[1] - head.bias[0])

    @staticmethod
    def _head(rows: csr_array, membership: Floats, settings: NaiveBayesSettings) -> LinearHead:
        shares = _log_shares(rows, membership, settings.alpha or 1.0)
        # What all labels share changes no probability, and in float32 it would cost the digits that do.
        shares -= shares.mean(axis=1, keepdims=True)
        priors = np.log(membership.mean(axis=0) + 1e-12)
        return LinearHead(shares.astype(np.float32), priors.astype(np.float32))

"""Every linear learner fits one column per label, tries a few values of one setting, and saves the best."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from textverdict.arrays import Flags, Floats
from textverdict.clock import now
from textverdict.errors import TooCostlyError
from textverdict.models.contract import Context, Learner, ModelFiles, Problem, TrainingRecord
from textverdict.models.ngram_features import FeatureSettings, choose_features, fit_features
from textverdict.models.settings import setting
from textverdict.runtime.scorers import LinearHead

S = TypeVar("S", bound="LinearSettings")
# Work is stored values times columns. Above this one fit takes seconds, and a search is not worth several.
_MOST_WORK_TO_SEARCH = 30_000_000
_ABSENT_LOGIT = -8.0


@dataclass(frozen=True)
class LinearSettings(FeatureSettings):
    class_weights: bool | None = setting(
        None, "weigh rare labels more; auto does where the metric is macro_f1"
    )


class LinearLearner(Learner[S]):
    # Validation chooses this setting when it is auto. The likeliest candidate comes first.
    searched = ""
    candidates: Sequence[float] = ()
    longest_on_long_texts = 2

    @abstractmethod
    def fit_column(
        self, rows: csr_array, is_label: Flags, weights: Floats, settings: S, seed: int
    ) -> tuple[Floats, float]:
        """Return the weights and bias that separate one label from the rest."""

    def plan(self, problem: Problem, context: Context) -> S:
        return choose_features(self.settings, problem, longest_on_long_texts=self.longest_on_long_texts)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        fitted = fit_features(self.settings, problem, context)
        settings, head = self.search(problem, context, fitted.train, fitted.validation)
        head.save(folder)
        training = TrainingRecord(None, None, len(problem.targets))
        return ModelFiles("linear", fitted.features.save(folder), settings, training, head(fitted.validation))

    def search(
        self, problem: Problem, context: Context, train: csr_array, validation: csr_array
    ) -> tuple[S, LinearHead]:
        candidates = [self.settings]
        if self.searched and getattr(self.settings, self.searched) is None:
            changes: list[dict[str, Any]] = [{self.searched: value} for value in self.candidates]
            candidates = [replace(self.settings, **change) for change in changes]
        if not len(problem.validation) or train.nnz * len(self._columns(problem)) > _MOST_WORK_TO_SEARCH:
            candidates = candidates[:1]
        # liblinear works in float64, and would convert the rows again for every label.
        rows = csr_array((train.data.astype(np.float64), train.indices, train.indptr), shape=train.shape)
        tried = []
        for settings in candidates:
            tried.append((settings, self.fit_head(problem, context, rows, settings)))
            context.progress(len(tried) / len(candidates))
        if len(tried) == 1:
            return tried[0]
        return min(tried, key=lambda pair: problem.calibrated_loss(pair[1](validation)))

    def fit_head(self, problem: Problem, context: Context, rows: csr_array, settings: S) -> LinearHead:
        head = LinearHead(
            np.zeros((rows.shape[1], len(problem.labels)), np.float32),
            np.zeros(len(problem.labels), np.float32),
        )
        example_weights = problem.example_weights(settings.class_weights)
        columns, started = self._columns(problem), now()
        for done, column in enumerate(columns, 1):
            is_label = problem.targets[:, column]
            if is_label.all() or not is_label.any() or not rows.shape[1]:
                head.bias[column] = -_ABSENT_LOGIT if is_label.mean() > 0.5 else _ABSENT_LOGIT
                continue
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                head.weights[:, column], head.bias[column] = self.fit_column(
                    rows, is_label, example_weights, settings, problem.seed
                )
            # A second or two over is better than no TF-IDF model at all.
            shortfall = (now() - started) / done * (len(columns) - done) - max(
                context.time_limit.seconds_left(), 2
            )
            if done >= 3 and shortfall > 0:
                raise TooCostlyError("it does not fit the budget", shortfall)
        return head

    @staticmethod
    def _columns(problem: Problem) -> range:
        """Return the labels to fit. With two labels, the first keeps a logit of zero and is not fitted."""
        return range(1 if len(problem.labels) == 2 and not problem.multilabel else 0, len(problem.labels))

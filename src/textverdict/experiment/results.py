"""A run reports these. Their field names are the keys of `--json` and `results.json`."""

import math
from dataclasses import dataclass, field
from typing import Any

from textverdict.data.dataset import Task
from textverdict.data.protocol import Design
from textverdict.evaluation.intervals import Difference
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import Scores
from textverdict.evaluation.tabular import Tabular
from textverdict.evaluation.verdict import Verdict
from textverdict.experiment.contender import Status
from textverdict.models.catalogue import Family
from textverdict.models.trained import TrainingRecord
from textverdict.runtime.model import Model


@dataclass(frozen=True)
class Fold:
    validation: Scores | None
    test: Scores
    train_seconds: float
    training: TrainingRecord
    replay: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """With folds, a model's `validation` and `test` cover them all, and the rest describes the first."""

    name: str
    family: Family
    status: Status
    reason: str | None
    validation: Scores | None
    test: Scores | None
    train_seconds: float | None
    texts_per_second: float | None
    training: TrainingRecord | None
    replay: str | None
    size_bytes: int | None = None
    folds: tuple[Fold, ...] | None = None
    # The standard deviation of the folds' test scores.
    spread: float | None = None
    versus_baseline: Difference | None = None
    # With several seeds, these are their test scores. The first is the saved model's, which `test` describes.
    seeds: tuple[float, ...] | None = None

    def as_row(self, metric: Metric) -> dict[str, Any]:
        scores = {
            part: found.of(metric) if (found := getattr(self, part)) else None
            for part in ("validation", "test")
        }
        others = ("family", "status", "reason", "train_seconds", "texts_per_second", "size_bytes", "replay")
        return {"name": self.name, **scores, **{key: getattr(self, key) for key in others}}


@dataclass(frozen=True)
class DataSummary:
    name: str
    task: Task
    language: str
    label_counts: dict[str, int]
    # In examples. With folds, `train` is the first fold's, and the others count each row once.
    train: int
    validation: int
    test: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    """This is what a run was asked to do."""

    experiment: str  # This is a key of the rows, the splits and the metric.
    contenders: dict[str, str]  # Each SPEC has a key of the local files that it names.
    budget_seconds: float | None
    device: str
    tolerance: float | None
    refit: bool = False

    def extends(self, earlier: "Request") -> bool:
        """Say whether this is the `earlier` request, perhaps with more time, more contenders or a refit."""
        return (
            (self.experiment, self.device, self.tolerance)
            == (earlier.experiment, earlier.device, earlier.tolerance)
            and self.refit >= earlier.refit
            and self.contenders.items() >= earlier.contenders.items()
            and (self.budget_seconds or math.inf) >= (earlier.budget_seconds or math.inf)
        )


@dataclass(frozen=True)
class Run:
    design: Design
    folds: int
    seed: int
    budget_seconds: float | None
    seconds: float
    threads: int
    # How the scores came about, and which model was saved.
    notes: tuple[str, ...]
    interrupted: bool
    fingerprint: str
    outputs: tuple[str, ...]
    textverdict_version: str
    baseline: str | None = None
    request: Request | None = None


@dataclass(frozen=True)
class Update:
    """A model is set against the one named by `--from`, on test rows that neither trained on."""

    examples: int
    previous: float
    new: float
    difference: float
    interval: tuple[float, float]
    text: str


@dataclass(frozen=True, kw_only=True)
class _Outcome(Tabular):
    schema_version: int
    metric: Metric
    data: DataSummary
    run: Run
    _model: Model | None = field(default=None, compare=False, repr=False)

    @property
    def model(self) -> Model:
        """This is the model that was saved."""
        assert self._model is not None, "results read from JSON alone have no model"
        return self._model


@dataclass(frozen=True, kw_only=True)
class TrainResult(_Outcome, Result):
    """`train` returns this."""

    # This is the 95% interval of the test score.
    interval: tuple[float, ...] | None = None
    calibrated: bool = True
    versus_previous: Update | None = None

    def _records(self) -> list[dict[str, Any]]:
        return [self.as_row(self.metric)]


@dataclass(frozen=True, kw_only=True)
class Comparison(_Outcome):
    """`compare` returns this."""

    recommended: str
    verdict: Verdict
    models: tuple[Result, ...]
    # These are the recommendation's test scores. Out of fold, they are those of each fold's own choice.
    recommended_test: Scores | None = None

    def _records(self) -> list[dict[str, Any]]:
        return [result.as_row(self.metric) for result in self.models]

"""An `Experiment` says which rows train, validate and test, and by which metric models are judged."""

from collections.abc import Mapping

import numpy as np

from textverdict.data.dataset import Dataset
from textverdict.data.splits import plan_splits
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import default_metric
from textverdict.experiment.reading import RunData
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.options.training import ExperimentOptions, TrainOptions
from textverdict.runtime.model import as_model


class Experiment:
    def __init__(self, given: RunData, options: ExperimentOptions) -> None:
        self.given, self.options = given, options
        self.data, self.labels = given.data, given.data.labels
        start = options.start_from if isinstance(options, TrainOptions) else None
        self.start_from = None if start is None else as_model(start, options.threads, "auto", None)
        self.metric: Metric = options.metric or default_metric(given.data)
        plan = plan_splits(
            given.data,
            test=None if given.test is None else self.shuffled(given.test),
            validation=None if given.validation is None else self.shuffled(given.validation),
            folds=options.folds,
            protocol=options.protocol,
            seed=options.seed,
        )
        self.design, self.splits = plan.design, plan.splits

    @property
    def refits(self) -> bool:
        """Say whether the model to save is trained again on all rows."""
        return self.design == "out-of-fold" and self.options.protocol != "paper"

    def shuffled(self, data: Dataset) -> Dataset:
        """Put the rows in a seeded order, so that any first part of them is a fair sample."""
        return data.take(np.random.default_rng(self.options.seed).permutation(len(data)))

    def problem(
        self, train: Dataset, validation: Dataset, trained: Mapping[Spec, TrainedModel] | None = None
    ) -> Problem:
        return Problem(
            train,
            validation,
            self.labels,
            self.metric,
            self.given.language,
            self.options.seed,
            start_from=self.start_from,
            trained=trained or {},
        )

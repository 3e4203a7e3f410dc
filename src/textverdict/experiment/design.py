"""An `Experiment` says which rows train, validate and test, and by which metric models are judged."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from textverdict.arrays import Hashes
from textverdict.data.dataset import Dataset
from textverdict.data.examples import group_numbers, text_hashes
from textverdict.data.splits import Plan, Split, plan_splits
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import default_metric
from textverdict.experiment.reading import RunData
from textverdict.models.catalogue import Entry
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.options.training import ExperimentOptions
from textverdict.runtime.model import Model

# Up to this many examples of each label, a frozen encoder beats a fine-tuned one.
FEW_OF_EACH = 25
_FEWEST_TO_SCORE = 5


class Experiment:
    def __init__(self, given: RunData, options: ExperimentOptions, start_from: Model | None = None) -> None:
        self.given, self.options, self.start_from = given, options, start_from
        self.data, self.labels = given.data, given.labels
        self.metric: Metric = options.metric or default_metric(given.data)
        test, validation = (
            None if part is None else self.shuffled(part) for part in (given.test, given.validation)
        )
        if given.names and len(np.unique(group_numbers(given.data))) < _FEWEST_TO_SCORE:
            none = given.data.take([])
            plan = Plan("holdout", (Split(given.data, validation or none, test or none),))
        else:
            plan = plan_splits(
                given.data,
                test=test,
                validation=validation,
                folds=options.folds,
                protocol=options.protocol,
                seed=options.seed,
                thrifty=self.thrifty,
            )
        self.design, self.splits = plan.design, plan.splits

    @property
    def few_labels(self) -> bool:
        return self.data.task != "aspect" and self.data.examples <= FEW_OF_EACH * len(self.labels)

    @property
    def still_labelling(self) -> bool:
        """Say whether the user gave the labels' names, or has labelled at most half of the texts."""
        return bool(self.given.names) or len(self.given.unlabelled) >= len(self.data)

    @property
    def thrifty(self) -> bool:
        """Say whether labels are so scarce that none should be kept from the saved model."""
        return self.few_labels and self.still_labelling and self.options.protocol != "paper"

    def absorbs_validation(self, entry: Entry) -> bool:
        """Say whether a model is trained again with the validation rows, once they have made its choices."""
        spares_none = self.thrifty or (entry.for_few_labels and self.options.protocol != "paper")
        own_rows = self.given.validation is None
        return (self.refits or (spares_none and own_rows)) and entry.refits_quickly and not entry.has_members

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
            unlabelled=self.given.unlabelled,
            descriptions=self.given.names,
            labelled=self._labelled,
            start_from=self.start_from,
            trained=trained or {},
        )

    @cached_property
    def _labelled(self) -> Hashes:
        return text_hashes([] if self.data.task == "aspect" else self.data.texts)

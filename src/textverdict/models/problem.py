"""A `Problem` is what a learner learns from. It never holds the test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from textverdict.arrays import Flags, Floats, Hashes
from textverdict.data.dataset import Dataset
from textverdict.data.examples import label_matrix, text_hashes
from textverdict.evaluation.calibration import calibrate, log_loss
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import Answers
from textverdict.language.detect import Language
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.runtime.model import Model


@dataclass(frozen=True)
class Problem:
    train: Dataset
    validation: Dataset  # It may be empty.
    labels: tuple[str, ...]
    metric: Metric
    language: Language
    seed: int = 0
    # A teacher's probabilities, (training examples, labels), which networks learn in place of the labels.
    soft_targets: Floats | None = None
    # Any first part of these texts is a fair sample. None is a test or validation text.
    unlabelled: tuple[str, ...] = ()
    # The labels that the user named, each with its description, which may be empty.
    descriptions: Mapping[str, str] = field(default_factory=dict)
    # Hashes of the data's labelled texts, held-out ones too. A model keeps them so as not to ask for them.
    labelled: Hashes = field(default_factory=lambda: text_hashes([]))
    start_from: Model | None = None
    # The other models of this run that learnt from the same rows.
    trained: Mapping[Spec, TrainedModel] = field(default_factory=dict)
    # This is false where an aspect model serves only to rate the validation rows.
    needs_extractor: bool = True

    @property
    def multilabel(self) -> bool:
        return self.train.task == "multilabel"

    @cached_property
    def row_ids(self) -> Hashes:
        """Each training row's id is a hash of its text, so it is the same in every split and every run."""
        return text_hashes(self.train.texts)

    @cached_property
    def targets(self) -> Flags:
        """The training labels have the shape (examples, labels)."""
        return label_matrix(self.train, self.labels)

    @property
    def wanted_probabilities(self) -> Floats:
        return self.targets.astype(np.float32) if self.soft_targets is None else self.soft_targets

    @cached_property
    def validation_gold(self) -> Answers:
        """These answers hold the validation labels, and no predictions yet."""
        return Answers.blank(self.validation, self.labels)

    @property
    def validation_targets(self) -> Flags:
        return self.validation_gold.gold[:, : len(self.labels)]

    def judge(self, logits: Floats) -> Answers:
        """Set uncalibrated logits for the first validation examples beside their labels."""
        best = logits.argmax(axis=1)[:, None] == np.arange(len(self.labels))
        # Before thresholds are fitted, a text's likeliest label counts as given.
        gold = self.validation_gold.where(np.arange(len(self.validation_gold.gold)) < len(logits))
        return gold.answered(best | (logits > 0) if self.multilabel else best)

    def calibrated_loss(self, logits: Floats) -> float:
        """Return the validation log loss, which ranks settings more steadily than accuracy on few rows."""
        gold = self.validation_targets
        calibration = calibrate(logits, gold, multilabel=self.multilabel, metric="accuracy")
        return log_loss(calibration.probabilities(logits), gold, self.multilabel)

    def loss_of(self, spec: Spec) -> float:
        """Return the validation log loss of one of the run's other models."""
        answers = self.trained[spec].validation_probabilities
        return log_loss(answers, self.validation_targets, self.multilabel) if len(answers) else 0.0

    def example_weights(self, class_weights: bool | None) -> Floats:
        """Weigh by the square root of full balance, which lifts rare labels and keeps the common ones."""
        if class_weights is None:
            class_weights = self.metric == "macro_f1" and not self.multilabel
        if not class_weights:
            return np.ones(len(self.targets))
        per_label = np.maximum(self.targets.sum(axis=0), 1) ** -0.5
        weights = np.maximum((self.targets * per_label).max(axis=1), per_label.min())
        return np.asarray(weights / weights.mean())

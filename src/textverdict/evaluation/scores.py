"""Scores say how well predictions match the gold labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textverdict.arrays import Flags, Floats, Integers
from textverdict.data.dataset import Dataset
from textverdict.data.examples import example_rows, group_numbers, label_matrix
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.tabular import Tabular

SKEW_FOR_MACRO_F1 = 10


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Confusion:
    """Rows are gold labels and columns predicted ones. Multilabel data has [[tn, fp], [fn, tp]] per label."""

    labels: tuple[str, ...]
    matrix: list[Any]


@dataclass(frozen=True)
class Acceptance:
    """This is what the predictions at or above a confidence achieve."""

    threshold: float
    precision: float | None
    coverage: float


@dataclass(frozen=True)
class Scores(Tabular):
    """Scores are fractions from 0 to 1. Where several models scored the same examples, they are means."""

    examples: int
    accuracy: float
    macro_f1: float
    per_label: dict[str, LabelScores]
    confusion: Confusion
    micro_f1: float | None = None
    # For aspects, these set extracted spans against marked ones, and then with their labels too.
    extraction_f1: float | None = None
    end_to_end_f1: float | None = None
    without_overlap: "Scores | None" = None
    accepted: Acceptance | None = None
    # For data that marks opinions: their words alone, and then with their aspect, or none, and their label.
    opinion_f1: float | None = None
    triplet_f1: float | None = None

    def _records(self) -> list[dict[str, Any]]:
        return [{"label": label, **vars(scores)} for label, scores in self.per_label.items()]

    def of(self, metric: Metric) -> float:
        value = getattr(self, metric)
        # With one label per example, micro-F1 is accuracy.
        return self.accuracy if value is None else float(value)


@dataclass(frozen=True)
class Answers:
    """This holds gold and predicted labels side by side."""

    labels: tuple[str, ...]
    gold: Flags  # (examples, labels)
    predicted: Flags  # (models, examples, labels): several models may have scored the same examples
    groups: Integers  # (examples,): examples of one group are not independent
    multilabel: bool
    # The models were trained with this many seeds, and are in the order of their seeds.
    seeds: int = 1

    @classmethod
    def blank(cls, dataset: Dataset, labels: Sequence[str]) -> "Answers":
        """Labels that only `dataset` has follow `labels`. No model predicts them, so they count wrong."""
        every = (*labels, *sorted(set(dataset.labels) - set(labels)))
        gold = label_matrix(dataset, every)
        groups = group_numbers(dataset)[example_rows(dataset)]
        return cls(every, gold, np.zeros_like(gold)[None], groups, dataset.task == "multilabel")

    def answered(self, *decisions: Flags) -> "Answers":
        predicted = np.zeros((len(decisions), *self.gold.shape), dtype=bool)
        predicted[:, :, : decisions[0].shape[1]] = decisions
        return replace(self, predicted=predicted)

    def where(self, chosen: Flags) -> "Answers":
        return replace(
            self, gold=self.gold[chosen], predicted=self.predicted[:, chosen], groups=self.groups[chosen]
        )

    @property
    def right(self) -> Flags:
        """Mark the examples that each model got wholly right, in the shape (models, examples)."""
        return np.asarray((self.predicted == self.gold).all(axis=2))

    def tallies(self, metric: Metric) -> Flags:
        """Return each example's hits and misses, in the shape (2, models, examples, columns).

        Sums of these over any weighting of the examples give the metric, through `metric_from`.
        """
        if metric == "accuracy":
            return np.stack([self.right, ~self.right])[..., None]
        return np.stack([self.predicted & self.gold, self.predicted ^ self.gold])

    def value(self, metric: Metric) -> float:
        hits, misses = self.tallies(metric).sum(axis=2)
        return float(metric_from(hits, misses, metric).mean())

    def seed_values(self, metric: Metric) -> list[float]:
        return [replace(self, predicted=part).value(metric) for part in np.split(self.predicted, self.seeds)]


def metric_from(hits: Floats, misses: Floats, metric: Metric) -> Floats:
    """Reduce (..., columns) counts to (...). A miss is a wrong example, or a false positive or negative."""
    if metric == "accuracy":
        return _ratio(hits, hits + misses)[..., 0]
    if metric == "micro_f1":
        return _ratio(2 * hits.sum(axis=-1), (2 * hits + misses).sum(axis=-1))
    # As in scikit-learn, a label that is neither gold nor predicted stays out of the mean.
    return _ratio(_ratio(2 * hits, 2 * hits + misses).sum(axis=-1), (hits + misses > 0).sum(axis=-1))


def _ratio(part: Any, whole: Any) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, 1), dtype=float)


def default_metric(dataset: Dataset) -> Metric:
    counts = dataset.label_counts.values()
    skewed = bool(counts) and max(counts) >= SKEW_FOR_MACRO_F1 * min(counts)
    return "macro_f1" if dataset.task == "multilabel" or skewed else "accuracy"


def score(answers: Answers, overlap: Flags | None = None) -> Scores:
    """Compute every score. `overlap` marks the examples whose text the model was trained on."""
    support = answers.gold.sum(axis=0)
    hits, called = (answers.predicted & answers.gold).sum(axis=1), answers.predicted.sum(axis=1)
    precision, recall, f1 = (
        _ratio(part, whole).mean(axis=0)
        for part, whole in ((hits, called), (hits, support), (2 * hits, called + support))
    )
    unseen = None
    if overlap is not None and overlap.any() and not overlap.all():
        unseen = score(answers.where(~overlap))
    return Scores(
        examples=len(answers.gold),
        accuracy=answers.value("accuracy"),
        macro_f1=answers.value("macro_f1"),
        micro_f1=answers.value("micro_f1") if answers.multilabel else None,
        per_label={
            label: LabelScores(float(precision[i]), float(recall[i]), float(f1[i]), int(support[i]))
            for i, label in enumerate(answers.labels)
        },
        confusion=_confusion(answers),
        without_overlap=unseen,
    )


def _confusion(answers: Answers) -> Confusion:
    gold, predicted, size = answers.gold, answers.predicted, len(answers.labels)
    if answers.multilabel:
        cells = [[((gold == g) & (predicted == p)).sum(axis=(0, 1)) for p in (0, 1)] for g in (0, 1)]
        matrix = np.moveaxis(np.array(cells), 2, 0)
    else:
        pairs = gold.argmax(axis=1) * size + predicted.argmax(axis=2)
        matrix = np.bincount(pairs.ravel(), minlength=size * size).reshape(size, size)
    return Confusion(answers.labels, (matrix if len(predicted) == 1 else matrix / len(predicted)).tolist())


def acceptance(right: Flags, accepted: Flags, threshold: float) -> Acceptance:
    precision = float(right[accepted].mean()) if accepted.any() else None
    return Acceptance(threshold, precision, float(accepted.mean()))

"""Calibration turns a learner's logits into probabilities and decisions. Validation rows fit it."""

from dataclasses import dataclass, replace

import numpy as np

from textverdict.arrays import Flags, Floats, Integers
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import metric_from

_THRESHOLDS = np.linspace(0.04, 0.8, 39)
_POSITIVES_FOR_OWN_THRESHOLD = 20


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def to_logits(probabilities: Floats, multilabel: bool) -> Floats:
    safe = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return np.log(safe / (1 - safe) if multilabel else safe)


def log_loss(probabilities: Floats, gold: Floats | Flags, multilabel: bool) -> float:
    safe, targets = np.clip(probabilities, 1e-12, 1 - 1e-12), gold.astype(float)
    losses = targets * np.log(safe) + ((1 - targets) * np.log1p(-safe) if multilabel else 0)
    return float(-losses.sum(axis=1).mean())


@dataclass(frozen=True)
class Calibration:
    """Logits are scaled; for multilabel data they are also shifted, and each label has a threshold."""

    multilabel: bool
    scale: float = 1.0
    offsets: tuple[float, ...] | None = None
    thresholds: tuple[float, ...] | None = None
    # The precision that the user asked for, and the confidence that gives it, if any does.
    precision: float | None = None
    accept_from: float | None = None

    def probabilities(self, logits: Floats) -> Floats:
        scaled = logits.astype(float) * self.scale
        return sigmoid(scaled + np.array(self.offsets or 0.0)) if self.multilabel else softmax(scaled)

    def decide(self, probabilities: Floats) -> Flags:
        if self.multilabel:
            return probabilities >= np.array(self.thresholds or 0.5)
        return np.asarray(probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1]))

    def confidence(self, probabilities: Floats) -> Floats:
        """Return the chance that each decision is right. For a set of labels, all of it must be."""
        if self.multilabel:
            return np.asarray(
                np.where(self.decide(probabilities), probabilities, 1 - probabilities).prod(axis=1)
            )
        return np.asarray(probabilities.max(axis=1))

    def accepts(self, probabilities: Floats) -> Flags:
        return self.confidence(probabilities) >= (np.inf if self.accept_from is None else self.accept_from)


def calibrate(logits: Floats, gold: Flags, *, multilabel: bool, metric: Metric) -> Calibration:
    if not len(logits):
        return Calibration(multilabel)
    if not multilabel:
        return _fit_temperature(logits, gold)
    calibration = _fit_sigmoids(logits, gold)
    return replace(calibration, thresholds=_fit_thresholds(calibration.probabilities(logits), gold, metric))


def unbiased_decisions(
    calibration: Calibration, probabilities: Floats, gold: Flags, groups: Integers, metric: Metric
) -> Flags:
    """Decide the rows that fitted `calibration`, each by thresholds fitted without its group."""
    decisions = calibration.decide(probabilities)
    if calibration.thresholds:
        for held in cross_fitting_parts(groups):
            decisions[held] = probabilities[held] >= _fit_thresholds(
                probabilities[~held], gold[~held], metric
            )
    return decisions


def cross_fitting_parts(groups: Integers, parts: int = 5) -> list[Flags]:
    masks = (groups % parts == part for part in range(parts))
    return [held for held in masks if held.any() and not held.all()]


def _fit_temperature(logits: Floats, gold: Flags) -> Calibration:
    from scipy.optimize import minimize_scalar

    # One imagined example of uncertain label keeps a flawless validation set from making the model certain.
    doubt = 1 / (len(gold) + 1)
    targets = gold * (1 - doubt) + doubt / gold.shape[1]
    centred = logits.astype(float) - logits.max(axis=1, keepdims=True)

    def loss(log_scale: float) -> float:
        scaled = centred * np.exp(log_scale)
        return float((targets * (np.log(np.exp(scaled).sum(axis=1, keepdims=True)) - scaled)).sum())

    return Calibration(False, float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x)))


def _fit_sigmoids(logits: Floats, gold: Flags) -> Calibration:
    """Fit one scale and shift for all labels, and a shift per label that stays near the common one."""
    from scipy.optimize import minimize

    positives = gold.sum()
    targets = np.where(gold, (positives + 1) / (positives + 2), 1 / (gold.size - positives + 2))

    def loss(point: Floats) -> tuple[float, Floats]:
        own = point[2:]
        scaled = point[0] * logits.astype(float) + point[1] + own
        errors = sigmoid(scaled) - targets
        value = (np.logaddexp(0, scaled) - targets * scaled).sum() + own @ own
        return float(value), np.array(
            [(errors * logits).sum(), errors.sum(), *(errors.sum(axis=0) + 2 * own)]
        )

    start = np.array([1.0] + [0.0] * (gold.shape[1] + 1))
    bounds = [(0.02, 50)] + [(None, None)] * (len(start) - 1)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(True, float(best[0]), tuple((best[1] + best[2:]).tolist()))


def _fit_thresholds(probabilities: Floats, gold: Flags, metric: Metric) -> tuple[float, ...]:
    labels = int(gold.shape[1])
    if metric == "accuracy":
        return (0.5,) * labels
    called = probabilities >= _THRESHOLDS[:, None, None]
    hits, misses = (called & gold).sum(axis=1), (called ^ gold).sum(axis=1)  # (thresholds, labels)
    common = _middle_of_best(metric_from(hits, misses, metric))
    if metric == "micro_f1":
        return (common,) * labels
    f1 = 2 * hits / np.maximum(2 * hits + misses, 1)
    # A label's own best threshold is noisy, so it meets the common one halfway.
    return tuple(
        (common + _middle_of_best(f1[:, label])) / 2 if positives >= _POSITIVES_FOR_OWN_THRESHOLD else common
        for label, positives in enumerate(gold.sum(axis=0))
    )


def _middle_of_best(values: Floats) -> float:
    best = _THRESHOLDS[values == values.max()]
    return float(best[len(best) // 2])

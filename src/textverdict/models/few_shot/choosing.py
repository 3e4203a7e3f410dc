"""Whether names and unlabelled rows help is decided by cross-validation within the training rows.

A run's validation rows would be too few: of twenty labels, they are four.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from textverdict.arrays import Floats
from textverdict.evaluation.calibration import calibrate, cross_fitting_parts, log_loss
from textverdict.models.few_shot.heads import Examples, plain_head, spreading_head
from textverdict.models.few_shot.label_sets import plain_set_head, spreading_set_head
from textverdict.models.few_shot.pool import Pool
from textverdict.runtime.scorers import LinearHead

Fit = Callable[[Examples, Pool], LinearHead]
_FEWEST_TO_CHOOSE, _FEWEST_TO_SPREAD = 10, 20
_PARTS = 3
# Spreading usually helps, so it is given up only if it loses by this many standard errors.
_CLEAR_LOSS = 1.5


def fit_head(
    examples: Examples, pool: Pool, *, multilabel: bool, names: bool | None, spread: bool | None
) -> tuple[LinearHead, bool, bool]:
    """Return the head, and whether it used the names and the pool. None leaves a choice to the data."""
    plain, spreading = (plain_set_head, spreading_set_head) if multilabel else (plain_head, spreading_head)
    can_choose = len(examples.vectors) >= _FEWEST_TO_CHOOSE
    # A label that no row has keeps its name, which is all that is known of it.
    unnamed = replace(examples, names=examples.names * (examples.targets.sum(axis=0) == 0)[:, None])
    if not examples.names.any():
        names = False
    elif names is None:
        names = not can_choose or _loss(plain, examples, pool, multilabel) <= _loss(
            plain, unnamed, pool, multilabel
        )
    examples = examples if names else unnamed
    if len(pool) < _FEWEST_TO_SPREAD:
        spread = False
    elif spread is None:
        spread = not can_choose or not _clearly_worse(spreading, plain, examples, pool)
    return (spreading if spread else plain)(examples, pool), names, spread


def _held_out_logits(fit: Fit, examples: Examples, pool: Pool) -> Floats:
    # Dealing the rows in the order of their labels gives each part its share of every label.
    turns = np.argsort(np.argsort(examples.targets.argmax(axis=1), kind="stable"))
    logits = np.zeros(examples.targets.shape)
    for held in cross_fitting_parts(turns, _PARTS):
        head = fit(examples.without_labels(held), pool)
        logits[held] = examples.vectors[held] @ head.weights + head.bias
    return logits


def _loss(fit: Fit, examples: Examples, pool: Pool, multilabel: bool) -> float:
    logits = _held_out_logits(fit, examples, pool)
    calibration = calibrate(logits, examples.targets, multilabel=multilabel, metric="accuracy")
    return log_loss(calibration.probabilities(logits), examples.targets, multilabel)


def _clearly_worse(fit: Fit, other: Fit, examples: Examples, pool: Pool) -> bool:
    """Run a sign test on the rows for which just one of the two has a right label as its first choice."""
    rows = np.arange(len(examples.targets))
    right, other_right = (
        examples.targets[rows, _held_out_logits(each, examples, pool).argmax(axis=1)] for each in (fit, other)
    )
    return bool(other_right.sum() - right.sum() > _CLEAR_LOSS * (right != other_right).sum() ** 0.5)

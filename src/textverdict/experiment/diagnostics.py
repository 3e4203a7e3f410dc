"""Diagnostics are what the report shows beyond the table. None of it chooses anything."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from textverdict.arrays import Flags, Floats
from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.evaluation.intervals import Difference, paired_difference, score_intervals
from textverdict.evaluation.scores import Acceptance
from textverdict.experiment.contender import Contender
from textverdict.experiment.design import Experiment
from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.models.fitting import fit_model
from textverdict.runtime.explaining import MOST_OCCLUDED, explain
from textverdict.runtime.model import scorer_of, unload
from textverdict.runtime.prediction import Rewiring, WordWeight

FILE = "diagnostics.json"
_PRECISIONS = (0.9, 0.95, 0.99)
_MOST_BINS, _FEWEST_IN_A_BIN = 10, 25
_MISTAKES = 12
_SHARES_OF_ROWS, _FEWEST_ROWS = (1 / 8, 1 / 4, 1 / 2), 16
# Of the budget, for the learning curve and again for marking the mistakes' words.
_SHARE_OF_BUDGET, _MOST_SECONDS = 0.012, 20.0
_CHARACTERS_TO_DRAW = (40, 130)


@dataclass(frozen=True)
class Mistake:
    text: str
    aspect: list[int] | None
    label: str
    predicted: str
    confidence: float
    words: tuple[WordWeight, ...]


@dataclass(frozen=True)
class LearningCurve:
    model: str
    points: list[list[float]]  # training examples, validation score
    last_doubling: Difference


@dataclass(frozen=True)
class Automation:
    """Held-out rows chose a threshold for the `wanted` precision, and test rows show what it gives."""

    wanted: float
    reached: Acceptance | None
    examples_needed: int | None = None


@dataclass(frozen=True)
class Diagnostics:
    """All but `intervals`, `learning_curve` and `rewiring` are of the recommended model."""

    intervals: dict[str, list[float]]
    calibration: list[list[float]]  # mean confidence, share right
    automation: list[Automation]
    learning_curve: LearningCurve | None
    mistakes: list[Mistake]
    rewiring: Rewiring | None
    command: str


def diagnose(scoring: Scoring, best: Contender, curve: LearningCurve | None, command: str) -> Diagnostics:
    experiment = scoring.experiment
    # Models that share a test set repeat its rows, so the first speaks for them.
    folds = range(1 if experiment.design == "shared-test" else len(experiment.splits))
    trials = [best.trials[fold] for fold in folds]
    chances = [
        trial.test_probabilities[: rows.examples] for trial, rows in zip(trials, scoring.tests, strict=False)
    ]
    confidence = np.concatenate([t.calibration.confidence(c) for t, c in zip(trials, chances, strict=True)])
    answers = scoring.test_answers(best.trials)
    right = answers.right[0]

    intervals = score_intervals(
        [scoring.over_seeds([c] * len(c.trials)) for c in scoring.done],
        experiment.metric,
        experiment.options.seed,
    )

    asked = [
        (trial, item)
        for trial, rows in zip(trials, scoring.tests, strict=False)
        for item in _examples(rows.items())
    ]
    worst = [n for n in np.argsort(-confidence, kind="stable").tolist() if not right[n]][:_MISTAKES]
    deadline, mistakes = now() + max(_seconds(experiment), 1.0), []
    seconds_each = MOST_OCCLUDED / (best.trials[0].costs.texts_per_second or 1)
    for number in worst:
        (trial, item), gold, given = asked[number], answers.gold[number], answers.predicted[0, number]
        # Of a set of labels, one that was wrongly given, or else one that was missed.
        label = int(np.argmax(2 * (given & ~gold) + (gold & ~given)))
        affordable = now() + seconds_each < deadline and label < len(experiment.labels)
        mistakes.append(
            Mistake(
                item.text,
                [item.aspects[0].start, item.aspects[0].end] if item.aspects else None,
                _names(gold, answers.labels),
                _names(given, answers.labels),
                float(confidence[number]),
                explain(scorer_of(trial.trained.model), trial.calibration, item, label) if affordable else (),
            )
        )
    for trial in trials:
        unload(trial.trained.model)
    return Diagnostics(
        intervals={c.name: list(interval) for c, interval in zip(scoring.done, intervals, strict=True)},
        calibration=_bins(confidence, right),
        automation=[
            Automation(
                p, scoring.acceptance(best.trials, p), scoring.held_out(best.trials).examples_needed(p)
            )
            for p in _PRECISIONS
        ],
        learning_curve=curve,
        mistakes=mistakes,
        rewiring=_rewiring(scoring.done, [item for _, item in asked]),
        command=command,
    )


def learning_curve(schedule: Schedule) -> LearningCurve | None:
    """Train the best TF-IDF model again on parts of the first split's training rows, if there is time."""
    experiment = schedule.runner.experiment
    split = experiment.splits[0]
    cheap = [c for c in schedule.done if c.entry.family == "tfidf" and not c.entry.has_members]
    sizes = [size for share in _SHARES_OF_ROWS if (size := int(share * len(split.train))) >= _FEWEST_ROWS]
    if not cheap or not sizes or not split.validation.examples:
        return None
    gold = experiment.problem(split.train, split.validation).validation_gold
    answers, best = max(
        ((gold.answered(c.trials[0].trained.validation_decisions), c) for c in cheap),
        key=lambda pair: pair[0].value(experiment.metric),
    )
    trained = best.trials[0].trained
    if trained.seconds * sum(_SHARES_OF_ROWS) > min(2 * _seconds(experiment), schedule.budget.left / 4):
        return None
    points, halfway = [], answers
    with tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        for size in sizes:
            part = split.train.take(range(size))
            if len(part.labels) > 1:
                problem = replace(experiment.problem(part, split.validation), needs_extractor=False)
                context = schedule.runner.context("learning curve")
                fitted = fit_model(trained.spec, problem, context, Path(scratch, str(size)))
                halfway = gold.answered(fitted.validation_decisions)
                points.append([part.examples, halfway.value(experiment.metric)])
    gain = paired_difference(answers, halfway, experiment.metric, experiment.options.seed)
    return (
        LearningCurve(best.name, [*points, [split.train.examples, answers.value(experiment.metric)]], gain)
        if points
        else None
    )


def _seconds(experiment: Experiment) -> float:
    return min(_SHARE_OF_BUDGET * experiment.options.budget_seconds, _MOST_SECONDS)


def _examples(items: Sequence[Item]) -> list[Item]:
    return [
        example
        for item in items
        for example in ([item] if item.aspects is None else [Item(item.text, (a,)) for a in item.aspects])
    ]


def _names(chosen: Flags, labels: Sequence[str]) -> str:
    return "; ".join(labels[index] for index in np.flatnonzero(chosen).tolist()) or "no label"


def _bins(confidence: Floats, right: Flags) -> list[list[float]]:
    """Sort the examples by confidence into bins of equal size, and give each bin's two means."""
    count = min(max(len(right) // _FEWEST_IN_A_BIN, 1), _MOST_BINS)
    bins = np.array_split(np.argsort(confidence, kind="stable"), count)
    return [[float(confidence[rows].mean()), float(right[rows].mean())] for rows in bins]


def _rewiring(done: Sequence[Contender], items: Sequence[Item]) -> Rewiring | None:
    shortest, longest = _CHARACTERS_TO_DRAW
    item = next((item for item in items if shortest <= len(item.text) <= longest), items[0])
    for model in (contender.trials[0].trained.model for contender in done if contender.entry.rewires):
        found: Rewiring = scorer_of(model).rewiring(item)  # type: ignore[attr-defined]
        unload(model)
        return found
    return None

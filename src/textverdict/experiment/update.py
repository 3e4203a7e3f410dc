"""A model that `--from` updates is set against the new one, on the test rows that neither trained on."""

import numpy as np

from textverdict.data.dataset import concatenate
from textverdict.evaluation.intervals import paired_difference
from textverdict.experiment.contender import Contender
from textverdict.experiment.results import Update
from textverdict.experiment.scoring import Scoring
from textverdict.runtime.model import manifest_of, probabilities, was_trained_on


def versus_previous(scoring: Scoring, contender: Contender) -> tuple[Update | None, tuple[str, ...]]:
    """Return the comparison, or else a note on why there is none."""
    experiment, previous = scoring.experiment, scoring.experiment.start_from
    if previous is None or previous.task == "aspect":
        return None, ()
    tests = scoring.tests[: 1 if experiment.design == "shared-test" else None]
    rows = concatenate(tests)
    fresh = ~was_trained_on(previous, rows.texts) & ~np.concatenate(
        [
            was_trained_on(t.trained.model, part.texts)
            for t, part in zip(contender.trials, tests, strict=False)
        ]
    )
    if not fresh.any():
        return None, (
            "No test row is new to both models, so they were not compared. Give new rows as --test.",
        )
    new = scoring.test_answers(contender.trials).where(fresh)
    decided = manifest_of(previous).calibration.decide(
        probabilities(previous, rows.take(np.flatnonzero(fresh)).items())
    )
    # A label that only the previous model has gets no column, which leaves such an answer wrong or empty.
    same = np.array([[old == label for label in new.labels] for old in previous.labels])
    old = new.answered(decided @ same)
    metric = experiment.metric
    gap = paired_difference(new, old, metric, experiment.options.seed)
    low, high = (100 * end for end in gap.interval)
    outcome = (
        "The data cannot tell them apart" if not gap.clear else "It is better" if low > 0 else "It is worse"
    )
    text = (
        f"On {len(new.gold):,} test examples that neither trained on, the new model's {metric} is "
        f"{new.value(metric):.1%} and the previous one's {old.value(metric):.1%}. {outcome}: "
        f"{100 * gap.difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f})."
    )
    if unknown := int(new.gold[:, ~same.any(axis=0)].any(axis=1).sum()):
        text += f" The previous model lacks a label of {unknown:,} of those examples."
    return Update(len(new.gold), old.value(metric), new.value(metric), gap.difference, gap.interval, text), ()

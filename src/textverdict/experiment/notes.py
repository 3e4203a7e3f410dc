"""Notes say how a run's scores came about, and which model was saved."""

import logging
from collections.abc import Iterator

from textverdict.evaluation.intervals import cautious_interval
from textverdict.experiment.contender import Contender
from textverdict.experiment.scoring import Scoring
from textverdict.runtime.model import manifest_of, was_trained_on
from textverdict.storage.card import ONE_TARGET, UNCALIBRATED

log = logging.getLogger(__name__)


def notes_on(scoring: Scoring, saved: Contender, *, on_all_rows: bool) -> tuple[str, ...]:
    if not scoring.data().test:
        return _without_a_score(saved)
    notes = [*_on_the_design(scoring), *_on_few_labels(scoring, saved), *_on_the_start(scoring, saved)]
    if len(scoring.tests) > 1:
        notes.append(
            f"The saved model is {'a refit on all rows' if on_all_rows else 'that of the first fold'}."
        )
    if manifest_of(saved.trials[0].trained.model).origin.one_target:
        notes.append(ONE_TARGET)
    if saved.entry.family != "floor" and not scoring.has_learnt(saved):
        notes.append(
            f"On the test rows {saved.name} does not clearly beat guessing. The data may be too small, or "
            "the labels may not follow from the text: check which columns were read."
        )
        log.warning(notes[-1])
    precision = scoring.experiment.options.precision
    if precision and (held_out := scoring.held_out(saved.trials)).threshold(precision) is None:
        count, needed = len(held_out.right), held_out.examples_needed(precision)
        why = (
            f"{count:,} held-out examples are too few to promise a precision of {precision:g}, "
            f"which would take about {needed:,}"
            if needed
            else f"On {count:,} held-out examples no confidence reaches a precision of {precision:g}"
        )
        notes.append(f"{why}, so {saved.name} accepts nothing.")
    return tuple(notes)


def _without_a_score(saved: Contender) -> tuple[str, ...]:
    note = (
        "There is no score, as there are too few labels to test on. To get one, label a hundred rows drawn "
        "at random and give them as --test, or run textverdict label."
    )
    return (note,) if manifest_of(saved.trials[0].trained.model).calibrated else (note, UNCALIBRATED)


def _on_few_labels(scoring: Scoring, saved: Contender) -> Iterator[str]:
    experiment = scoring.experiment
    if experiment.few_labels or experiment.still_labelling:
        answers = scoring.test_answers(saved.trials)
        low, high = cautious_interval(answers, experiment.metric, experiment.options.seed)
        yield (
            f"On {len(answers.gold):,} test examples, the 95% interval of {saved.spec.name}'s "
            f"{experiment.metric} is {low:.1%} to {high:.1%}."
        )


def _on_the_start(scoring: Scoring, saved: Contender) -> Iterator[str]:
    if (start := scoring.experiment.start_from) and "start_from" in saved.spec.settings:
        tested = list({text for split in scoring.experiment.splits for text in split.test.texts})
        if seen := int(was_trained_on(start, tested).sum()):
            yield (
                f"The model that this one went on from had trained on {seen:,} of the {len(tested):,} test "
                "texts, so the score is too high. Give new rows as --test."
            )


def _on_the_design(scoring: Scoring) -> Iterator[str]:
    experiment, data = scoring.experiment, scoring.data()
    splits = experiment.splits
    if experiment.design == "out-of-fold":
        yield (
            f"Test scores are out-of-fold: each row was scored once, "
            f"by the one of {len(splits)} models that had not trained on it."
        )
    elif experiment.design == "shared-test":
        yield (
            f"Test scores are the mean of {len(splits)} models, "
            "each validated on one fold of the training data."
        )
    if experiment.options.protocol == "paper":
        yield (
            "As in the papers, single examples were split at random, so a repeated text or another aspect of "
            "the same sentence may be on both sides. Where that reached the test rows, the score without "
            "overlap leaves them out."
        )
    if data.train > splits[0].train.examples and any(
        c.entry.is_neural and not c.entry.frozen for c in scoring.done
    ):
        yield (
            f"In each fold, networks trained on about {splits[0].train.examples:,} of its {data.train:,} "
            "examples, as the rest validated them. Other models were trained again on all of them."
        )
    whole = sum(split.test.examples for split in splits[: 1 if experiment.design == "shared-test" else None])
    if data.test < whole:
        yield (
            f"To keep to the budget, all models were scored on one random sample of {data.test:,} "
            f"of the {whole:,} test examples. evaluate scores them all."
        )
    if not data.validation:
        yield "There were too few rows to hold any out for validation, so nothing was tuned or calibrated."

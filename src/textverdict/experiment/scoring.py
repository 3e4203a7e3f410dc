"""Trials become results and a verdict. Here, and only here, predictions meet the test labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textverdict.arrays import Flags, Integers
from textverdict.data.dataset import Dataset, concatenate
from textverdict.data.examples import example_rows, text_hashes
from textverdict.evaluation.extraction import with_extraction
from textverdict.evaluation.recommendation import Candidate, recommend
from textverdict.evaluation.scores import Answers, Scores, acceptance, score
from textverdict.evaluation.verdict import Entrant, Verdict, reach_verdict
from textverdict.experiment.contender import Contender
from textverdict.experiment.design import Experiment
from textverdict.experiment.results import DataSummary, Fold, Result
from textverdict.experiment.runner import scored_rows
from textverdict.experiment.trial import Trial
from textverdict.models.catalogue import Family
from textverdict.runtime.model import manifest_of
from textverdict.storage.card import ONE_TARGET


class Scoring:
    def __init__(self, experiment: Experiment, done: Sequence[Contender]) -> None:
        self.experiment, self.done, self._metric = experiment, done, experiment.metric
        splits = experiment.splits
        self.tests = [
            split.test.take(range(scored_rows(experiment, done, fold))) for fold, split in enumerate(splits)
        ]
        self._shared_test = experiment.design == "shared-test"
        test = self.tests[0] if self._shared_test else concatenate(self.tests)
        self._test = Answers.blank(test, experiment.labels)
        self._validation = Answers.blank(
            concatenate([split.validation for split in splits]), experiment.labels
        )
        # Which split each example of the pooled rows comes from.
        self._test_folds, self._validation_folds = (
            np.repeat(np.arange(len(splits)), [part.examples for part in parts])
            for parts in (self.tests, [split.validation for split in splits])
        )
        self._overlap = None
        if experiment.given.test is not None:
            self._overlap = np.isin(text_hashes(test.texts), text_hashes(experiment.given.data.texts))[
                example_rows(test)
            ]

    def test_answers(self, trials: Sequence[Trial]) -> Answers:
        """Set the test predictions of `trials`, one per split, beside the test labels."""
        decisions = [
            t.calibration.decide(t.test_probabilities[: rows.examples])
            for t, rows in zip(trials, self.tests, strict=True)
        ]
        return (
            self._test.answered(*decisions)
            if self._shared_test
            else self._test.answered(np.concatenate(decisions))
        )

    def validation_answers(self, trials: Sequence[Trial]) -> Answers:
        return self._validation.answered(
            np.concatenate([trial.trained.validation_decisions for trial in trials])
        )

    def result(self, contender: Contender) -> Result:
        trials = contender.trials
        first = trials[0] if trials else None
        folds = tuple(self._folds(trials)) if len(trials) > 1 else None
        return Result(
            name=contender.name,
            family=contender.entry.family,
            status=contender.status,
            reason=contender.reason,
            validation=self._validation_scores(trials) if first else None,
            test=self._test_scores(trials) if first else None,
            train_seconds=first.costs.train_seconds if first else None,
            texts_per_second=first.costs.texts_per_second if first else None,
            training=first.trained.training if first else None,
            replay=first.trained.model.spec if first else None,
            size_bytes=first.costs.size_bytes if first else None,
            folds=folds,
            spread=float(np.std([fold.test.of(self._metric) for fold in folds], ddof=1)) if folds else None,
        )

    def recommended(self, tolerance: float | None) -> Contender:
        done = self.done
        if not len(self._validation.gold):
            return next((contender for contender in done if contender.entry.family != "floor"), done[0])
        candidates = [Candidate(c.name, self.validation_answers(c.trials), _speed(c)) for c in done]
        name = recommend(candidates, self._metric, tolerance, self.experiment.options.seed)
        return next(contender for contender in done if contender.name == name)

    def verdict(self, recommended: Contender) -> Verdict:
        best = self._best_of(("tfidf", "transformer", "network", "combined"))
        return reach_verdict(
            transformer=self._best_of(("transformer",)),
            tfidf=self._best_of(("tfidf",)),
            recommended=self._entrant([recommended] * len(self.tests)),
            majority=self._entrant([self.done[0]] * len(self.tests)),
            others=[best] if best else [],
            metric=self._metric,
            seed=self.experiment.options.seed,
        )

    def data(self) -> DataSummary:
        given = self.experiment.given
        return DataSummary(
            name=given.data.source.name,
            task=given.data.task,
            language=given.language.name,
            label_counts=given.data.label_counts,
            train=self.experiment.splits[0].train.examples,
            validation=len(self._validation.gold),
            test=len(self._test.gold),
            warnings=given.warnings,
        )

    def notes(self, saved: Contender, *, refit: bool) -> tuple[str, ...]:
        experiment, notes = self.experiment, []
        folds = len(experiment.splits)
        if experiment.design == "out-of-fold":
            notes.append(
                "Test scores are out-of-fold: each row was scored once, "
                f"by the one of {folds} models that had not seen it."
            )
        elif experiment.design == "shared-test":
            notes.append(
                f"Test scores are the mean of {folds} models, "
                "each validated on one fold of the training data."
            )
        if folds > 1:
            notes.append(
                f"The saved model is {'a refit on all rows' if refit else 'that of the first fold'}."
            )
        whole = (
            experiment.splits[0].test.examples
            if self._shared_test
            else sum(split.test.examples for split in experiment.splits)
        )
        if len(self._test.gold) < whole:
            notes.append(
                "To keep to the budget, "
                f"all models were scored on one random sample of {len(self._test.gold):,} "
                f"of the {whole:,} test examples. evaluate scores them all."
            )
        if not len(self._validation.gold):
            notes.append(
                "There were too few rows to hold any out for validation, so nothing was tuned or calibrated."
            )
        if manifest_of(saved.trials[0].trained.model).origin.one_target:
            notes.append(ONE_TARGET)
        if experiment.options.precision and saved.trials[0].calibration.accept_from is None:
            notes.append(
                f"On validation rows no confidence reaches a precision of {experiment.options.precision:g}, "
                f"so {saved.name} accepts nothing."
            )
        return tuple(notes)

    def _validation_scores(self, trials: Sequence[Trial]) -> Scores | None:
        scores, parts = (
            _score_any(self.validation_answers(trials)),
            [s.validation for s in self.experiment.splits],
        )
        return scores and _with_extraction(
            scores, parts, trials, [trial.extracted_in_validation for trial in trials]
        )

    def _test_scores(self, trials: Sequence[Trial]) -> Scores:
        answers = self.test_answers(trials)
        scores = _with_extraction(
            score(answers, self._overlap), self.tests, trials, [trial.extracted_in_test for trial in trials]
        )
        threshold = trials[0].calibration.accept_from
        if threshold is None:
            return scores
        accepted = [
            t.calibration.accepts(t.test_probabilities[: rows.examples])
            for t, rows in zip(trials, self.tests, strict=True)
        ]
        return replace(
            scores, accepted=acceptance(answers.right.ravel(), np.concatenate(accepted), threshold)
        )

    def _folds(self, trials: Sequence[Trial]) -> list[Fold]:
        test, validation = self.test_answers(trials), self.validation_answers(trials)
        return [
            Fold(
                validation=_score_any(validation.where(self._validation_folds == fold)),
                test=score(
                    test.answered(test.predicted[fold])
                    if self._shared_test
                    else test.where(self._test_folds == fold)
                ),
                train_seconds=trial.costs.train_seconds,
                training=trial.trained.training,
                replay=trial.trained.model.spec,
            )
            for fold, trial in enumerate(trials)
        ]

    def _best_of(self, families: tuple[Family, ...]) -> Entrant | None:
        """Out of fold, each split picks by its own validation rows: the others' are among its test rows."""
        members = [contender for contender in self.done if contender.entry.family in families]
        if not members:
            return None

        def best_on(rows: Flags) -> Contender:
            return max(
                members, key=lambda c: self.validation_answers(c.trials).where(rows).value(self._metric)
            )

        by_fold = self.experiment.design == "out-of-fold"
        return self._entrant(
            [best_on((self._validation_folds == fold) | (not by_fold)) for fold in range(len(self.tests))]
        )

    def _entrant(self, picks: Sequence[Contender]) -> Entrant:
        """Make one side of the verdict from the contender that each split picked."""
        counts = Counter(pick.name for pick in picks)
        usual = max(picks, key=lambda pick: counts[pick.name])
        trials = [pick.trials[fold] for fold, pick in enumerate(picks)]
        return Entrant(
            name=usual.name,
            title=_title(usual, alone=len(counts) == 1),
            test=self.test_answers(trials),
            texts_per_second=_speed(usual),
            cut_short=usual.cut_short,
        )


def _score_any(answers: Answers) -> Scores | None:
    return score(answers) if len(answers.gold) else None


def _with_extraction(
    scores: Scores, parts: Sequence[Dataset], trials: Sequence[Trial], found: Sequence[Integers]
) -> Scores:
    """Add the extraction scores. Each sequence has one entry per split."""
    if parts[0].task != "aspect":
        return scores
    each = zip(parts, trials, found, strict=True)
    return with_extraction(scores, ((part, trial.aspects(rows, len(part))) for part, trial, rows in each))


def _speed(contender: Contender) -> float:
    return contender.trials[0].costs.texts_per_second or 0.0


def _title(contender: Contender, *, alone: bool) -> str:
    """`alone` is false where the folds chose different models, and this one was the commonest."""
    name = contender.spec.name
    if contender.entry.family == "tfidf":
        return f"TF-IDF with {name if alone else 'the best learner of each fold'}"
    path = (contender.trials[0].trained.training.encoder or "").replace("\\", "/")
    encoder = path.rstrip("/").rpartition("/")[2]
    title = contender.entry.title.format(encoder=encoder, name=name)
    return title if alone else f"the best transformer of each fold (mostly {title})"

"""Trials become results and a verdict. Here, and only here, predictions meet the test labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textverdict.arrays import Flags, Integers
from textverdict.data.dataset import Dataset, concatenate
from textverdict.data.examples import example_rows, label_matrix, text_hashes
from textverdict.evaluation.calibration import Calibration
from textverdict.evaluation.extraction import with_extraction, with_opinion_scores
from textverdict.evaluation.intervals import beats_chance
from textverdict.evaluation.precision import HeldOut
from textverdict.evaluation.recommendation import Candidate, recommend
from textverdict.evaluation.scores import Acceptance, Answers, Scores, acceptance, score
from textverdict.evaluation.verdict import Entrant, Verdict, reach_verdict
from textverdict.experiment.contender import Contender
from textverdict.experiment.design import Experiment
from textverdict.experiment.results import DataSummary, Fold, Result
from textverdict.experiment.runner import scored_rows
from textverdict.experiment.trial import Trial
from textverdict.models.catalogue import Family
from textverdict.runtime.model import finds_opinions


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
            self._overlap = _seen(test, experiment.data)
        elif experiment.options.protocol == "paper":
            self._overlap = np.concatenate(
                [_seen(rows, s.train) for rows, s in zip(self.tests, splits, strict=True)]
            )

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

    def over_seeds(self, picks: Sequence[Contender]) -> Answers:
        """Gather the test predictions of every seed. `picks` has the contender that each split chose."""
        seeds = min(1 + len(pick.repeats) for pick in picks)
        each = (
            self.test_answers([(pick.trials, *pick.repeats)[seed][fold] for fold, pick in enumerate(picks)])
            for seed in range(seeds)
        )
        return replace(
            self._test, predicted=np.concatenate([answers.predicted for answers in each]), seeds=seeds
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
            test=self.test_scores(trials) if first and len(self._test.gold) else None,
            train_seconds=first.costs.train_seconds if first else None,
            texts_per_second=first.costs.texts_per_second if first else None,
            training=first.trained.training if first else None,
            replay=first.trained.model.spec if first else None,
            size_bytes=first.costs.size_bytes if first else None,
            folds=folds,
            spread=float(np.std([fold.test.of(self._metric) for fold in folds], ddof=1)) if folds else None,
            seeds=tuple(self.over_seeds([contender] * len(trials)).seed_values(self._metric))
            if contender.repeats
            else None,
        )

    def recommended(self, tolerance: float | None, fold: int | None = None) -> Contender:
        """Choose on all the validation rows, or on those of one fold."""
        rows = (self._validation_folds == fold) | (fold is None)
        if not rows.any():
            return next((c for c in self.done if c.entry.family != "floor"), self.done[0])
        candidates = [
            Candidate(c.name, self.validation_answers(c.trials).where(rows), c.texts_per_second)
            for c in self.done
        ]
        name = recommend(candidates, self._metric, tolerance, self.experiment.options.seed)
        return next(contender for contender in self.done if contender.name == name)

    def choices(self, recommended: Contender, tolerance: float | None) -> list[Contender]:
        """Return the contender that speaks for the recommendation on each split's test rows.

        Out of fold that is each fold's own choice, as the other folds validate on its test rows.
        """
        if self.experiment.design != "out-of-fold":
            return [recommended] * len(self.tests)
        return [self.recommended(tolerance, fold) for fold in range(len(self.tests))]

    def verdict(self, recommended: Contender, choices: Sequence[Contender]) -> Verdict:
        best = self._best_of(("tfidf", "transformer", "network", "combined"))
        chosen = self.test_answers([choice.trials[fold] for fold, choice in enumerate(choices)])
        return reach_verdict(
            transformer=self._best_of(("transformer",)),
            tfidf=self._best_of(("tfidf",)),
            recommended=self._entrant([recommended] * len(self.tests)),
            majority=self._entrant([self.done[0]] * len(self.tests)),
            others=[best] if best else [],
            metric=self._metric,
            seed=self.experiment.options.seed,
            out_of_fold_score=chosen.value(self._metric) if self.experiment.design == "out-of-fold" else None,
        )

    def has_learnt(self, contender: Contender) -> bool:
        """Say whether the contender clearly beats a model that never reads the text."""
        shares = label_matrix(self.experiment.data, self.experiment.labels).sum(axis=0, keepdims=True)
        shares = shares / max(self.experiment.data.examples, 1)
        majority = self._test.answered(Calibration(self._test.multilabel).decide(shares))
        return beats_chance(
            self.test_answers(contender.trials), majority, self._metric, self.experiment.options.seed
        )

    def held_out(self, trials: Sequence[Trial], fold: int = 0) -> HeldOut:
        """Return the examples that set the threshold for a precision: the saved model's, or one fold's.

        A refit on all rows has no validation rows, so its threshold rests on the out-of-fold predictions.
        """
        if self.experiment.refits:
            return self._tested(trials)
        split, trial = self.experiment.splits[fold], trials[fold]
        right = self.validation_answers(trials).right[0, self._validation_folds == fold]
        confidence = trial.calibration.confidence(trial.trained.validation_probabilities)
        return HeldOut(confidence, right, _texts(split.validation)).where(
            ~_seen(split.validation, split.train)
        )

    def acceptance(self, trials: Sequence[Trial], precision: float) -> Acceptance | None:
        """Score the saved threshold, if there is one. No test row helps to set the one that judges it."""
        if (saved := self.held_out(trials).threshold(precision)) is None:
            return None
        tested = self._tested(trials)
        thresholds = [
            (
                tested.where(self._test_folds != fold)
                if self.experiment.refits
                else self.held_out(trials, fold)
            ).threshold(precision)
            for fold in range(len(trials))
        ]
        least = np.array([np.inf if threshold is None else threshold for threshold in thresholds])
        unfamiliar = np.concatenate(
            [trial.test_unfamiliar[: rows.examples] for trial, rows in zip(trials, self.tests, strict=True)]
        )
        return acceptance(tested.right, (tested.confidence >= least[self._test_folds]) & ~unfamiliar, saved)

    def _tested(self, trials: Sequence[Trial]) -> HeldOut:
        confidences = [
            trial.calibration.confidence(trial.test_probabilities[: rows.examples])
            for trial, rows in zip(trials, self.tests, strict=True)
        ]
        right = self.test_answers(trials).right.ravel()
        return HeldOut(np.concatenate(confidences), right, np.concatenate(list(map(_texts, self.tests))))

    def data(self) -> DataSummary:
        given, first = self.experiment.given, self.experiment.splits[0]
        absorbed = any(self.experiment.absorbs_validation(contender.entry) for contender in self.done)
        return DataSummary(
            name=given.data.source.name,
            task=given.data.task,
            language=given.language.name,
            label_counts=given.data.label_counts,
            train=first.train.examples + first.validation.examples * absorbed,
            validation=len(self._validation.gold),
            test=len(self._test.gold),
            warnings=given.warnings,
        )

    def _validation_scores(self, trials: Sequence[Trial]) -> Scores | None:
        scores, parts = (
            _score_any(self.validation_answers(trials)),
            [s.validation for s in self.experiment.splits],
        )
        return scores and _with_extraction(
            scores, parts, trials, [(t.extracted_in_validation, t.opinions_in_validation) for t in trials]
        )

    def test_scores(self, trials: Sequence[Trial]) -> Scores:
        answers = self.test_answers(trials)
        scores = _with_extraction(
            score(answers, self._overlap),
            self.tests,
            trials,
            [(t.extracted_in_test, t.opinions_in_test) for t in trials],
        )
        precision = self.experiment.options.precision
        return replace(scores, accepted=self.acceptance(trials, precision)) if precision else scores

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
        return Entrant(
            name=usual.name,
            title=_title(usual, alone=len(counts) == 1),
            test=self.over_seeds(picks),
            texts_per_second=usual.texts_per_second,
            cut_short=usual.cut_short,
        )


def _texts(rows: Dataset) -> Integers:
    """Give each example a number that stands for its text."""
    return text_hashes(rows.texts)[example_rows(rows)]


def _seen(rows: Dataset, training: Dataset) -> Flags:
    """Mark the examples whose text is also in `training`."""
    return np.isin(_texts(rows), text_hashes(training.texts))


def _score_any(answers: Answers) -> Scores | None:
    return score(answers) if len(answers.gold) else None


def _with_extraction(
    scores: Scores,
    parts: Sequence[Dataset],
    trials: Sequence[Trial],
    found: Sequence[tuple[Integers, Integers]],
) -> Scores:
    """Add the extraction scores. Each sequence has one entry per split."""
    if parts[0].task != "aspect":
        return scores
    each = list(zip(parts, trials, found, strict=True))
    scores = with_extraction(scores, ((part, t.aspects(rows, len(part))) for part, t, (rows, _) in each))
    if not all(finds_opinions(trial.trained.model) for trial in trials):
        return scores
    return with_opinion_scores(scores, ((part, t.opinions(rows, len(part))) for part, t, (_, rows) in each))


def _title(contender: Contender, *, alone: bool) -> str:
    """`alone` is false where the folds chose different models, and this one was the commonest."""
    name = contender.spec.name
    if contender.entry.family == "tfidf":
        return f"TF-IDF with {name if alone else 'the best learner of each fold'}"
    path = (contender.trials[0].trained.training.encoder or "").replace("\\", "/")
    encoder = path.rstrip("/").rpartition("/")[2]
    title = contender.entry.title.format(encoder=encoder, name=name)
    if contender.spec.settings.get("untouched"):
        title = f"the untouched {contender.spec.settings['start_from']}"
    return title if alone else f"the best transformer of each fold (mostly {title})"

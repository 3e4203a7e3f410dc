"""The `Schedule` puts the contenders in order, cheapest first, and shares the budget out among them."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import groupby

from textverdict.clock import format_seconds, now
from textverdict.errors import InputError, TooCostlyError, is_full_disk, is_out_of_memory
from textverdict.experiment.budget import Budget
from textverdict.experiment.contender import Contender, Status
from textverdict.experiment.runner import REFIT_COST, Runner
from textverdict.models.catalogue import Family, entry_for, learner_for
from textverdict.models.context import TimeLimit
from textverdict.models.spec import Spec

_ORDER: tuple[Family, ...] = ("floor", "tfidf", "transformer", "combined")
_TFIDF_SHARE_BESIDE_NETWORKS = 0.2
_SECONDS_TO_LOAD_A_NETWORK = 4.0
# Fine-tuning imports more, and each fit must time a few steps, take at least eight, and save its weights.
_SECONDS_TO_START_FINE_TUNING, _SECONDS_FOR_EACH_FIT = 10.0, 6.0

log = logging.getLogger(__name__)


class Schedule:
    def __init__(
        self,
        runner: Runner,
        budget: Budget,
        named: Sequence[Spec],
        unasked: Sequence[Spec] = (),
        *,
        essential: bool = False,
    ) -> None:
        """Check what the user `named`. An `essential` contender that cannot be trained ends the run."""
        self.runner, self.budget, self._essential = runner, budget, essential
        self.contenders: list[Contender] = []
        experiment = runner.experiment
        self.fits = len(experiment.splits) * experiment.options.seeds + REFIT_COST * experiment.refits
        self.named = _with_members(named, unasked)
        for spec in self.named:
            if essential:
                self._refuse_if_hopeless(spec)
            learner_for(spec, experiment.data.task).check(runner.hardware)
        self._specs = sorted(_with_members([*unasked, *named]), key=lambda spec: (_wave(spec), _cost(spec)))
        budget.reserved = min(2 + len(experiment.splits), 0.1 * budget.seconds) + 0.015 * budget.seconds

    @property
    def done(self) -> list[Contender]:
        return [contender for contender in self.contenders if contender.status == "done"]

    @property
    def waiting(self) -> list[Spec]:
        entered = {contender.spec for contender in self.contenders}
        return [spec for spec in self._specs if spec not in entered]

    def run(self, up_to: Family = "combined") -> None:
        """Train the waiting contenders, as far as the family `up_to`."""
        executor = self.runner.executor
        for (stage, *_), group in groupby(self.waiting, _wave):
            wave = list(group)
            if stage <= _ORDER.index(up_to):
                at_once = min(executor.slots, len(wave))
                # With no budget to share out, the cluster's own queue keeps every worker busy.
                workers = executor.slots // (1 if math.isinf(self.budget.seconds) else at_once)
                try:
                    executor.together(
                        [partial(self._enter, spec, at_once, workers) for spec in wave], at_once
                    )
                finally:
                    self.contenders.sort(key=lambda contender: self._specs.index(contender.spec))

    def add(self, specs: Sequence[Spec]) -> None:
        """Enter contenders that the results so far call for."""
        self._specs += specs

    def skip(self, spec: Spec, reason: str, status: Status = "skipped") -> None:
        log.warning(f"{spec} {'failed' if status == 'failed' else 'was skipped'}: {reason}")
        self.contenders.append(Contender(spec, [], status, reason))

    def _refuse_if_hopeless(self, spec: Spec) -> None:
        """Refuse a budget that would be spent on loading torch and finding out that it is too short."""
        entry = entry_for(spec.name)
        least = _SECONDS_TO_START_FINE_TUNING + _SECONDS_FOR_EACH_FIT * self.fits
        # An encoder of the user's choice may be tiny, and given steps are taken whatever they cost.
        is_usual = not {"encoder", "steps"} & spec.settings.keys()
        if entry.family == "transformer" and not entry.frozen and is_usual and self.budget.seconds < least:
            raise InputError(
                f"{spec} cannot be trained: it does not fit the budget, as loading and saving its encoder "
                f"would take most of it. Give several minutes, or no --budget."
            )

    def _enter(self, spec: Spec, at_once: int, workers: int) -> None:
        """Train one contender. If it cannot be trained that is recorded, and the run goes on."""
        essential = self._essential or entry_for(spec.name).family == "floor"
        training, testing = self._shares(spec)
        training = min(training * at_once, 1.0)
        if not essential and (shortfall := self._seconds_needed(spec) / training - self.budget.left) > 0:
            return self.skip(spec, self.budget.advice(shortfall))
        try:
            self._train(spec, training, testing, workers)
        except TooCostlyError as error:
            reason = str(error)
            if error.seconds_short is not None:
                reason = self.budget.advice(error.seconds_short * self.fits / training)
            if essential:
                raise InputError(f"{spec} cannot be trained: {reason}.") from error
            self.skip(spec, reason)
        except Exception as error:
            if not essential and is_out_of_memory(error):
                return self.skip(spec, "it ran out of memory")
            # A full disk will fail the others too, but one learner's fault need not cost them their results.
            if essential or isinstance(error, OSError | CancelledError) or is_full_disk(error):
                raise
            log.debug("%s failed", spec, exc_info=True)
            if isinstance(error, InputError):
                self.skip(spec, str(error))
            else:
                self.skip(spec, f"{type(error).__name__}: {error}", "failed")

    def _train(self, spec: Spec, training: float, testing: float, workers: int) -> None:
        budget, experiment = self.budget, self.runner.experiment
        limit = TimeLimit(
            deadline=now() + training * budget.left,
            test_seconds=testing * budget.for_testing / len(experiment.splits) / experiment.options.seeds,
            fewest_epochs=0.0 if spec in self.named else entry_for(spec.name).fewest_epochs,
        )
        contender = self.runner.train(spec, self.done, limit, budget, workers)
        for trial in contender.every_trial:
            budget.for_testing -= min(max(trial.costs.seconds - trial.trained.seconds, 0), limit.test_seconds)
        reasons = [learner_for(trial.trained.spec).why_redundant() for trial in contender.trials]
        if spec not in self.named and all(reasons):
            self.contenders.append(Contender(spec, [], "skipped", reasons[0]))
            return
        if experiment.refits:
            budget.reserved += REFIT_COST * min(trial.costs.seconds for trial in contender.trials)
        self.contenders.append(contender)
        took = format_seconds(contender.seconds)
        log.info(f"Kept {spec}, which took {took}." if contender.reused else f"Trained {spec} in {took}.")

    def _tfidf_seconds(self) -> list[float]:
        return [contender.seconds for contender in self.done if contender.entry.family == "tfidf"]

    def _shares(self, spec: Spec) -> tuple[float, float]:
        """Return the contender's shares of the time that is left for training, and of that for testing."""
        costs = [cost for cost in map(_cost, self.waiting) if cost]
        if _cost(spec):
            return _cost(spec) / sum(costs), 1 / len(costs)
        if not costs:
            return 1.0, 1.0
        return _TFIDF_SHARE_BESIDE_NETWORKS if self._tfidf_seconds() else 1.0, 0.5

    def _seconds_needed(self, spec: Spec) -> float:
        """Guess the least time, before anything is imported. The first TF-IDF model always has its turn."""
        earlier = self._tfidf_seconds()
        if not earlier or entry_for(spec.name).has_members:
            return -math.inf
        return _SECONDS_TO_LOAD_A_NETWORK if _cost(spec) else earlier[-1]


def _with_members(specs: Sequence[Spec], beside: Sequence[Spec] = ()) -> list[Spec]:
    """Return `specs` and the members that the combined ones among them need, each once."""
    every = list(dict.fromkeys(specs))
    # The list grows as it is read, since a teacher may have members of its own.
    for spec in every:
        if entry_for(spec.name).has_members:
            every += [
                member for member in learner_for(spec).members([*every, *beside]) if member not in every
            ]
    return every


def _wave(spec: Spec) -> tuple[int, bool, bool]:
    """Contenders of one wave need nothing of each other, so a cluster trains them at once."""
    entry = entry_for(spec.name)
    # A combined model comes after its members, which may be of its own family.
    family = "combined" if entry.has_members else "transformer" if entry.is_neural else entry.family
    return _ORDER.index(family), entry.has_teacher, not entry.extracts


def _cost(spec: Spec) -> float:
    entry = entry_for(spec.name)
    # Going on from a model is the likeliest to win, and cannot save time by taking a smaller encoder.
    factor = 0.25 if spec.settings.get("untouched") else 3 if spec.settings.get("start_from") else 1
    return factor * entry.cost if entry.is_neural or entry.has_teacher else 0.0

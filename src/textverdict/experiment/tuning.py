"""`tune=N`: a Bayesian search over a model's settings, on the validation rows.

Candidates are drawn in rounds, and a round learns only from the earlier ones. So the search is the same
whether a round's fits run one after another or on a cluster, and a resumed search retraces its steps.
"""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from statistics import median
from typing import Any

import optuna

from textverdict.clock import now
from textverdict.errors import InputError
from textverdict.evaluation.calibration import log_loss
from textverdict.models.catalogue import learner_type
from textverdict.models.contract import Job, Pruned
from textverdict.models.fitting import TrainedModel, fit_model, store_trained, stored_trained
from textverdict.models.settings import spell
from textverdict.models.spec import Spec
from textverdict.records import from_json
from textverdict.runtime.model import copy_files, open_model, unload
from textverdict.storage.manifest import write_json
from textverdict.storage.output import remove, whole_file
from textverdict.storage.scratch import keep_seconds, seconds_kept

# Trials drawn at random before the sampler starts to learn from them.
_RANDOM_TRIALS = 4
_ROUNDS_AIMED_AT, _SMALLEST_ROUND = 6, 2
_OUTCOME, _TRAINED, _MODEL = "outcome.json", "trained.safetensors", "model"


@dataclass(frozen=True)
class _Outcome:
    loss: float | None  # None where it was pruned, failed or had no turn
    scores: list[float]  # on validation, by epoch
    whole: bool  # not cut short by the budget
    tried: bool = True


def tune_model(spec: Spec, trials: int, job: Job, folder: Path) -> TrainedModel:
    """The first trial has the defaults, so the search never validates worse than they do.

    Settings that `spec` gives stay as they are. Trials end early where the allowance does.
    """
    base = Spec(spec.name, tuple(pair for pair in spec.given if pair[0] != "tune"))
    kind = learner_type(spec.name).settings_type
    spaces = {f.name: kind.facts(f.name).search for f in fields(kind) if f.name not in dict(base.given)}
    spaces = {name: space for name, space in spaces.items() if space}
    if not spaces:
        raise InputError(f"{base} has no setting left to tune. Leave out --tune, or some of its settings.")
    if not len(job.validation):
        return fit_model(base, job, folder)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=_RANDOM_TRIALS)
    )
    search = _Search(job, trials, job.scratch or folder.with_name(f"{folder.name}-search"))
    while (done := len(search.outcomes)) < trials and search.has_time:
        asked = [
            sampler.ask() for _ in range(min(max(trials // _ROUNDS_AIMED_AT, _SMALLEST_ROUND), trials - done))
        ]
        search.play(
            [
                base.having(
                    {name: _suggest(trial, name, space) for name, space in spaces.items()}
                    if trial.number
                    else {}
                )
                for trial in asked
            ]
        )
        for trial, outcome in zip(asked, search.outcomes[done:], strict=True):
            sampler.tell(
                trial, outcome.loss, optuna.trial.TrialState.PRUNED if outcome.loss is None else None
            )
    trained = search.keep_best(folder)
    if not job.scratch:
        remove(search.folder)
    return trained


class _Search:
    def __init__(self, job: Job, trials: int, folder: Path) -> None:
        self._job, self._trials, self.folder = job, trials, folder
        self._started = now() - seconds_kept(folder)
        self.outcomes: list[_Outcome] = []
        self._seconds_a_fit = 0.0

    @property
    def has_time(self) -> bool:
        """What a killed run had finished is gone through, whatever the time."""
        stored = (self.folder / str(len(self.outcomes)) / _OUTCOME).exists()
        return stored or not self.outcomes or self._job.time_limit.seconds_left() > 1.5 * self._seconds_a_fit

    @property
    def best(self) -> int:
        losses = [
            math.inf if o.loss is None or (n and not o.whole) else o.loss for n, o in enumerate(self.outcomes)
        ]
        return losses.index(min(losses))

    def play(self, candidates: Sequence[Spec]) -> None:
        # The median rule: a fit is given up where it is behind half of the finished ones.
        by_epoch = zip_longest(*(outcome.scores for outcome in self.outcomes))
        bars = tuple(median(score for score in scores if score is not None) for scores in by_epoch)
        tasks = [partial(self._try, n, spec, bars) for n, spec in enumerate(candidates, len(self.outcomes))]
        workers = self._job.workers
        self.outcomes += workers.together(tasks, workers.slots) if workers else [task() for task in tasks]
        for number in set(range(len(self.outcomes))) - {self.best}:
            # On resuming, a later round's best is not yet among the outcomes, and so stays.
            remove(self.folder / str(number) / _MODEL)

    def keep_best(self, folder: Path) -> TrainedModel:
        place, hardware = self.folder / str(self.best), self._job.hardware
        copy_files(open_model(place / _MODEL, hardware), folder)
        trained = stored_trained(place / _TRAINED, open_model(folder, hardware))
        note = (
            f"The best of {sum(outcome.tried for outcome in self.outcomes)} trials on the validation rows, "
            "which its validation score therefore flatters."
        )
        training = replace(trained.training, notes=(*(trained.training.notes or ()), note))
        return replace(trained, training=training, seconds=now() - self._started)

    def _try(self, number: int, spec: Spec, bars: tuple[float, ...]) -> _Outcome:
        place = self.folder / str(number)
        if (place / _OUTCOME).exists():
            return from_json(_Outcome, json.loads((place / _OUTCOME).read_bytes()))
        if number and self._job.time_limit.seconds_left() <= 1.5 * self._seconds_a_fit:
            return _Outcome(None, [], False, tried=False)
        job = replace(self._job, progress=self._part(number), prune_below=bars, scratch=place / "scratch")
        remove(place / _MODEL)
        try:
            trained = fit_model(spec, job, place / _MODEL)
        except (Pruned, InputError):
            # A drawn setting may diverge or be too slow; that the defaults do is the user's to know.
            if not number:
                raise
            outcome = _Outcome(None, [], False)
        else:
            unload(trained.model)
            store_trained(trained, place / _TRAINED)
            self._seconds_a_fit = trained.seconds
            outcome = _Outcome(
                log_loss(trained.validation_probabilities, job.validation_targets, job.multilabel),
                [score for _, _, score in trained.training.curve or ()],
                trained.training.stopped_by != "budget",
            )
        with whole_file(place / _OUTCOME) as draft:
            write_json(draft, outcome)
        remove(place / "scratch")
        if not job.workers:
            keep_seconds(self.folder, now() - self._started)
        return outcome

    def _part(self, done: int) -> Callable[[float], None]:
        return lambda fraction: self._job.progress((done + fraction) / self._trials)


def _suggest(trial: optuna.Trial, name: str, space: Any) -> str:
    if isinstance(space, list):
        return spell(trial.suggest_categorical(name, space))
    return f"{trial.suggest_float(name, *space, log=True):.3g}"

"""`tune=N` runs a Bayesian search over a model's settings, on the validation rows.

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

from textverdict.clock import now
from textverdict.errors import InputError
from textverdict.evaluation.calibration import log_loss
from textverdict.experiment.executors import Executor
from textverdict.experiment.store import store_trained, stored_trained
from textverdict.models.catalogue import learner_type
from textverdict.models.contract import Context, Problem, Pruned
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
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


def fit_or_tune(
    spec: Spec, problem: Problem, context: Context, folder: Path, executor: Executor
) -> TrainedModel:
    """Fit `spec`, after a search over the settings that it leaves open if it asks for one.

    The first trial has the defaults, so the search never validates worse than they do. Trials end early
    where the time does.
    """
    base, trials = spec.without("tune"), spec.settings.get("tune", 0)
    if not trials:
        return executor.fit(base, problem, context, folder)
    import optuna

    kind = learner_type(spec.name).settings_type
    spaces = {f.name: kind.info(f.name).search for f in fields(kind) if f.name not in base.settings}
    spaces = {name: space for name, space in spaces.items() if space}
    if not spaces:
        raise InputError(f"{base} has no setting left to tune. Leave out --tune, or some of its settings.")
    if not len(problem.validation):
        return executor.fit(base, problem, context, folder)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=problem.seed, n_startup_trials=_RANDOM_TRIALS)
    )
    search = _Search(
        problem, context, executor, trials, context.scratch or folder.with_name(f"{folder.name}-search")
    )
    while (done := len(search.outcomes)) < trials and search.has_time:
        asked = [
            sampler.ask() for _ in range(min(max(trials // _ROUNDS_AIMED_AT, _SMALLEST_ROUND), trials - done))
        ]
        search.play([base.having(**_suggest(trial, spaces)) for trial in asked])
        for trial, outcome in zip(asked, search.outcomes[done:], strict=True):
            sampler.tell(
                trial, outcome.loss, optuna.trial.TrialState.PRUNED if outcome.loss is None else None
            )
    trained = search.keep_best(folder)
    if not context.scratch:
        remove(search.folder)
    return trained


class _Search:
    def __init__(
        self, problem: Problem, context: Context, executor: Executor, trials: int, folder: Path
    ) -> None:
        self._problem, self._context, self._executor = problem, context, executor
        self._trials, self.folder = trials, folder
        self._started = now() - seconds_kept(folder)
        self.outcomes: list[_Outcome] = []
        self._seconds_a_fit = 0.0

    @property
    def has_time(self) -> bool:
        """Say whether to go on. What a killed run had finished is gone through, whatever the time."""
        stored = (self.folder / str(len(self.outcomes)) / _OUTCOME).exists()
        return (
            stored or not self.outcomes or self._context.time_limit.seconds_left() > 1.5 * self._seconds_a_fit
        )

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
        self.outcomes += self._executor.together(tasks, self._executor.slots)
        for number in set(range(len(self.outcomes))) - {self.best}:
            # On resuming, a later round's best is not yet among the outcomes, and so stays.
            remove(self.folder / str(number) / _MODEL)

    def keep_best(self, folder: Path) -> TrainedModel:
        place, hardware = self.folder / str(self.best), self._context.hardware
        copy_files(open_model(place / _MODEL, hardware), folder)
        trained = stored_trained(place / _TRAINED, open_model(folder, hardware))
        note = (
            f"The best of {sum(outcome.tried for outcome in self.outcomes)} trials on the validation rows, "
            "which its validation score therefore flatters."
        )
        training = replace(trained.training, notes=(*(trained.training.notes or ()), note))
        if sum(outcome.tried for outcome in self.outcomes) < self._trials:
            training = replace(training, stopped_by="budget")
        return replace(trained, training=training, seconds=now() - self._started)

    def _try(self, number: int, spec: Spec, bars: tuple[float, ...]) -> _Outcome:
        place = self.folder / str(number)
        if (place / _OUTCOME).exists():
            return from_json(_Outcome, json.loads((place / _OUTCOME).read_bytes()))
        if number and self._context.time_limit.seconds_left() <= 1.5 * self._seconds_a_fit:
            return _Outcome(None, [], False, tried=False)
        scratch = place / "scratch" if self._context.scratch else None
        context = replace(self._context, progress=self._part(number), prune_below=bars, scratch=scratch)
        remove(place / _MODEL)
        try:
            trained = self._executor.fit(spec, self._problem, context, place / _MODEL)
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
                log_loss(
                    trained.validation_probabilities,
                    self._problem.validation_targets,
                    self._problem.multilabel,
                ),
                [score for _, _, score in trained.training.curve or ()],
                trained.training.stopped_by != "budget",
            )
        with whole_file(place / _OUTCOME) as draft:
            write_json(draft, outcome)
        remove(place / "scratch")
        if not self._executor.remote:
            keep_seconds(self.folder, now() - self._started)
        return outcome

    def _part(self, done: int) -> Callable[[float], None]:
        return lambda fraction: self._context.progress((done + fraction) / self._trials)


def _suggest(trial: Any, spaces: dict[str, Any]) -> dict[str, Any]:
    """Draw a value for each setting. A space is a list of choices, or the two ends of a range."""
    return {
        name: trial.suggest_categorical(name, space)
        if isinstance(space, list)
        else float(f"{trial.suggest_float(name, *space, log=True):.3g}")
        for name, space in spaces.items()
        if trial.number
    }

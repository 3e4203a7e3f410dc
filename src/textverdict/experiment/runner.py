"""The `Runner` gives one contender its trials, and takes from the store those that have been run before."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from textverdict.clock import stage_reporter
from textverdict.experiment.budget import Budget
from textverdict.experiment.contender import Contender
from textverdict.experiment.design import Experiment
from textverdict.experiment.executors import Executor
from textverdict.experiment.keys import experiment_key, files_key, key_of
from textverdict.experiment.store import store_plan, stored_plan
from textverdict.experiment.trial import THIS_MACHINE, Trial, run_trial, seconds_stored, stored_trial
from textverdict.models.catalogue import entry_for, learner_for
from textverdict.models.context import Context, TimeLimit
from textverdict.models.fitting import planned
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import manifest_of
from textverdict.storage.output import remove
from textverdict.version import source_digest

# A refit has more rows than a fold.
REFIT_COST = 1.3
# What the first fold's budget decided holds for the others. Nothing that labels decided does.
_SET_BY_BUDGET = ("steps", "rows")


class Runner:
    def __init__(self, experiment: Experiment, store: Path, executor: Executor | None = None) -> None:
        self.experiment, self.executor = experiment, executor or Executor()
        self.hardware = Hardware.choose(experiment.options.threads, experiment.options.device)
        self._store, self._used = store, set[Path]()
        self._shared: dict[Any, Any] = {}

    def context(self, stage: str, time_limit: TimeLimit | None = None) -> Context:
        progress = stage_reporter(self.experiment.options.progress, stage)
        return Context(self.hardware, time_limit or TimeLimit(), progress, shared=self._shared)

    def train(
        self, spec: Spec, done: Sequence[Contender], limit: TimeLimit, budget: Budget, workers: int
    ) -> Contender:
        """Run a trial on each split within `limit`, `workers` at a time. `done` have had theirs."""
        splits, folder = self.experiment.splits, self._folder(spec, done)
        folds = range(len(splits))

        def fit_inputs(fold: int) -> tuple[Problem, Context]:
            # The first fold runs alone, as it sets the others' steps.
            fits = (
                (fold == 0)
                + math.ceil((len(folds) - max(fold, 1)) / workers)
                + REFIT_COST * self.experiment.refits
            )
            shares_work = entry_for(spec.name).frozen and not self.executor.remote
            own = replace(limit, test_examples=splits[fold].test.examples).divided(1 if shares_work else fits)
            stage = spec.name + (f", fold {fold + 1} of {len(folds)}" if len(folds) > 1 else "")
            others = {other.spec: other.trials[fold].trained for other in done}
            return self.experiment.problem(splits[fold].train, splits[fold].validation, others), self.context(
                stage, own
            )

        def run(plan: Spec, fold: int) -> Trial:
            if trial := stored_trial(folder / str(fold), self.hardware):
                return trial
            test = splits[fold].test.take(range(scored_rows(self.experiment, done, fold))).items()
            earlier = {other.spec: other.trials[fold] for other in done}
            return run_trial(
                plan, *fit_inputs(fold), self.executor, test, earlier, folder / str(fold), timed=fold == 0
            )

        with THIS_MACHINE:
            plan = self._plan(spec, folder, budget.seconds, *fit_inputs(0))
        resumed = sum(seconds_stored(folder / str(fold)) for fold in folds) / workers
        budget.charge(resumed)
        limit = replace(limit, deadline=limit.deadline - resumed)
        trials = [run(plan, 0)] if limit.limited else []
        for first in trials:
            plan = plan.having(
                **{key: value for key, value in first.trained.spec.given if key in _SET_BY_BUDGET}
            )
        trials += self.executor.together([partial(run, plan, fold) for fold in folds[len(trials) :]], workers)
        return Contender(spec, trials)

    def refit(self, contender: Contender, done: Sequence[Contender]) -> TrainedModel:
        """Train on all rows, with the settings and the calibration of the first fold."""
        first, data = contender.trials[0], self.experiment.data
        by_spec = {other.spec: other for other in done}
        others = {other.spec: other.trials[0].trained for other in done if other.entry.extracts}
        for member in map(by_spec.__getitem__, first.trained.members):
            others[member.trials[0].trained.spec] = self.refit(member, done)
        problem = self.experiment.problem(self.experiment.shuffled(data), data.take([]), others)
        folder = self._store / f"refit-{key_of(contender.name)}"
        remove(folder)
        context = self.context(f"{contender.spec.name} on all rows")
        return self.executor.fit(first.trained.spec, problem, context, folder, first.calibration)

    def tidy(self) -> None:
        """Remove from the store all that this run has not used."""
        for folder in set(self._store.glob("*")) - self._used:
            remove(folder)

    @cached_property
    def _experiment_key(self) -> str:
        return experiment_key(self.experiment)

    def _folder(self, spec: Spec, done: Sequence[Contender]) -> Path:
        """A contender's trials lie under a key of all that decides their results, apart from the budget."""
        entry, learner = entry_for(spec.name), learner_for(spec, self.experiment.data.task)
        builds_on = [
            [manifest_of(trial.trained.model).files for trial in other.trials]
            for other in done
            if (entry.has_members and not other.entry.has_members)
            or (entry.is_neural and other.entry.extracts)
        ]
        facts = (spec, files_key(spec), learner.device(self.hardware), builds_on, source_digest())
        folder = self._store / key_of(self._experiment_key, *facts)
        self._used.add(folder)
        return folder

    def _plan(self, spec: Spec, folder: Path, budget: float, problem: Problem, context: Context) -> Spec:
        """Return the stored plan, unless a larger budget changes it or can finish what was cut short."""
        stored = stored_plan(folder)
        if stored and stored[1] >= budget:
            return stored[0]
        if self.experiment.options.protocol == "paper" and hasattr(learner_for(spec).settings, "checkpoint"):
            spec = Spec(spec.name).having(**{"checkpoint": "best", **spec.settings})
        plan = planned(spec, problem, context)
        if stored:
            trials = [stored_trial(path, self.hardware) for path in folder.iterdir() if path.is_dir()]
            if plan.settings != stored[0].settings or not all(
                t and not Contender(spec, [t]).cut_short for t in trials
            ):
                remove(folder)
        store_plan(folder, plan, budget)
        return plan


def scored_rows(experiment: Experiment, done: Sequence[Contender], fold: int) -> int:
    """Count the first test rows of a split that every finished contender has scored."""
    folds = range(len(experiment.splits)) if experiment.design == "shared-test" else [fold]
    return min(
        [len(experiment.splits[fold].test), *(c.trials[f].costs.test_rows for c in done for f in folds)]
    )

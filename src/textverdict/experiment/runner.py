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
from textverdict.experiment.trial import (
    THIS_MACHINE,
    Trial,
    is_finished,
    run_trial,
    seconds_stored,
    stored_trial,
)
from textverdict.models.catalogue import entry_for, learner_for
from textverdict.models.context import Context, TimeLimit
from textverdict.models.fitting import planned
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import manifest_of
from textverdict.storage.manifest import MANIFEST, read_manifest
from textverdict.storage.output import remove
from textverdict.version import source_digest

# A refit has more rows than a fold.
REFIT_COST = 1.5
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
        """Run a trial on each split and with each seed within `limit`, `workers` at a time."""
        experiment, entry, folder = self.experiment, entry_for(spec.name), self._folder(spec, done)
        folds = len(experiment.splits)
        # The trials are numbered fold by fold within each seed.
        numbers = range(
            folds * (1 if entry.has_members or entry.family == "floor" else experiment.options.seeds)
        )

        def fit_inputs(number: int) -> tuple[Problem, Context]:
            repeat, fold = divmod(number, folds)
            split, others = (
                experiment.splits[fold],
                {other.spec: other.trials[fold].trained for other in done},
            )
            problem = experiment.problem(split.train, split.validation, others)
            # The first trial runs alone, as it sets the others' steps.
            fits = (
                (number == 0)
                + math.ceil((len(numbers) - max(number, 1)) / workers)
                + REFIT_COST * experiment.refits
            )
            shares_work = entry.frozen and not self.executor.remote
            own = replace(limit, test_examples=split.test.examples).divided(1 if shares_work else fits)
            stage = spec.name + (f", trial {number + 1} of {len(numbers)}" if len(numbers) > 1 else "")
            return replace(problem, seed=(problem.seed + repeat) % 2**32), self.context(stage, own)

        def run(plan: Spec, number: int) -> Trial:
            fold, place = number % folds, folder / str(number)
            return stored_trial(place, self.hardware) or run_trial(
                plan,
                *fit_inputs(number),
                self.executor,
                experiment.splits[fold].test.take(range(scored_rows(experiment, done, fold))).items(),
                {other.spec: other.trials[fold] for other in done},
                place,
                timed=number == 0,
                absorbs_validation=experiment.absorbs_validation(entry),
                resumable=experiment.options.out is not None,
            )

        with THIS_MACHINE:
            plan = self._plan(spec, folder, budget.seconds, *fit_inputs(0))
        reused = all(is_finished(folder / str(number)) for number in numbers)
        resumed = sum(seconds_stored(folder / str(number)) for number in numbers) / workers
        budget.charge(resumed)
        limit = replace(limit, deadline=limit.deadline - resumed)
        trials = [run(plan, 0)] if limit.limited else []
        for first in trials:
            plan = plan.having(
                **{key: value for key, value in first.trained.spec.given if key in _SET_BY_BUDGET}
            )
        trials += self.executor.together([partial(run, plan, n) for n in numbers[len(trials) :]], workers)
        repeats = [trials[n : n + folds] for n in numbers[folds::folds]]
        return Contender(spec, trials[:folds], repeats=repeats, reused=reused)

    def scratch(self, spec: Spec) -> Path:
        """Return a place for a model that is no trial, and is not kept after the run."""
        return self._store / f"scratch-{key_of(spec)}"

    def tidy(self) -> None:
        """Remove from the store all that this run has not used."""
        for folder in set(self._store.glob("*")) - self._used:
            remove(folder)
        # The float weights of any but a contender's first trial are large, and are never handed over.
        for manifest in self._store.glob(f"*/[!0]*/model/{MANIFEST}"):
            stored = read_manifest(manifest.parent)
            for name in stored.files:
                if name.endswith(stored.optional):
                    remove(manifest.parent / name)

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
            or (entry.has_teacher and not other.entry.has_teacher)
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
    scored = (trials[f].costs.test_rows for c in done for trials in (c.trials, *c.repeats) for f in folds)
    return min([len(experiment.splits[fold].test), *scored])

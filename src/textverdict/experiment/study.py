"""Running contenders over a plan's splits, within one budget."""

import hashlib
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from textverdict.clock import OnProgress, format_seconds, now, stage_reporter
from textverdict.data.dataset import Dataset
from textverdict.data.splits import Plan, Split
from textverdict.errors import InputError, TooCostlyError, is_full_disk
from textverdict.evaluation.scores import Metric, default_metric
from textverdict.experiment.request import Options, RunData
from textverdict.experiment.results import Status
from textverdict.experiment.trial import THIS_MACHINE, Trial, begun_trial, run_trial, stored_trial
from textverdict.models.catalogue import Family, entry_for, learner_for
from textverdict.models.contract import Job, TimeLimit, Workers
from textverdict.models.fitting import TrainedModel, fit_model, planned
from textverdict.models.spec import Spec
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model
from textverdict.storage.output import remove

TEST_SHARE_OF_BUDGET = 0.25
# A refit has more rows than a fold.
_REFIT_COST = 1.3
# What the first fold's budget decided holds for the others. Nothing that labels decided does.
_SET_BY_BUDGET = ("steps", "rows")

log = logging.getLogger(__name__)


@dataclass
class Contender:
    spec: Spec
    trials: list[Trial] = field(default_factory=list)
    status: Status = "done"
    reason: str | None = None

    @property
    def name(self) -> str:
        return str(self.spec)

    @property
    def family(self) -> Family:
        return entry_for(self.spec.name).family


@dataclass(frozen=True)
class Share:
    """A contender's part of the time that is left, for training and for scoring the test rows."""

    training: float
    testing: float
    # Of a cluster: how many of its folds may run at once.
    workers: int = 1
    fewest_epochs: float = 0.0


class Study:
    def __init__(
        self,
        run_data: RunData,
        plan: Plan,
        options: Options,
        hardware: Hardware,
        work: Path,
        progress: OnProgress | None,
        started: float,
        workers: Workers | None = None,
    ) -> None:
        self.run_data, self.options, self.hardware = run_data, options, hardware
        self.design, self.splits = plan.design, plan.splits
        if run_data.test is not None:
            # In a seeded order, so that any first part is a fair sample.
            test = run_data.test.take(np.random.default_rng(options.seed).permutation(len(run_data.test)))
            self.splits = tuple(replace(split, test=test) for split in plan.splits)
        self.labels = run_data.data.labels
        self.metric: Metric = options.metric or default_metric(run_data.data)
        self.contenders: list[Contender] = []
        self.started, self.progress, self.workers = started, progress, workers
        self._work = work
        self._shared: dict[Any, Any] = {}
        self._testing_left = TEST_SHARE_OF_BUDGET * options.budget

    @property
    def done(self) -> list[Contender]:
        return [contender for contender in self.contenders if contender.status == "done"]

    @property
    def refits(self) -> bool:
        """Whether the model to save is trained again on all rows."""
        return self.design == "out-of-fold" and self.options.protocol != "paper"

    def seconds_left(self) -> float:
        """For training: what the refit, the scores and the files will need is set aside."""
        if math.isinf(self.options.budget):
            return math.inf
        refit = (
            _REFIT_COST * sum(min(t.record.seconds for t in c.trials) for c in self.done)
            if self.refits
            else 0.0
        )
        finishing = min(2 + len(self.splits), 0.1 * self.options.budget) + 0.015 * self.options.budget
        return self.options.budget - (now() - self.started) - refit - finishing

    def test_rows(self, fold: int) -> int:
        """How many of a split's test rows every finished contender has scored."""
        folds = range(len(self.splits)) if self.design == "shared-test" else [fold]
        return min(
            [len(self.splits[fold].test), *(c.trials[f].record.test_rows for c in self.done for f in folds)]
        )

    def enter(self, spec: Spec, share: Share, *, essential: bool = False) -> Contender:
        """A contender that cannot be trained is recorded and the study goes on, unless it is `essential`."""
        contender = Contender(spec)
        try:
            self._train(contender, share)
        except TooCostlyError as error:
            reason = str(error)
            if error.seconds_short is not None:
                reason = self.budget_advice(error.seconds_short * len(self.splits) / share.training)
            if essential:
                raise InputError(f"{spec} cannot be trained: {reason}.") from error
            return self.skip(spec, reason)
        except InputError as error:
            if essential:
                raise
            return self.skip(spec, str(error))
        except MemoryError:
            if essential:
                raise
            return self.skip(spec, "it ran out of memory")
        except Exception as error:
            # A full disk will fail the others too; a fault in one learner need not cost them their results.
            if essential or isinstance(error, OSError | CancelledError) or is_full_disk(error):
                raise
            log.debug("%s failed", spec, exc_info=True)
            return self.skip(spec, f"{type(error).__name__}: {error}", "failed")
        self.contenders.append(contender)
        log.info(
            f"Trained {spec} in {format_seconds(sum(trial.record.seconds for trial in contender.trials))}."
        )
        return contender

    def together(self, tasks: Sequence[Callable[[], object]], at_once: int) -> None:
        if self.workers:
            self.workers.together(tasks, at_once)
        else:
            for task in tasks:
                task()

    def budget_advice(self, seconds_short: float) -> str:
        minutes = math.ceil((self.options.budget + 1.2 * seconds_short) / 60)
        return f"it does not fit the budget; about --budget {minutes}m would admit it"

    def skip(self, spec: Spec, reason: str, status: Status = "skipped") -> Contender:
        log.warning(f"{spec} {'failed' if status == 'failed' else 'was skipped'}: {reason}")
        self.contenders.append(Contender(spec, [], status, reason))
        return self.contenders[-1]

    def final_model(self, contender: Contender, *, refit: bool) -> Model:
        return (
            self._refit(contender, self.run_data.data).model if refit else contender.trials[0].trained.model
        )

    def job(self, split: Split, stage: str, trained: Mapping[str, TrainedModel]) -> Job:
        return Job(
            train=split.train,
            validation=split.validation,
            labels=self.labels,
            metric=self.metric,
            language=self.run_data.language,
            seed=self.options.seed,
            hardware=self.hardware,
            precision=self.options.precision,
            progress=stage_reporter(self.progress, stage),
            shared=self._shared,
            trained=trained,
            workers=self.workers,
        )

    def _train(self, contender: Contender, share: Share) -> None:
        spec, folds = contender.spec, len(self.splits)
        learner = learner_for(spec, self.run_data.data.task)
        if self.options.protocol == "paper" and hasattr(learner.settings, "checkpoint"):
            spec = Spec(spec.name).having({"checkpoint": "best", **dict(spec.given)})
        deadline = now() + share.training * self.seconds_left()
        testing = share.testing * self._testing_left / folds
        folders = [self._folder(contender.name, fold) for fold in range(folds)]
        trials = {
            fold: trial for fold in range(folds) if (trial := stored_trial(folders[fold], self.hardware))
        }
        begun = {
            fold: found
            for fold in range(folds)
            if fold not in trials and (found := begun_trial(folders[fold]))
        }
        # The budget is for the whole run, however often it is started.
        spent = sum(t.record.seconds for t in trials.values()) + sum(seconds for _, seconds in begun.values())
        self.started, deadline = self.started - spent / share.workers, deadline - spent / share.workers

        def job_for(fold: int) -> Job:
            # The first fold runs alone, as it sets the others' steps.
            fits_left = (
                (fold == 0) + math.ceil((folds - max(fold, 1)) / share.workers) + _REFIT_COST * self.refits
            )
            time_limit = TimeLimit(deadline, self.splits[fold].test.examples, testing, share.fewest_epochs)
            stage = spec.name + (f", fold {fold + 1} of {folds}" if folds > 1 else "")
            job = self.job(self.splits[fold], stage, {c.name: c.trials[fold].trained for c in self.done})
            shares_work = learner.folds_share_work and not self.workers
            return replace(job, time_limit=time_limit.divided(1 if shares_work else fits_left))

        def run(fold: int, plan: Spec) -> None:
            if fold not in trials:
                test = self.splits[fold].test.take(range(self.test_rows(fold))).items()
                earlier = {other.name: other.trials[fold] for other in self.done}
                trials[fold] = run_trial(plan, job_for(fold), test, folders[fold], earlier, timed=fold == 0)

        with THIS_MACHINE:
            plan = (
                Spec.parse(trials[0].record.planned)
                if 0 in trials
                else begun[0][0]
                if 0 in begun
                else planned(spec, job_for(0))
            )
        if math.isfinite(deadline):
            run(0, plan)
            plan = self._as_first_fold(trials[0])
        self.together([partial(run, fold, plan) for fold in range(folds)], share.workers)
        contender.trials = [trials[fold] for fold in range(folds)]
        self._testing_left -= sum(
            min(max(t.record.seconds - t.trained.seconds, 0), testing) for t in contender.trials
        )

    @staticmethod
    def _as_first_fold(first: Trial) -> Spec:
        replay = dict(Spec.parse(first.trained.model.spec).given)
        return Spec.parse(first.record.planned).having(
            {key: replay[key] for key in _SET_BY_BUDGET if key in replay}
        )

    def _refit(self, contender: Contender, data: Dataset) -> TrainedModel:
        """On all rows, with the settings and the calibration of the first fold."""
        first = contender.trials[0]
        by_name = {other.name: other for other in self.done}
        members = {
            by_name[name].trials[0].trained.model.spec: self._refit(by_name[name], data)
            for name in first.trained.members
        }
        if data.task == "aspect":  # Any of them may be its finder.
            members = {other.name: other.trials[0].trained for other in self.done}
        shuffled = data.take(np.random.default_rng(self.options.seed).permutation(len(data)))
        nothing = data.take([])
        job = self.job(Split(shuffled, nothing, nothing), f"{contender.spec.name} on all rows", members)
        folder = self._folder(contender.name, "all")
        remove(folder)
        return fit_model(Spec.parse(first.trained.model.spec), job, folder, first.calibration)

    def _folder(self, name: str, fold: int | str) -> Path:
        return self._work / f"{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}-{fold}"


def with_members(specs: Sequence[Spec]) -> list[Spec]:
    """`specs` and the members that the combined ones among them need, each once."""
    every = list(dict.fromkeys(specs))
    for spec in [spec for spec in every if entry_for(spec.name).has_members]:
        every += [member for member in learner_for(spec).members(every) if member not in every]
    return every

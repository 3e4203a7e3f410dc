"""A `Contender` is one model of a run, with a trial for each split."""

from dataclasses import dataclass, field
from typing import Literal

from textverdict.experiment.trial import Trial
from textverdict.models.catalogue import Entry, entry_for
from textverdict.models.spec import Spec

Status = Literal["done", "skipped", "failed"]


@dataclass(frozen=True)
class Contender:
    spec: Spec
    trials: list[Trial] = field(default_factory=list)
    status: Status = "done"
    reason: str | None = None
    # Each further seed has its own trial for each split.
    repeats: list[list[Trial]] = field(default_factory=list)
    # An earlier start had finished all its trials.
    reused: bool = False

    @property
    def name(self) -> str:
        return str(self.spec)

    @property
    def entry(self) -> Entry:
        return entry_for(self.spec.name)

    @property
    def every_trial(self) -> list[Trial]:
        return [trial for trials in (self.trials, *self.repeats) for trial in trials]

    @property
    def seconds(self) -> float:
        return sum(trial.costs.seconds for trial in self.every_trial)

    @property
    def cut_short(self) -> bool:
        return any(trial.trained.training.stopped_by == "budget" for trial in self.every_trial)

    @property
    def texts_per_second(self) -> float:
        return self.trials[0].costs.texts_per_second or 0.0

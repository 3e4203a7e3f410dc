"""The one contract of every model.

A learner fits by writing files into a folder and naming the scorer that runs them. Everything after
that (calibration, scores, speed, prediction) goes through the folder, so every figure describes the
model as saved.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar

import numpy as np

from textverdict.arrays import Flags, Floats
from textverdict.clock import now
from textverdict.data.dataset import Dataset
from textverdict.data.examples import label_matrix
from textverdict.evaluation.calibration import Calibration
from textverdict.evaluation.scores import Answers, Metric
from textverdict.language.detect import Language
from textverdict.models.settings import Settings
from textverdict.models.spec import Spec
from textverdict.runtime.hardware import Hardware

if TYPE_CHECKING:
    from textverdict.models.fitting import TrainedModel

S = TypeVar("S", bound=Settings)
T = TypeVar("T")


@dataclass(frozen=True)
class TimeLimit:
    """The time that one fit has, which must also cover scoring the test rows afterwards."""

    deadline: float = math.inf  # on `clock.now`
    test_examples: int = 0
    # Past this, the test rows are sampled.
    test_seconds: float = math.inf
    # A network that cannot have this many is not worth its time.
    fewest_epochs: float = 0.0

    @property
    def limited(self) -> bool:
        return math.isfinite(self.deadline)

    def divided(self, fits: float) -> "TimeLimit":
        """The part of what is left that falls to the next of so many fits."""
        return replace(self, deadline=now() + (self.deadline - now()) / fits)

    def seconds_left(self, seconds_per_example: float = 0.0) -> float:
        return self.deadline - now() - min(self.test_seconds, self.test_examples * seconds_per_example)


def ignore_progress(fraction: float) -> None:
    """Unlike a lambda, it can be sent to another process."""


class Workers(Protocol):
    """Other processes that fit models, one each at a time."""

    slots: int

    def fit(
        self, spec: Spec, job: "Job", folder: Path, calibration: Calibration | None
    ) -> "TrainedModel": ...

    def together(self, tasks: Sequence[Callable[[], T]], at_once: int) -> list[T]:
        """Run tasks that spend their time waiting for `fit`."""


@dataclass(frozen=True)
class Job:
    """All that a learner is given. It never holds the test rows."""

    train: Dataset
    validation: Dataset  # may be empty
    labels: tuple[str, ...]
    metric: Metric
    language: Language
    seed: int
    hardware: Hardware
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    precision: float | None = None
    progress: Callable[[float], None] = ignore_progress
    # Per epoch: the validation score below which a search has no more use for this fit.
    prune_below: tuple[float, ...] = ()
    # A folder that outlasts a killed run, for what the fit can resume from.
    scratch: Path | None = None
    workers: Workers | None = None
    # False where the model serves only to rate the validation rows.
    needs_extractor: bool = True
    # Work that several fits of a run can use, such as features. A key says all that its value depends on.
    shared: dict[Any, Any] = field(default_factory=dict)
    # For combined models: the others that were trained on the same rows, by SPEC.
    trained: "Mapping[str, TrainedModel]" = field(default_factory=dict)

    @property
    def multilabel(self) -> bool:
        return self.train.task == "multilabel"

    @cached_property
    def targets(self) -> Flags:
        """(training examples, labels)"""
        return label_matrix(self.train, self.labels)

    @cached_property
    def questions(self) -> Answers:
        """The validation rows' gold labels, for `answered` to fill."""
        return Answers.blank(self.validation, self.labels)

    @property
    def validation_targets(self) -> Flags:
        return self.questions.gold[:, : len(self.labels)]

    def judge(self, logits: Floats) -> Answers:
        """Uncalibrated logits on the first validation examples, as answers."""
        best = logits.argmax(axis=1)[:, None] == np.arange(len(self.labels))
        # Before thresholds are fitted, a text's likeliest label counts as given.
        questions = self.questions.where(np.arange(len(self.questions.gold)) < len(logits))
        return questions.answered(best | (logits > 0) if self.multilabel else best)

    def sharing(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.shared:
            self.shared[key] = make()
        value: T = self.shared[key]
        return value

    def balances(self, setting: bool | None) -> bool:
        """Whether rare labels weigh more in the loss."""
        return self.metric == "macro_f1" and not self.multilabel if setting is None else setting

    def example_weights(self, setting: bool | None) -> Floats:
        """The square root of full balance, which lifts rare labels without drowning the common ones."""
        if not self.balances(setting):
            return np.ones(len(self.targets))
        per_label = np.maximum(self.targets.sum(axis=0), 1) ** -0.5
        weights = np.maximum((self.targets * per_label).max(axis=1), per_label.min())
        return np.asarray(weights / weights.mean())


@dataclass(frozen=True)
class TrainingRecord:
    encoder: str | None
    epochs: float | None
    examples_seen: int
    stopped_by: Literal["finished", "budget", "patience"] = "finished"
    # Per validation: epoch, mean training loss, validation score.
    curve: list[list[float]] | None = None
    precision: Literal["int8", "float32"] | None = None
    # How often int8 agreed with float32, and the validation score of each on the rows checked.
    int8_check: dict[str, float] | None = None
    notes: tuple[str, ...] | None = None


@dataclass(frozen=True)
class ModelFiles:
    """What a learner says of the files that it wrote."""

    scorer: str
    config: dict[str, Any]
    settings: Settings  # with every choice fixed
    training: TrainingRecord
    # The saved model's, if the learner has them already; a combiner's are cross-fitted.
    validation_logits: Floats | None = None
    # Its logits need no scaling, and its decisions no fitted thresholds.
    calibrated: bool = False
    encoder_revision: str | None = None
    # Of the encoders within it, by name.
    licences: dict[str, str | None] = field(default_factory=dict)
    # Its scorer also finds aspects.
    finds: bool = False
    # The keys of `Job.trained` that a combined model is made of.
    members: tuple[str, ...] = ()
    optional_files: tuple[str, ...] = ()


class Pruned(Exception):
    """A fit fell below `Job.give_up_below`."""


class Learner(ABC, Generic[S]):
    settings_type: type[S]
    # The first fold does most of the work, and the others find it in `Job.shared`.
    folds_share_work = False

    def __init__(self, settings: S) -> None:
        self.settings = settings

    def check(self, hardware: Hardware) -> None:
        """Before any training: refuse what the user named and cannot be had."""

    def members(self, others: Sequence[Spec]) -> list[Spec]:
        """Models that must be trained first, given the `others` that will be anyway."""
        return []

    def plan(self, job: Job) -> S:
        """Fix what all folds must share, such as the encoder. It looks at no label."""
        return self.settings

    @abstractmethod
    def fit(self, job: Job, folder: Path) -> ModelFiles: ...

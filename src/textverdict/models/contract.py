"""Every model keeps this one contract.

A learner fits by writing files into a folder and naming the scorer that runs them. Calibration, scores,
speed and prediction all go through that folder, so every figure describes the model as saved.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from textverdict.arrays import Flags, Floats
from textverdict.data.dataset import Item
from textverdict.models.context import Context
from textverdict.models.problem import Problem
from textverdict.models.settings import Settings
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainingRecord
from textverdict.runtime.hardware import Hardware
from textverdict.storage.manifest import Origin

__all__ = ["Context", "Encodings", "Learner", "ModelFiles", "Problem", "Pruned", "TrainingRecord"]
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Encodings:
    """A learner that saves an encoder and a linear head passes on its vectors, for familiarity."""

    vectors: Floats  # (rows, width), of texts that it learnt from
    targets: Flags  # (rows, labels)
    # This gives any texts' vectors as the saved encoder does, without computing again those that it has.
    of: Callable[[Sequence[Item]], Floats]


@dataclass(frozen=True)
class ModelFiles:
    """A learner describes the files that it wrote with this."""

    scorer: str
    config: dict[str, Any]
    settings: Settings  # Every choice is fixed.
    training: TrainingRecord
    # A learner that has the saved model's logits already gives them here. A combiner's are cross-fitted.
    validation_logits: Floats | None = None
    # Its logits need no scaling, and its decisions no fitted thresholds.
    calibrated: bool = False
    encoder_revision: str | None = None
    licences: dict[str, str | None] = field(default_factory=dict)  # The keys are encoders' names.
    members: tuple[Spec, ...] = ()  # These are keys of `Problem.trained`.
    optional_files: tuple[str, ...] = ()
    # A copy of a model that learnt from other data keeps that one's origin, and its record of texts.
    origin: Origin | None = None
    encodings: Encodings | None = None


class Pruned(Exception):
    """A fit fell below `Context.prune_below`."""


class Learner(ABC, Generic[S]):
    settings_type: type[S]

    def __init__(self, settings: S, name: str = "") -> None:
        self.settings, self.name = settings, name

    def check(self, hardware: Hardware) -> None:
        """Refuse, before any training, whatever the user named that cannot be had."""

    def device(self, hardware: Hardware) -> str:
        """Name the device that a fit would run on."""
        return "cpu"

    def members(self, others: Sequence[Spec]) -> list[Spec]:
        """Return the models that must be trained first, given the `others` that will be anyway."""
        return []

    def plan(self, problem: Problem, context: Context) -> S:
        """Fix what all folds must share, such as the encoder, without looking at any label."""
        return self.settings

    def why_redundant(self) -> str | None:
        """Given the settings that a fit chose, say why that model adds nothing to the run's others, if so."""
        return None

    @abstractmethod
    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles: ...

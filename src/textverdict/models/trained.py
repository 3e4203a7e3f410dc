"""A `TrainedModel` is a saved model, with what its training found out."""

from dataclasses import dataclass
from typing import Literal

from textverdict.arrays import Flags, Floats
from textverdict.models.spec import Spec
from textverdict.runtime.model import Model


@dataclass(frozen=True)
class TrainingRecord:
    """This is the `training` object of the results, so its field names are JSON keys."""

    encoder: str | None
    epochs: float | None
    examples_seen: int
    stopped_by: Literal["finished", "budget", "patience"] = "finished"
    # Each validation adds its epoch, the mean training loss and the validation score.
    curve: list[list[float]] | None = None
    precision: Literal["int8", "float32"] | None = None
    # This holds how often int8 agreed with float32, and the validation score of each on the rows checked.
    int8_check: dict[str, float] | None = None
    notes: tuple[str, ...] | None = None
    # A network's schedule had this many steps, and its weights are those after `kept_step` of them.
    steps: int | None = None
    kept_step: int | None = None


@dataclass(frozen=True)
class TrainedModel:
    model: Model
    spec: Spec  # Every choice is fixed, so it trains the same model again.
    training: TrainingRecord
    seconds: float
    # Both are (validation examples, labels), and come from nothing that was fitted to the example itself.
    validation_probabilities: Floats
    validation_decisions: Flags
    members: tuple[Spec, ...] = ()

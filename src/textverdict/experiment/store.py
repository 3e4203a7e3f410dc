"""Finished trials are kept on disk, so that a later start of the run need not repeat them."""

import json
from dataclasses import dataclass
from pathlib import Path

from textverdict.models.catalogue import parse_spec
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel, TrainingRecord
from textverdict.runtime.model import Model
from textverdict.storage.manifest import write_json
from textverdict.storage.output import whole_file
from textverdict.storage.scratch import store_arrays, stored_arrays

_PLAN = "plan.json"


@dataclass(frozen=True)
class _Stored:
    training: TrainingRecord
    seconds: float
    members: tuple[str, ...]


def store_trained(trained: TrainedModel, path: Path) -> None:
    """Store all but the model, whose folder is written already."""
    arrays = {"probabilities": trained.validation_probabilities, "decisions": trained.validation_decisions}
    store_arrays(path, arrays, _Stored(trained.training, trained.seconds, tuple(map(str, trained.members))))


def stored_trained(path: Path, model: Model) -> TrainedModel:
    arrays, stored = stored_arrays(path, _Stored)
    return TrainedModel(
        model,
        parse_spec(model.spec),
        stored.training,
        stored.seconds,
        arrays["probabilities"],
        arrays["decisions"],
        tuple(map(parse_spec, stored.members)),
    )


def store_plan(folder: Path, plan: Spec, budget: float) -> None:
    """Store what a contender's trials train, and the run's budget when that was decided."""
    with whole_file(folder / _PLAN) as draft:
        write_json(draft, [str(plan), budget])


def stored_plan(folder: Path) -> tuple[Spec, float] | None:
    if not (folder / _PLAN).exists():
        return None
    plan, budget = json.loads((folder / _PLAN).read_bytes())
    return parse_spec(plan), budget

"""Saving the loop's state now and then, so that a killed run goes on as if nothing had happened."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from textverdict.clock import now
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.recipe import Recipe
from textverdict.models.neural.training.step import trained_weights
from textverdict.models.neural.training.validation import History, Validator
from textverdict.storage.scratch import keep_seconds, seconds_kept, store_arrays, stored_arrays

FILE = "checkpoint.safetensors"
# A large encoder on a slow disk is saved less often than the recipe asks.
_WORK_PER_SAVE = 40


@dataclass
class LoopState:
    """The plan, and how far training has come."""

    steps: int
    step_seconds: float
    step: int = 0
    seen: int = 0
    losses: list[float] = field(default_factory=list)  # in this epoch
    rising: int | None = None  # steps of warm-up, which stay as they are when the plan changes


@dataclass(frozen=True)
class _Facts:
    trained_as: str
    place: LoopState
    history: History


class Checkpoints:
    def __init__(self, scratch: Path | None, recipe: Recipe, machine: Machine) -> None:
        self._scratch, self._every, self._device = scratch, recipe.save_every, machine.device
        self._trained_as = repr((recipe, machine.device.type))
        self._started, self._due = now() - seconds_kept(scratch), now() + recipe.save_every
        self._arrays: dict[str, Any] = {}
        self._facts: _Facts | None = None
        if scratch and (scratch / FILE).exists():
            arrays, facts = stored_arrays(scratch / FILE, _Facts)
            if facts.trained_as == self._trained_as:
                self._arrays, self._facts = arrays, facts

    @property
    def place(self) -> LoopState | None:
        """Where an earlier run of this fit had come to."""
        return self._facts.place if self._facts else None

    def restore(
        self, network: nn.Module, optimiser: torch.optim.Optimizer, validator: Validator[Any]
    ) -> None:
        if self._facts is None:
            return
        network.load_state_dict(self._part("weights"), strict=False)
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in self._part("optimiser").items():
            number, name = key.split("/")
            moments.setdefault(int(number), {})[name] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        validator.history, validator.best_weights = self._facts.history, self._part("best")
        validator.best_logits = self._arrays["best logits"]
        random = self._part("random")
        torch.set_rng_state(random["cpu"])
        if "cuda" in random:
            torch.cuda.set_rng_state(random["cuda"], self._device)
        self._arrays = {}

    def save_if_due(
        self,
        place: LoopState,
        network: nn.Module,
        optimiser: torch.optim.Optimizer,
        validator: Validator[Any],
    ) -> None:
        started = now()
        if self._scratch is None or started < self._due:
            return
        moments = optimiser.state_dict()["state"]
        parts = {
            "weights": trained_weights(network),
            "optimiser": {
                f"{n}/{name}": tensor for n, state in moments.items() for name, tensor in state.items()
            },
            "best": validator.best_weights,
            "random": {"cpu": torch.get_rng_state()}
            | ({"cuda": torch.cuda.get_rng_state(self._device)} if self._device.type == "cuda" else {}),
        }
        arrays = {
            f"{part}:{name}": t.cpu().numpy() for part, named in parts.items() for name, t in named.items()
        }
        facts = _Facts(self._trained_as, place, validator.history)
        store_arrays(self._scratch / FILE, arrays | {"best logits": validator.best_logits}, facts)
        keep_seconds(self._scratch, now() - self._started)
        self._due = now() + max(self._every, _WORK_PER_SAVE * (now() - started))

    def _part(self, part: str) -> dict[str, Tensor]:
        return {
            key.removeprefix(f"{part}:"): torch.tensor(array)
            for key, array in self._arrays.items()
            if key.startswith(f"{part}:")
        }

"""The loop saves its state at intervals, so that a killed run resumes with the same result."""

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
    """The loop's state holds the planned steps and the progress made so far."""

    steps: int
    step_seconds: float
    step: int = 0
    seen: int = 0
    losses: list[float] = field(default_factory=list)  # in this epoch
    warmup_steps: int | None = None  # This stays fixed when the plan changes.


@dataclass(frozen=True)
class _Metadata:
    trained_as: str
    state: LoopState
    history: History


class Checkpoints:
    def __init__(self, scratch: Path | None, recipe: Recipe, machine: Machine) -> None:
        self._scratch, self._every, self._device = scratch, recipe.save_every, machine.device
        self._trained_as = repr((recipe, machine.device.type))
        self._started, self._due = now() - seconds_kept(scratch), now() + recipe.save_every
        self._arrays: dict[str, Any] = {}
        self._metadata: _Metadata | None = None
        if scratch and (scratch / FILE).exists():
            arrays, metadata = stored_arrays(scratch / FILE, _Metadata)
            if metadata.trained_as == self._trained_as:
                self._arrays, self._metadata = arrays, metadata

    @property
    def state(self) -> LoopState | None:
        """Return the state that an earlier run of this fit saved, if there is one."""
        return self._metadata.state if self._metadata else None

    def restore(
        self, network: nn.Module, optimiser: torch.optim.Optimizer, validator: Validator[Any]
    ) -> None:
        if self._metadata is None:
            return
        network.load_state_dict(self._part("weights"), strict=False)
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in self._part("optimiser").items():
            number, name = key.split("/")
            moments.setdefault(int(number), {})[name] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        validator.history, validator.best_weights = self._metadata.history, self._part("best")
        validator.best_logits = self._arrays["best logits"]
        random = self._part("random")
        torch.set_rng_state(random["cpu"])
        if "cuda" in random:
            torch.cuda.set_rng_state(random["cuda"], self._device)
        self._arrays = {}

    def save_if_due(
        self,
        state: LoopState,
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
                f"{n}/{name}": tensor for n, named in moments.items() for name, tensor in named.items()
            },
            "best": validator.best_weights,
            "random": {"cpu": torch.get_rng_state()}
            | ({"cuda": torch.cuda.get_rng_state(self._device)} if self._device.type == "cuda" else {}),
        }
        arrays = {
            f"{part}:{name}": t.cpu().numpy() for part, named in parts.items() for name, t in named.items()
        }
        metadata = _Metadata(self._trained_as, state, validator.history)
        store_arrays(self._scratch / FILE, arrays | {"best logits": validator.best_logits}, metadata)
        keep_seconds(self._scratch, now() - self._started)
        self._due = now() + max(self._every, _WORK_PER_SAVE * (now() - started))

    def _part(self, part: str) -> dict[str, Tensor]:
        return {
            key.removeprefix(f"{part}:"): torch.tensor(array)
            for key, array in self._arrays.items()
            if key.startswith(f"{part}:")
        }

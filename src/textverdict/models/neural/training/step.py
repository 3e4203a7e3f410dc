"""This module runs one training step, and computes a network's outputs in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Sized
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textverdict.arrays import Floats
from textverdict.models.contract import Problem
from textverdict.models.neural.encoder.network import Encoder
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.recipe import Recipe, make_optimiser

# A network's input. Its length, in tokens or words, measures its cost.
E = TypeVar("E", bound=Sized)

# A CPU gets no faster with more tokens at once than this.
CPU_TOKENS, _GPU_TOKENS = 2048, 32768
# Training keeps about twenty float32 values per token, layer and unit of width. This is doubled for safety.
_BYTES_KEPT = 160


class MultiExampleNetwork(nn.Module, ABC, Generic[E]):
    """One input to this kind of network holds any number of the data's examples."""

    @abstractmethod
    def loss(self, examples: Sequence[E], targets: Tensor, weights: Tensor) -> Tensor:
        """Return the loss summed over the inputs. `targets` and `weights` cover all training examples."""

    @abstractmethod
    def logits(self, examples: Sequence[E]) -> Floats:
        """Return one row of logits for each of the data's examples that these inputs hold."""


class TrainingStep(Generic[E]):
    def __init__(
        self, network: nn.Module, examples: Sequence[E], recipe: Recipe, problem: Problem, machine: Machine
    ) -> None:
        self._network, self._examples, self._recipe, self._machine = network, examples, recipe, machine
        encoder = encoder_of(network)
        self.optimiser = make_optimiser(network, encoder, recipe)
        self._peak_rates = [group["lr"] for group in self.optimiser.param_groups]
        self._multilabel = problem.multilabel
        self._targets = torch.tensor(problem.wanted_probabilities, dtype=torch.float32, device=machine.device)
        self._weights = torch.tensor(
            problem.example_weights(recipe.class_weights), dtype=torch.float32, device=machine.device
        )
        self._tokens = _GPU_TOKENS if machine.device.type == "cuda" else CPU_TOKENS
        if encoder:
            self._tokens = min(
                self._tokens, machine.free_memory() // (_BYTES_KEPT * encoder.depth * encoder.width)
            )

    def __call__(self, batch: Sequence[int], rate_factor: float) -> float:
        """Train on one batch, in parts if it would not fit in memory, and return its mean loss."""
        self._network.train()
        total = torch.zeros((), device=self._machine.device)
        for part in parts_by_length(self._examples, batch, self._tokens):
            with self._machine.autocast():
                loss = self._loss(part) / len(batch)
            loss.backward()  # type: ignore[no-untyped-call]
            total += loss.detach()
        if self._recipe.clip:
            nn.utils.clip_grad_norm_(self._network.parameters(), self._recipe.clip)
        for group, peak in zip(self.optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * rate_factor
        self.optimiser.step()
        self.optimiser.zero_grad()
        return float(total)

    def _loss(self, part: list[int]) -> Tensor:
        examples = [self._examples[index] for index in part]
        if isinstance(self._network, MultiExampleNetwork):
            return self._network.loss(examples, self._targets, self._weights)
        logits, targets = self._network(examples).float(), self._targets[part]
        if self._multilabel:
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)
        else:
            smoothing = getattr(self._recipe, "label_smoothing", 0.0)
            losses = functional.cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
        return (losses * self._weights[part]).sum()


def encoder_of(network: nn.Module) -> Encoder | None:
    return next((module for module in network.modules() if isinstance(module, Encoder)), None)


def parts_by_length(examples: Sequence[Sized], chosen: Sequence[int], most: int) -> Iterator[list[int]]:
    """Sort `chosen` by length, and cut it into parts of similar size with about `most` tokens at most."""
    order = sorted(chosen, key=lambda index: len(examples[index]))
    ends = np.cumsum([len(examples[index]) for index in order])
    parts = -(-int(ends[-1]) // max(most, 1)) if order else 0
    for indices in np.split(
        np.array(order), np.searchsorted(ends, [ends[-1] * n / parts for n in range(1, parts)], "right")
    ):
        if len(indices):
            yield indices.tolist()


def network_outputs(network: nn.Module, examples: Sequence[E], width: int) -> Floats:
    """Return the outputs in the examples' order, as an array of the shape (examples, width)."""
    if isinstance(network, MultiExampleNetwork):
        return network.logits(examples)
    network.eval()
    outputs = np.empty((len(examples), width), dtype=np.float32)
    with torch.no_grad():
        for part in parts_by_length(examples, range(len(examples)), CPU_TOKENS):
            outputs[part] = network([examples[index] for index in part]).float().cpu().numpy()
    return outputs


def trained_weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: weights.detach() for name, weights in network.named_parameters() if weights.requires_grad}

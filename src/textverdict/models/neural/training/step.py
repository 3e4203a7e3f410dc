"""This module runs one training step, and computes a network's outputs in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager, nullcontext
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textverdict.arrays import Floats
from textverdict.models.contract import Problem
from textverdict.models.neural.encoder.dropout import draw_seed, masks_from
from textverdict.models.neural.encoder.network import Encoder
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.adversary import pushed_uphill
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
        encoder = self._encoder = encoder_of(network)
        self.optimiser = make_optimiser(network, encoder, recipe)
        self._peak_rates = [group["lr"] for group in self.optimiser.param_groups]
        self._multilabel = problem.multilabel
        self._targets = torch.tensor(problem.wanted_probabilities, dtype=torch.float32, device=machine.device)
        self._weights = torch.tensor(
            problem.example_weights(recipe.class_weights), dtype=torch.float32, device=machine.device
        )
        self._takes_halves = machine.has_two_halves and getattr(network, "is_thread_safe", False)
        self._tokens = _GPU_TOKENS if machine.device.type == "cuda" else CPU_TOKENS
        if encoder:
            self._tokens = min(
                self._tokens, machine.free_memory() // (_BYTES_KEPT * encoder.depth * encoder.width)
            )

    def __call__(self, batch: Sequence[int], rate_factor: float) -> float:
        """Train on one batch, in parts if it would not fit in memory, and return its mean loss."""
        self._network.train()
        backward = self._backward_in_halves if self._takes_halves and len(batch) > 1 else self._backward
        total = backward(batch)
        if self._encoder and (push := getattr(self._recipe, "adversary", None)):
            with pushed_uphill(self._encoder.model.get_input_embeddings().weight, push):
                backward(batch)
        if self._recipe.clip:
            nn.utils.clip_grad_norm_(self._network.parameters(), self._recipe.clip)
        for group, peak in zip(self.optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * rate_factor
        self.optimiser.step()
        self.optimiser.zero_grad()
        return float(total)

    def _backward(self, batch: Sequence[int]) -> Tensor:
        total = torch.zeros((), device=self._machine.device)
        for part in parts_by_length(self._examples, batch, self._tokens):
            with self._machine.autocast():
                loss = self._loss(part) / len(batch)
            loss.backward()  # type: ignore[no-untyped-call]
            total += loss.detach()
        return total

    def _backward_in_halves(self, batch: Sequence[int]) -> Tensor:
        """Give each half of the cores half of the tokens, so that the many small operations overlap too."""
        trained = [weights for weights in self._network.parameters() if weights.requires_grad]

        def work(half: list[int], seed: int) -> tuple[Tensor, list[Tensor | None]]:
            sums: list[Tensor | None] = [None] * len(trained)
            total = torch.zeros(())
            with masks_from(seed):
                for part in parts_by_length(self._examples, half, self._tokens // 2):
                    with self._machine.autocast():
                        loss = self._loss(part) / len(batch)
                    sums = list(map(_sum, sums, torch.autograd.grad(loss, trained, allow_unused=True)))
                    total += loss.detach()
            return total, sums

        halves, seeds = _halves(self._examples, batch), (draw_seed(), draw_seed())
        with _linear_layers_in_bfloat16(self._network) if self._machine.bfloat16 else nullcontext():
            (first_loss, first), (second_loss, second) = self._machine.side_by_side(work, halves, seeds)
        for weights, gradient in zip(trained, map(_sum, first, second), strict=True):
            weights.grad = _sum(weights.grad, None if gradient is None else gradient.float())
        return first_loss + second_loss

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


@contextmanager
def _linear_layers_in_bfloat16(network: nn.Module) -> Iterator[None]:
    """Convert the weights once, where autocast would convert them, and their gradients, for every part."""
    exact = {layer.weight: layer.weight.data for layer in network.modules() if isinstance(layer, nn.Linear)}
    try:
        for weights in exact:
            weights.data = weights.data.bfloat16()
        yield
    finally:
        for weights, data in exact.items():
            weights.data = data


def _sum(first: Tensor | None, second: Tensor | None) -> Tensor | None:
    return second if first is None else first if second is None else first.add_(second)


def _halves(examples: Sequence[Sized], batch: Sequence[int]) -> list[list[int]]:
    """Deal the examples out, longest first, each to the half that has fewer tokens."""
    halves: list[list[int]] = [[], []]
    lead = 0
    for index in sorted(batch, key=lambda index: -len(examples[index])):
        halves[lead > 0].append(index)
        lead += len(examples[index]) * (-1 if lead > 0 else 1)
    return halves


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

"""A `Validator` scores the network after each epoch and remembers the best weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic

import numpy as np
from torch import Tensor, nn

from textverdict.arrays import Floats
from textverdict.evaluation.intervals import paired_difference
from textverdict.models.contract import Context, Problem, Pruned
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.recipe import Recipe
from textverdict.models.neural.training.step import E, network_outputs, trained_weights


@dataclass
class History:
    curve: list[list[float]] = field(default_factory=list)
    best_score: float = -math.inf
    to_beat: float = -math.inf
    epochs_without_gain: int = 0


class Validator(Generic[E]):
    def __init__(
        self,
        network: nn.Module,
        examples: Sequence[E],
        recipe: Recipe,
        problem: Problem,
        context: Context,
        machine: Machine,
    ) -> None:
        self._network, self._examples, self._recipe = network, examples, recipe
        self._problem, self._prune_below, self._machine = problem, context.prune_below, machine
        self.history = History()
        # This is empty where the best epoch is the last, whose weights the network still has.
        self.best_weights: dict[str, Tensor] = {}
        self.best_logits: Floats = np.zeros((0, len(problem.labels)), dtype=np.float32)
        self._latest_logits = self.best_logits

    @property
    def out_of_patience(self) -> bool:
        return 0 < self._recipe.patience <= self.history.epochs_without_gain

    def validate(self, epoch: float, loss: float, *, final: bool) -> None:
        problem, history = self._problem, self.history
        with self._machine.autocast():
            logits = self._latest_logits = network_outputs(self._network, self._examples, len(problem.labels))
        if not len(logits):
            return
        score = problem.judge(logits).value(problem.metric)
        thresholds = self._prune_below[len(history.curve) :]
        if thresholds and score < thresholds[0] and not final:
            raise Pruned
        history.curve.append([round(epoch, 2), round(loss, 4), round(score, 4)])
        history.epochs_without_gain += 1
        if score > history.to_beat + self._recipe.least_gain:
            history.to_beat, history.epochs_without_gain = score, 0
        if score > history.best_score:
            history.best_score, self.best_logits = score, logits
            weights = {} if final else trained_weights(self._network)
            self.best_weights = {name: each.clone() for name, each in weights.items()}

    def keep(self, *, prefer_best: bool) -> Floats:
        """Leave the network with the best or the last epoch's weights, and return their logits.

        A few hundred validation rows are too few to rank epochs, so by default the last epoch stays
        unless it is worse by more than noise.
        """
        problem, best, latest = self._problem, self.best_logits, self._latest_logits
        if not self.best_weights or self._recipe.checkpoint == "final":
            return latest
        if not prefer_best:
            lead = paired_difference(problem.judge(best), problem.judge(latest), problem.metric, problem.seed)
            if lead.interval[0] <= 0:
                return latest
        self._network.load_state_dict(self.best_weights, strict=False)
        return best

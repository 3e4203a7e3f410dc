"""The one training loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.errors import InputError, TooCostlyError
from textverdict.evaluation.intervals import paired_difference
from textverdict.evaluation.scores import Answers
from textverdict.models.contract import Job, Training
from textverdict.models.neural.machine import Machine, keeping_freed_memory
from textverdict.models.neural.recipe import Recipe, rate_factor
from textverdict.models.neural.step import E, Stepper, network_outputs

R = TypeVar("R", bound=Recipe)
_FEWEST_STEPS = 8
# The plan leaves this much of the time unused, as a machine's speed wanders.
_SLACK = 0.06
_MOST_WATCHED = 1000


@dataclass(frozen=True)
class Afterwards:
    """What the allowance must still cover once training ends."""

    seconds: float
    seconds_per_test_example: float


@dataclass(frozen=True)
class Outcome(Generic[R]):
    recipe: R  # with the steps fixed, where the budget changed them
    training: Training
    # The kept weights' float32 logits on the first validation examples, where the loop has them.
    validation_logits: Floats


@dataclass(frozen=True)
class _Checkpoint:
    score: float
    answers: Answers
    logits: Floats
    weights: dict[str, Tensor]


def train_network(
    network: nn.Module,
    train: Sequence[E],
    validation: Sequence[E],
    recipe: R,
    job: Job,
    machine: Machine,
    afterwards: Afterwards,
) -> Outcome[R]:
    """`network` maps a list of examples to logits, and is left with the weights to keep."""
    batch_size = recipe.batch_size or 32
    per_epoch = math.ceil(len(train) / batch_size)
    steps = wanted = recipe.steps or (recipe.epochs or 1) * per_epoch

    def seconds_left() -> float:
        return job.allowance.seconds_left(afterwards.seconds_per_test_example) - afterwards.seconds

    with keeping_freed_memory():
        step_seconds = 0.0
        if job.allowance.limited and recipe.steps is None:
            step_seconds = _time_a_step(
                Stepper(network, train, recipe, job, machine), train, batch_size, seconds_left() / wanted
            )
            steps = _affordable_steps(
                wanted, per_epoch, batch_size, len(validation), step_seconds, seconds_left()
            )
        # Watching is for choosing among epochs, which a sample does as well.
        watched = validation[: _watched(steps, batch_size)]
        watching_seconds = step_seconds * len(watched) / batch_size / 3
        watcher = _Watcher(network, watched, recipe, job, machine)

        torch.manual_seed(job.seed)
        stepper = Stepper(network, train, recipe, job, machine)
        stopped_by: Literal["finished", "budget", "patience"] = "budget" if steps < wanted else "finished"
        last_step, seen, losses = min(recipe.stop_after or steps, steps), 0, []
        for step, batch in enumerate(_batches(len(train), batch_size, job.seed), 1):
            losses.append(stepper(batch, rate_factor(recipe, step - 1, steps)))
            if not math.isfinite(losses[-1]):
                raise InputError(f"Training diverged at step {step}. Lower rate or encoder_rate.")
            seen += len(batch)
            job.progress(step / last_step)
            if step < last_step and seconds_left() < watching_seconds:
                last_step, stopped_by, recipe = step, "budget", replace(recipe, stop_after=step)
            if step == last_step or step % per_epoch == 0:
                watcher.validate(seen / len(train), float(np.mean(losses)), final=step == last_step)
                losses = []
                if step == last_step:
                    break
                if watcher.out_of_patience:
                    stopped_by = "patience"
                    break
    logits = watcher.keep(prefer_best=recipe.checkpoint == "best" or stopped_by == "patience")
    training = Training(
        getattr(recipe, "encoder", None), round(seen / len(train), 2), seen, stopped_by, watcher.curve or None
    )
    return Outcome(
        replace(recipe, steps=steps) if steps < wanted else recipe,
        training,
        logits[:0] if machine.bfloat16 else logits,
    )


def _batches(examples: int, size: int, seed: int) -> Iterator[list[int]]:
    random = np.random.default_rng(seed)
    while True:
        order = random.permutation(examples).tolist()
        yield from (order[start : start + size] for start in range(0, examples, size))


def _watched(steps: int, batch_size: int) -> int:
    return min(_MOST_WATCHED, max(250, steps * batch_size // 5))


def _time_a_step(stepper: Stepper[E], examples: Sequence[E], batch_size: int, ample: float) -> float:
    """Seconds for a batch of average length, from steps at a rate of zero, which change no weight."""
    average = batch_size * float(np.mean([len(example) for example in examples]))
    timings: list[float] = []
    started = now()
    for batch in islice(_batches(len(examples), batch_size, 0), 7):
        before = now()
        stepper(batch, 0.0)
        timings.append((now() - before) * min(average / sum(len(examples[index]) for index in batch), 2))
        if timings[-1] < 0.7 * ample:
            return timings[-1]
        if len(timings) >= 3 and now() - started > 2:
            break
    # The first step also sets up the optimiser and the memory.
    return float(np.mean(timings[1:]))


def _affordable_steps(
    wanted: int, per_epoch: int, batch_size: int, validation: int, step_seconds: float, seconds: float
) -> int:
    def cost(steps: int) -> float:
        watching = (
            math.ceil(steps / per_epoch) * min(validation, _watched(steps, batch_size)) / batch_size / 3
        )
        return (steps + watching) * step_seconds / (1 - _SLACK)

    steps = min(wanted, max(int(seconds / step_seconds), 0))
    while steps and cost(steps) > seconds:
        steps -= 1
    if steps < min(wanted, _FEWEST_STEPS):
        raise TooCostlyError(
            "it does not fit the budget", cost(min(wanted, max(per_epoch, _FEWEST_STEPS))) - seconds
        )
    return steps


class _Watcher(Generic[E]):
    """Validates after each epoch, and remembers the best one."""

    def __init__(
        self, network: nn.Module, examples: Sequence[E], recipe: Recipe, job: Job, machine: Machine
    ) -> None:
        self._network, self._examples, self._recipe, self._job, self._machine = (
            network,
            examples,
            recipe,
            job,
            machine,
        )
        self.curve: list[list[float]] = []
        self._best: _Checkpoint | None = None
        self._latest: _Checkpoint | None = None
        self._to_beat, self._epochs_without_gain = -math.inf, 0

    @property
    def out_of_patience(self) -> bool:
        return 0 < self._recipe.patience <= self._epochs_without_gain

    def validate(self, epoch: float, loss: float, *, final: bool) -> None:
        if not self._examples:
            return
        with self._machine.autocast():
            logits = network_outputs(self._network, self._examples, len(self._job.labels))
        answers = self._job.judge(logits)
        self._latest = _Checkpoint(answers.value(self._job.metric), answers, logits, {})
        self.curve.append([round(epoch, 2), round(loss, 4), round(self._latest.score, 4)])
        if not final:
            self._job.validated(len(self.curve), self._latest.score)
        self._epochs_without_gain += 1
        if self._latest.score > self._to_beat + self._recipe.least_gain:
            self._to_beat, self._epochs_without_gain = self._latest.score, 0
        if self._best is None or self._latest.score > self._best.score:
            trained = () if final else self._network.named_parameters()
            self._best = replace(
                self._latest, weights={name: w.detach().clone() for name, w in trained if w.requires_grad}
            )

    def keep(self, *, prefer_best: bool) -> Floats:
        """A few hundred validation rows are too coarse to rank epochs, so by default the last one stays
        unless it is worse by more than noise."""
        best, latest = self._best, self._latest
        if best is None or latest is None:
            return np.zeros((0, len(self._job.labels)), dtype=np.float32)
        if not prefer_best:
            lead = paired_difference(best.answers, latest.answers, self._job.metric, self._job.seed)
            if lead.interval[0] <= 0:
                return latest.logits
        self._network.load_state_dict(best.weights, strict=False)
        return best.logits

"""The one training loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, Literal, TypeVar

import numpy as np
import torch
from torch import nn

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.errors import InputError, TooCostlyError
from textverdict.models.contract import Job, Training
from textverdict.models.neural.checkpoints import Checkpoints, Place
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.recipe import Recipe, rate_factor
from textverdict.models.neural.step import E, Stepper
from textverdict.models.neural.watcher import Watcher
from textverdict.runtime.allocator import keeping_freed_memory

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
    wanted = recipe.steps or (recipe.epochs or 1) * per_epoch

    def seconds_left() -> float:
        return job.allowance.seconds_left(afterwards.seconds_per_test_example) - afterwards.seconds

    def plan() -> Place:
        if not job.allowance.limited or recipe.steps:
            return Place(wanted, 0.0)
        seconds = _time_a_step(
            Stepper(network, train, recipe, job, machine), train, batch_size, seconds_left() / wanted
        )
        fewest = min(wanted, max(_FEWEST_STEPS, int(job.allowance.fewest_epochs * per_epoch)))
        return Place(
            _affordable_steps(
                wanted, fewest, per_epoch, batch_size, len(validation), seconds, seconds_left()
            ),
            seconds,
        )

    with keeping_freed_memory():
        checkpoints = Checkpoints(job.scratch, recipe, machine)
        place = checkpoints.place or plan()
        steps = place.steps
        # Watching is for choosing among epochs, which a sample does as well.
        watched = validation[: _watched(steps, batch_size)]
        watching_seconds = place.step_seconds * len(watched) / batch_size / 3
        watcher = Watcher(network, watched, recipe, job, machine)

        torch.manual_seed(job.seed)
        stepper = Stepper(network, train, recipe, job, machine)
        checkpoints.restore(network, stepper.optimiser, watcher)
        stopped_by: Literal["finished", "budget", "patience"] = "budget" if steps < wanted else "finished"
        last_step = min(recipe.stop_after or steps, steps)
        for batch in islice(_batches(len(train), batch_size, job.seed), place.step, None):
            place.losses.append(stepper(batch, rate_factor(recipe, place.step, steps)))
            step = place.step = place.step + 1
            if not math.isfinite(place.losses[-1]):
                raise InputError(f"Training diverged at step {step}. Lower rate or encoder_rate.")
            place.seen += len(batch)
            job.progress(step / last_step)
            if step < last_step and seconds_left() < watching_seconds:
                last_step, stopped_by, recipe = step, "budget", replace(recipe, stop_after=step)
            if step == last_step or step % per_epoch == 0:
                watcher.validate(
                    place.seen / len(train), float(np.mean(place.losses)), final=step == last_step
                )
                place.losses = []
                if step == last_step:
                    break
                if watcher.out_of_patience:
                    stopped_by = "patience"
                    break
            checkpoints.save_if_due(place, network, stepper.optimiser, watcher)
    logits = watcher.keep(prefer_best=recipe.checkpoint == "best" or stopped_by == "patience")
    epochs, encoder = round(place.seen / len(train), 2), getattr(recipe, "encoder", None)
    return Outcome(
        replace(recipe, steps=steps) if steps < wanted else recipe,
        Training(encoder, epochs, place.seen, stopped_by, watcher.history.curve or None),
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
    wanted: int,
    fewest: int,
    per_epoch: int,
    batch_size: int,
    validation: int,
    step_seconds: float,
    seconds: float,
) -> int:
    def cost(steps: int) -> float:
        watching = (
            math.ceil(steps / per_epoch) * min(validation, _watched(steps, batch_size)) / batch_size / 3
        )
        return (steps + watching) * step_seconds / (1 - _SLACK)

    steps = min(wanted, max(int(seconds / step_seconds), 0))
    while steps and cost(steps) > seconds:
        steps -= 1
    if steps < fewest:
        raise TooCostlyError(
            "it does not fit the budget", cost(min(wanted, max(per_epoch, fewest))) - seconds
        )
    return steps

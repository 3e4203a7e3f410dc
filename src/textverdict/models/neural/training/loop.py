"""Every network is trained by this loop, which fits its steps to the budget and can resume."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Generic, Literal, TypeVar

import numpy as np
import torch
from torch import nn

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.errors import InputError
from textverdict.models.contract import Context, Problem, TrainingRecord
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.checkpoints import Checkpoints, LoopState
from textverdict.models.neural.training.pacing import Pacing
from textverdict.models.neural.training.recipe import Recipe, rate_factor, warmup_steps, with_warmup_steps
from textverdict.models.neural.training.step import E, TrainingStep
from textverdict.models.neural.training.validation import Validator
from textverdict.runtime.allocator import keeping_freed_memory

R = TypeVar("R", bound=Recipe)
_FEWEST_STEPS_TO_PLAN_AGAIN = 8


@dataclass(frozen=True)
class TimeReserve:
    """The time limit must still cover these costs after training ends."""

    seconds: float
    seconds_per_test_example: float


@dataclass(frozen=True)
class Outcome(Generic[R]):
    recipe: R  # with the steps fixed, where the budget changed them
    training: TrainingRecord
    # These are the kept weights' logits on the first validation examples. They are empty under bfloat16.
    validation_logits: Floats


def train_network(
    network: nn.Module,
    train: Sequence[E],
    validation: Sequence[E],
    recipe: R,
    problem: Problem,
    context: Context,
    machine: Machine,
    reserve: TimeReserve,
    sampled_from: int | None = None,
) -> Outcome[R]:
    """Train `network`, which maps a list of examples to logits, and leave it with the weights to keep.

    Where `train` is a sample, the reported epochs are passes over all `sampled_from` examples.
    """
    whole = sampled_from or len(train)
    batch_size = recipe.batch_size or 32
    per_epoch = math.ceil(len(train) / batch_size)
    wanted = recipe.steps or (recipe.epochs or 1) * per_epoch
    pacing = Pacing(train, len(validation), batch_size, wanted, context.time_limit.fewest_epochs)

    def seconds_left() -> float:
        return context.time_limit.seconds_left(reserve.seconds_per_test_example) - reserve.seconds

    def plan() -> LoopState:
        if not context.time_limit.limited or recipe.steps:
            return LoopState(wanted, 0.0)
        # Steps at a rate of zero change no weight.
        step = partial(TrainingStep(network, train, recipe, problem, machine), rate_factor=0.0)
        seconds = pacing.time_a_step(step, _batches(len(train), batch_size, 0), seconds_left())
        return LoopState(pacing.first_plan(seconds, seconds_left()), seconds)

    def validator_for(steps: int) -> Validator[E]:
        return Validator(
            network, validation[: pacing.validated_examples(steps)], recipe, problem, context, machine
        )

    with keeping_freed_memory(), machine.sparing_onednn(network):
        checkpoints = Checkpoints(context.scratch, recipe, machine)
        state = checkpoints.state or plan()
        if state.warmup_steps is None:
            state.warmup_steps = warmup_steps(recipe, state.steps)
        # A process's first steps are its slowest, so the plan is made again from a settled pace. Until the
        # rate peaks and the first epoch ends, nothing depends on the number of steps to come.
        plan_again_at = min(state.warmup_steps, per_epoch - 1) if state.step_seconds else 0
        timings: list[float] = []
        validator = validator_for(state.steps)

        torch.manual_seed(problem.seed)
        train_step = TrainingStep(network, train, recipe, problem, machine)
        checkpoints.restore(network, train_step.optimiser, validator)
        cut_off: Literal["budget", "patience"] | None = None
        for batch in islice(_batches(len(train), batch_size, problem.seed), state.step, None):
            started = now()
            schedule = with_warmup_steps(recipe, state.steps, state.warmup_steps)
            state.losses.append(train_step(batch, rate_factor(schedule, state.step, state.steps)))
            step = state.step = state.step + 1
            if not math.isfinite(state.losses[-1]):
                raise InputError(f"Training diverged at step {step}. Lower rate or encoder_rate.")
            state.seen += len(batch)
            if step <= plan_again_at:
                timings.append(pacing.for_average_batch(now() - started, batch))
            if step == plan_again_at and len(timings) >= _FEWEST_STEPS_TO_PLAN_AGAIN:
                state.step_seconds = float(np.mean(timings[len(timings) // 2 :]))
                affordable = pacing.affordable_steps(state.step_seconds, seconds_left(), step)
                state.steps = max(affordable, state.warmup_steps + 1)
                validator = validator_for(state.steps)
            last_step = min(recipe.stop_after or state.steps, state.steps)
            context.progress(step / last_step)
            validation_seconds = state.step_seconds * pacing.validation_steps(state.steps)
            if step < last_step and seconds_left() < validation_seconds:
                last_step, cut_off, recipe = step, "budget", replace(recipe, stop_after=step)
            if step >= last_step or step % per_epoch == 0:
                validator.validate(state.seen / whole, float(np.mean(state.losses)), final=step >= last_step)
                state.losses = []
                if step >= last_step:
                    break
                if validator.out_of_patience:
                    cut_off = "patience"
                    break
            checkpoints.save_if_due(state, network, train_step.optimiser, validator)
    recipe = with_warmup_steps(recipe, state.steps, state.warmup_steps)
    logits = validator.keep(prefer_best=recipe.checkpoint == "best" or cut_off == "patience")
    kept_step, curve = state.step, validator.history.curve
    if validator.best_weights and logits is validator.best_logits:
        kept_step = per_epoch * (1 + int(np.argmax([score for _, _, score in curve])))
    epochs, encoder = _in_hundredths(state.seen / whole), getattr(recipe, "encoder", None)
    return Outcome(
        replace(recipe, steps=state.steps) if state.steps < wanted else recipe,
        TrainingRecord(
            encoder,
            epochs,
            state.seen,
            cut_off or ("budget" if state.steps < wanted else "finished"),
            curve or None,
            steps=state.steps,
            kept_step=kept_step,
        ),
        logits[:0] if machine.bfloat16 else logits,
    )


def _in_hundredths(epochs: float) -> float:
    """Round to two decimals, but never round a small part of a large file to zero."""
    return round(epochs, 2) or float(f"{epochs:.1g}")


def _batches(examples: int, size: int, seed: int) -> Iterator[list[int]]:
    random = np.random.default_rng(seed)
    while True:
        order = random.permutation(examples).tolist()
        yield from (order[start : start + size] for start in range(0, examples, size))

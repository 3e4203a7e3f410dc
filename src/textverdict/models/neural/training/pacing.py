"""`Pacing` estimates how many training steps fit in the time that is left."""

import math
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from textverdict.clock import now
from textverdict.errors import TooCostlyError

_FEWEST_STEPS = 8
STEPS_TO_SETTLE = 150
# A plan leaves this much of the time unused, as a machine's speed wanders.
_SLACK = 0.06
_FEWEST_VALIDATED, _MOST_VALIDATED = 250, 1000


@dataclass(frozen=True)
class Pacing:
    examples: Sequence[Sized]
    validation_examples: int
    batch_size: int
    wanted_steps: int
    fewest_epochs: float

    def validated_examples(self, steps: int) -> int:
        """Return how many examples to validate on. A sample is enough to choose among epochs."""
        return min(
            self.validation_examples, _MOST_VALIDATED, max(_FEWEST_VALIDATED, steps * self.batch_size // 5)
        )

    def validation_steps(self, steps: int) -> float:
        """Return the cost of one validation in training steps. A forward pass is a third of a step."""
        return self.validated_examples(steps) / self.batch_size / 3

    def for_average_batch(self, seconds: float, batch: Sequence[int]) -> float:
        """Scale the time that `batch` took to that of a batch of average length."""
        return seconds * min(self._average_length / sum(len(self.examples[index]) for index in batch), 2)

    def time_a_step(
        self, step: Callable[[list[int]], object], batches: Iterable[list[int]], seconds: float
    ) -> float:
        """Measure the seconds for an average batch, stopping early if all steps clearly fit `seconds`."""
        timings: list[float] = []
        started = now()
        for batch in islice(batches, 7):
            before = now()
            step(batch)
            timings.append(self.for_average_batch(now() - before, batch))
            if timings[-1] * self.wanted_steps < 0.7 * seconds:
                return timings[-1]
            if len(timings) >= 3 and now() - started > 2:
                break
        # The first step also sets up the optimiser and the memory.
        return float(np.mean(timings[1:]))

    def affordable_steps(self, step_seconds: float, seconds: float, done: int = 0) -> int:
        """Return the total number of steps that fit in `seconds`, including the `done` ones."""
        steps = min(self.wanted_steps, done + max(int(seconds / step_seconds), 0))
        while steps > done and self._cost(steps, done) * step_seconds > seconds:
            steps -= 1
        return steps

    def first_plan(self, step_seconds: float, seconds: float) -> int:
        steps = self.affordable_steps(step_seconds, seconds)
        fewest = min(self.wanted_steps, max(_FEWEST_STEPS, int(self.fewest_epochs * self._per_epoch)))
        if steps < fewest:
            worthwhile = min(self.wanted_steps, max(min(self._per_epoch, STEPS_TO_SETTLE), fewest))
            raise TooCostlyError(
                "it does not fit the budget", self._cost(worthwhile, 0) * step_seconds - seconds
            )
        return steps

    def _cost(self, steps: int, done: int) -> float:
        validations = math.ceil(steps / self._per_epoch) - done // self._per_epoch
        return (steps - done + validations * self.validation_steps(steps)) / (1 - _SLACK)

    @property
    def _per_epoch(self) -> int:
        return math.ceil(len(self.examples) / self.batch_size)

    @cached_property
    def _average_length(self) -> float:
        return self.batch_size * float(np.mean([len(example) for example in self.examples]))

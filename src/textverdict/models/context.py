"""A `Context` says how a fit runs: on which hardware, until when, and whom it tells of its progress."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from textverdict.clock import now
from textverdict.runtime.hardware import Hardware

T = TypeVar("T")


@dataclass(frozen=True)
class TimeLimit:
    """The time for one fit must also cover scoring the test rows afterwards."""

    deadline: float = math.inf  # This is a reading of `clock.now`.
    test_examples: int = 0
    # Past this, the test rows are sampled.
    test_seconds: float = math.inf
    # A network that cannot have this many is not worth its time.
    fewest_epochs: float = 0.0

    @property
    def limited(self) -> bool:
        return math.isfinite(self.deadline)

    def divided(self, fits: float) -> "TimeLimit":
        """Return the part of the remaining time that falls to the next of so many fits."""
        return replace(self, deadline=now() + (self.deadline - now()) / fits)

    def seconds_left(self, seconds_per_example: float = 0.0) -> float:
        return self.deadline - now() - min(self.test_seconds, self.test_examples * seconds_per_example)


def ignore_progress(fraction: float) -> None:
    """Do nothing. Unlike a lambda, this callback can be sent to another process."""


@dataclass(frozen=True)
class Context:
    hardware: Hardware
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    progress: Callable[[float], None] = ignore_progress
    # A search stops the fit where an epoch's validation score is below the value for that epoch.
    prune_below: tuple[float, ...] = ()
    # This folder outlasts a killed run, so the fit keeps its checkpoints there.
    scratch: Path | None = None
    # The fits of a run share work here, such as features. A key says all that its value depends on.
    shared: dict[Any, Any] = field(default_factory=dict)

    def sharing(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.shared:
            self.shared[key] = make()
        value: T = self.shared[key]
        return value

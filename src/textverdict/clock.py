"""This module measures the time that counts against a budget, and reports progress through long work."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from textverdict.errors import InputError

_uncounted_seconds = 0.0
_UNITS = {"h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


@dataclass(frozen=True)
class Progress:
    """A progress callback receives this: the current stage, and the fraction of it that is done."""

    stage: str
    fraction: float
    seconds_left: float | None = None


OnProgress = Callable[[Progress], None]


def now() -> float:
    """Return the time in seconds, on a clock that stands still during downloads."""
    return time.monotonic() - _uncounted_seconds


@contextmanager
def uncounted() -> Iterator[None]:
    """Stop the budget's clock for the length of the block."""
    global _uncounted_seconds
    stopped_at = now()
    try:
        yield
    finally:
        _uncounted_seconds = time.monotonic() - stopped_at


def stage_reporter(progress: OnProgress | None, stage: str) -> Callable[[float], None]:
    """Return a function that reports a fraction of one stage as `Progress`, with the time left.

    The pace is measured from the first progress made, since the time before that goes on loading.
    """
    first: tuple[float, float] | None = None

    def report(fraction: float) -> None:
        nonlocal first
        if not progress:
            return
        if first is None and fraction > 0:
            first = now(), fraction
        left = None
        if first and fraction > first[1]:
            left = (now() - first[0]) * (1 - fraction) / (fraction - first[1])
        progress(Progress(stage, fraction, left))

    report(0.0)
    return report


def parse_budget(budget: str | float | None) -> float:
    """Convert `90`, `"90s"`, `"10m"` or `"1h30m"` to seconds. None and `"none"` mean no limit."""
    text = str(budget).strip().lower()
    if text in ("none", "inf"):
        return math.inf
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_AMOUNT, text))
        if seconds > 0:
            return seconds
    raise InputError(f"--budget {budget} is not a length of time. Write it as 90s, 10m or 1h30m.")


def format_seconds(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    if seconds < 120:
        return f"{seconds:.0f}s"
    return f"{seconds / 60:.0f}m" if seconds < 7200 else f"{seconds / 3600:.1f}h"

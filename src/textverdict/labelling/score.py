"""The running score comes from the random texts alone, which no model on the page ever learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

from textverdict.arrays import Flags

_RISK = 0.05
_FIRST_STEP, _GROWTH = 8, 1.5
# More labels have stopped helping where twice as many gained a point at most, and surely not five.
_FEWEST_TO_TELL, _SMALL_GAIN, _LARGE_GAIN = 50, 0.01, 0.05


@dataclass(frozen=True)
class Point:
    labels: int
    accuracy: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Score:
    texts: int
    # Each point is a model of the labels up to then. All are scored on the same texts.
    curve: tuple[Point, ...]
    # This is the point, at about half of the labels, since which more have not helped.
    level_since: Point | None


def curve_sizes(examples: int) -> list[int]:
    """Return the numbers of training examples to score. All but the last stay the same as examples come."""
    sizes, size = [0], _FIRST_STEP
    while size < examples:
        sizes.append(size)
        size = round(size * _GROWTH)
    return [*sizes, examples] if examples else sizes


def running_score(labels_given: Sequence[int], right: Sequence[Flags]) -> Score:
    """Score models of ever more labels. `right` says, for each, which of the random texts it gets right."""
    curve = [
        Point(labels, float(hits.mean()), _interval(int(hits.sum()), len(hits)))
        for labels, hits in zip(labels_given, right, strict=True)
    ]
    texts, now = len(right[-1]), right[-1]
    half = min(range(len(curve)), key=lambda point: abs(2 * curve[point].labels - curve[-1].labels))
    gains = now.astype(int) - right[half]
    is_level = (
        texts >= _FEWEST_TO_TELL
        and half < len(curve) - 1
        and gains.mean() <= _SMALL_GAIN
        and gains.mean() + 1.645 * gains.std() / texts**0.5 < _LARGE_GAIN
    )
    return Score(texts, tuple(curve), curve[half] if is_level else None)


def _interval(hits: int, count: int) -> tuple[float, float]:
    """Return the Clopper-Pearson interval, which holds for a handful of texts, unlike a bootstrap's."""
    from scipy.special import betaincinv

    low = betaincinv(hits, count - hits + 1, _RISK / 2) if hits else 0.0
    high = betaincinv(hits + 1, count - hits, 1 - _RISK / 2) if hits < count else 1.0
    return float(low), float(high)

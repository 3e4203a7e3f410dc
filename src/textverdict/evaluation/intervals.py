"""A bootstrap over groups of examples says how sure a score, or a difference between two, is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Floats
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import Answers, metric_from

RESAMPLES = 2000
_GUESSES = 3
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Difference:
    """This is one model's score minus another's, with a 95% interval."""

    difference: float
    interval: tuple[float, float]
    standard_error: float

    @property
    def clear(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0


def paired_difference(first: Answers, second: Answers, metric: Metric, seed: int = 0) -> Difference:
    """Both models are scored on each resample of the groups, so what they share cancels out.

    Where a model was trained with several seeds, its mean is compared, and the interval also covers how
    unsure that mean is, by Student's t over the seeds' scores.

    A resample cannot hold a kind of row that the data lacks, so four wins to none would pass for a clear
    lead, though a coin gives that once in eight. The interval therefore adds one win for each model,
    drawn about as often as any other group is.
    """
    spread = np.subtract(*_resampled([first, second], metric, seed))
    spread = spread + _seed_noise(first, metric, [seed, 2]) - _seed_noise(second, metric, [seed, 3])
    wins = np.random.default_rng([seed, 1]).poisson(size=(2, RESAMPLES))
    unseen = (wins[0] - wins[1]) / len(np.unique(first.groups))
    # Rounding error must not lift a tie off zero.
    interval = _middle_95(np.round(spread + unseen, 6))
    return Difference(first.value(metric) - second.value(metric), interval, float(spread.std()))


def beats_chance(answers: Answers, majority: Answers, metric: Metric, seed: int = 0) -> bool:
    """Say whether a model clearly does better than one that never reads the text."""
    rivals = [majority]
    if metric != "accuracy":
        # An F1 rewards giving every label now and then, so guessing beats the commonest answer.
        random = np.random.default_rng([seed, 4])
        guesses = [answers.predicted[0, random.permutation(len(answers.gold))] for _ in range(_GUESSES)]
        rivals.append(replace(majority, predicted=np.array(guesses), seeds=1))
    return all(paired_difference(answers, rival, metric, seed).interval[0] > 0 for rival in rivals)


def _seed_noise(answers: Answers, metric: Metric, seed: list[int]) -> Floats:
    if answers.seeds == 1:
        return np.zeros(RESAMPLES)
    error = np.std(answers.seed_values(metric), ddof=1) / answers.seeds**0.5
    return np.asarray(error * np.random.default_rng(seed).standard_t(answers.seeds - 1, RESAMPLES))


def score_intervals(models: Sequence[Answers], metric: Metric, seed: int = 0) -> list[tuple[float, float]]:
    """Return each model's own 95% interval. All of them have answered the same examples."""
    each = zip(models, _resampled(models, metric, seed), strict=True)
    return [
        _middle_95(np.clip(scores + _seed_noise(answers, metric, [seed, 2]), 0, 1))
        for answers, scores in each
    ]


def cautious_interval(answers: Answers, metric: Metric, seed: int = 0) -> tuple[float, float]:
    """Return a 95% interval that holds on a handful of examples too.

    If ten of ten are right, so is every resample. The bootstrap's interval is therefore widened to the
    exact one of a share of that many examples.
    """
    from scipy.special import betaincinv

    low, high = score_intervals([answers], metric, seed)[0]
    right = answers.value(metric) * len(answers.gold)
    wrong = len(answers.gold) - right
    return (
        min(low, float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0),
        max(high, float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0),
    )


def _middle_95(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def _resampled(models: Sequence[Answers], metric: Metric, seed: int) -> Floats:
    """Score each model on each resample, giving the shape (models, resamples)."""
    groups = np.unique(models[0].groups, return_inverse=True)[1]
    count = int(groups.max()) + 1
    membership = csr_array((np.ones(len(groups), dtype=np.float32), (groups, np.arange(len(groups)))))
    totals = [_group_totals(answers, metric, membership) for answers in models]

    random = np.random.default_rng(seed)
    step = max(1, _CELLS_AT_ONCE // count)
    parts = []
    for done in range(0, RESAMPLES, step):
        draws = random.integers(count, size=(min(step, RESAMPLES - done), count))
        weights = np.stack([np.bincount(draw, minlength=count) for draw in draws]).astype(np.float32)
        sums = (weights @ total for total in totals)  # each (2, scorings, resamples, columns)
        parts.append([metric_from(hits, misses, metric).mean(axis=0) for hits, misses in sums])
    return np.concatenate(parts, axis=1)


def _group_totals(answers: Answers, metric: Metric, membership: csr_array) -> Floats:
    """Sum the tallies by group, giving the shape (2, models, groups, columns)."""
    return np.array(
        [[membership @ model.astype(np.float32) for model in side] for side in answers.tallies(metric)]
    )

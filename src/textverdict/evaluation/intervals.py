"""How sure a difference between two models is: a paired bootstrap over groups of examples."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Floats
from textverdict.evaluation.scores import Answers, Metric, metric_from

RESAMPLES = 2000
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Difference:
    """One model's score minus another's, with a 95% interval."""

    difference: float
    interval: tuple[float, float]
    standard_error: float

    @property
    def clear(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0


def paired_difference(first: Answers, second: Answers, metric: Metric, seed: int = 0) -> Difference:
    """Both models are scored on each resample of the groups, so what they share cancels out."""
    groups = np.unique(first.groups, return_inverse=True)[1]
    count = int(groups.max()) + 1
    membership = csr_array((np.ones(len(groups), dtype=np.float32), (groups, np.arange(len(groups)))))
    totals = [_group_totals(answers, metric, membership) for answers in (first, second)]

    random = np.random.default_rng(seed)
    step = max(1, _CELLS_AT_ONCE // count)
    differences = []
    for done in range(0, RESAMPLES, step):
        draws = random.integers(count, size=(min(step, RESAMPLES - done), count))
        weights = np.stack([np.bincount(draw, minlength=count) for draw in draws]).astype(np.float32)
        values = []
        for total in totals:
            hits, misses = weights @ total  # each (models, resamples, columns)
            values.append(metric_from(hits, misses, metric).mean(axis=0))
        differences.append(values[0] - values[1])
    spread = np.concatenate(differences)
    low, high = np.quantile(spread, [0.025, 0.975])
    return Difference(
        first.value(metric) - second.value(metric), (float(low), float(high)), float(spread.std())
    )


def _group_totals(answers: Answers, metric: Metric, membership: csr_array) -> Floats:
    """(2, models, groups, columns)"""
    return np.array(
        [[membership @ model.astype(np.float32) for model in side] for side in answers.tallies(metric)]
    )

"""The model to ship is chosen by validation scores and speed alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from textverdict.evaluation.intervals import paired_difference
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import Answers

LEAST_TOLERANCE = 0.005
SPEED_TIE = 2.0


@dataclass(frozen=True)
class Candidate:
    name: str
    validation: Answers
    texts_per_second: float


def recommend(candidates: Sequence[Candidate], metric: Metric, tolerance: float | None, seed: int = 0) -> str:
    """Name the cheapest model to run among those within `tolerance` of the best."""
    value = {candidate.name: candidate.validation.value(metric) for candidate in candidates}
    best = max(candidates, key=lambda candidate: value[candidate.name])

    def close_enough(candidate: Candidate) -> bool:
        gap = value[best.name] - value[candidate.name] - 1e-12
        if tolerance is not None:
            return gap <= tolerance
        return (
            gap <= LEAST_TOLERANCE
            or gap <= paired_difference(best.validation, candidate.validation, metric, seed).standard_error
        )

    close = [candidate for candidate in candidates if close_enough(candidate)]
    fastest = max(candidate.texts_per_second for candidate in close)
    tied = [candidate for candidate in close if candidate.texts_per_second * SPEED_TIE >= fastest]
    return max(tied, key=lambda candidate: value[candidate.name]).name

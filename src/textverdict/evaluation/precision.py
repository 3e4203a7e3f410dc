"""`--precision` is a promise, so its threshold comes from a lower confidence bound on held-out examples.

Thresholds are tried from the strictest down, and a walk ends at the first whose exact binomial bound falls
short. Tests in such a fixed order need no correction for their number. A few confident mistakes would end
a single walk at once, so up to four start at different depths, and share the risk.
"""

import math
from dataclasses import dataclass

import numpy as np

from textverdict.arrays import Flags, Floats, Integers

RISK = 0.05
# Each walk starts at a multiple of the fewest examples that could pass, and takes in a tenth more a step.
_STARTS, _STEP = (1, 3, 10, 30), 1.1
_FEWEST_TO_ESTIMATE = 10


@dataclass(frozen=True)
class HeldOut:
    """These are examples that the model did not learn from. All three have the shape (examples,)."""

    confidence: Floats
    right: Flags
    texts: Integers  # Examples with one number share a text, and so count as one.

    def where(self, chosen: Flags) -> "HeldOut":
        return HeldOut(self.confidence[chosen], self.right[chosen], self.texts[chosen])

    def threshold(self, precision: float) -> float | None:
        """Return a confidence from which predictions are right that often, in 19 runs of 20, if any is."""
        confidence, shares, counts = self._ranked()
        starts = [
            start * _fewest(precision) for start in _STARTS if start * _fewest(precision) <= len(counts)
        ]
        risk, deepest = RISK / max(len(starts), 1), None
        # The lowest start must be able to pass at the risk that it is left with.
        for start in (max(start, _fewest(precision, risk)) for start in starts):
            while start <= counts[-1]:
                # A threshold takes in all that tie with it.
                last = np.flatnonzero(confidence >= confidence[np.searchsorted(counts, start)])[-1]
                if _lower_bound(shares[last], counts[last], risk) < precision:
                    break
                deepest = max(deepest or 0, last)
                start = max(min(math.ceil(start * _STEP), counts[-1]), counts[last] + 1)
        return None if deepest is None else float(confidence[deepest])

    def examples_needed(self, precision: float) -> int | None:
        """Estimate how many held-out examples would prove `precision`, if the surest of these reach it."""
        _, shares, counts = self._ranked()
        depths = np.flatnonzero((shares > precision) & (counts >= min(_FEWEST_TO_ESTIMATE, len(counts))))
        if not len(depths):
            return None
        # (sizes, depths): the examples accepted if there were ever more of the same kind.
        sizes = len(counts) * 1.2 ** np.arange(1, 60)
        accepted = sizes[:, None] * counts[depths] / len(counts)
        proven = (_lower_bound(shares[depths], accepted, RISK / 2) >= precision).any(axis=1)
        return int(float(f"{sizes[proven][0]:.2g}")) if proven.any() else None

    def _ranked(self) -> tuple[Floats, Floats, Integers]:
        """Rank from the surest down, with the share right and the number of distinct texts so far."""
        order = np.argsort(-self.confidence, kind="stable")
        is_new = np.zeros(len(order), dtype=bool)
        is_new[np.unique(self.texts[order], return_index=True)[1]] = True
        shares = np.cumsum(self.right[order]) / np.arange(1, len(order) + 1)
        return self.confidence[order], shares, np.cumsum(is_new)


def _fewest(precision: float, risk: float = RISK) -> float:
    """Count the examples that prove `precision` if every one is right."""
    return math.ceil(math.log(risk) / math.log(precision)) if precision < 1 else math.inf


def _lower_bound(share: Floats, count: Floats | Integers, risk: float) -> Floats:
    """Return the Clopper-Pearson bound on a share."""
    from scipy.special import betaincinv

    return np.asarray(np.nan_to_num(betaincinv(share * count, (1 - share) * count + 1, risk)))

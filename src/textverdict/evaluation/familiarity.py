"""Familiarity ranks a text's strangeness among that of held-out texts. No strange examples are needed.

Strangeness has two signs. One is the scorer's distance from the training texts. The other is how flat the
logits are, which counts only where there are several labels: between two, a text may be ordinary and unclear.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textverdict.arrays import Flags, Floats

UNFAMILIAR_BELOW = 0.05
_MOST_KEPT = 399
# The last digits of a strangeness vary with the CPU, and must not decide a tie.
_DIGITS, _TIE = 4, 1e-3
_LABELS_FOR_FULL_WEIGHT = 5


def signs_of(logits: Floats, distances: Floats | None) -> Floats:
    """Return the two signs, with the shape (texts, 2). Both grow with strangeness."""
    flatness = logits.mean(axis=1, dtype=float) - logits.max(axis=1)
    return np.column_stack([np.zeros(len(logits)) if distances is None else distances, flatness])


@dataclass(frozen=True)
class Familiarity:
    """This is what a model keeps of its held-out texts: numbers alone."""

    texts: int
    weights: tuple[float, ...]  # Strangeness is the sum of the signs with these weights.
    # This is the held-out texts' strangeness in rising order, or evenly spaced quantiles of it.
    strangeness: tuple[float, ...]
    # This counts the held-out texts that were given each label.
    predicted: tuple[int, ...]

    @classmethod
    def fit(cls, signs: Floats, decisions: Flags, *, multilabel: bool) -> "Familiarity | None":
        """Take held-out texts' signs, and the labels that the model gives them, (texts, labels)."""
        if not len(signs):
            return None
        # A text may rightly have no label of a set, so there flat logits are no sign.
        share = 0 if multilabel else np.clip((decisions.shape[1] - 2) / (_LABELS_FOR_FULL_WEIGHT - 2), 0, 1)
        weights = np.array([1, share]) / np.maximum(signs.std(axis=0), 0.01)
        strangeness = np.sort(signs @ weights)
        if len(signs) > _MOST_KEPT:
            levels = np.arange(1, _MOST_KEPT + 1) / (_MOST_KEPT + 1)
            strangeness = np.quantile(strangeness, levels, method="weibull")
        return cls(
            len(signs),
            tuple(weights.tolist()),
            tuple(strangeness.round(_DIGITS).tolist()),
            tuple(decisions.sum(axis=0).tolist()),
        )

    def of(self, signs: Floats) -> Floats:
        """Return the share of held-out texts that are at least as strange as each of these.

        The text counts itself among them, as in a conformal p-value. So holding out few texts does not
        make ordinary ones unfamiliar more often, and with fewer than twenty none is.
        """
        milder = np.searchsorted(self._ranked, (signs * self.weights).sum(axis=1) - _TIE)
        return np.asarray((len(self._ranked) - milder + 1) / (len(self._ranked) + 1))

    @cached_property
    def _ranked(self) -> Floats:
        return np.array(self.strangeness)

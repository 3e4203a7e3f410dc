"""`Drift` sets a file's predictions against those for the model's held-out texts."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from textverdict.data.readers.reading import quoted
from textverdict.evaluation.familiarity import UNFAMILIAR_BELOW
from textverdict.runtime.model import Model, manifest_of
from textverdict.runtime.prediction import Prediction

# A change is told only if it is both large and beyond chance, in the file and in the held-out texts alike.
_FEWEST_TEXTS = 20
_MANY_UNFAMILIAR, _STANDARD_ERRORS = 2 * UNFAMILIAR_BELOW, 3
_LARGE_MOVE, _RISK = 0.1, 0.001
_LABELS_NAMED = 3

log = logging.getLogger(__name__)


class Drift:
    def __init__(self, model: Model) -> None:
        self._held_out, self._labels = manifest_of(model).familiarity, model.labels
        self._texts = self._unfamiliar = 0
        self._predicted: Counter[str | None] = Counter()

    def add(self, predictions: Iterable[Prediction]) -> None:
        rated = [prediction for prediction in predictions if prediction.familiarity is not None]
        self._texts += len(rated)
        self._unfamiliar += sum(bool(prediction.unfamiliar) for prediction in rated)
        self._predicted.update(label for p in rated for label in p.labels or (p.label,))

    def warn(self) -> None:
        for notice in self.notices():
            log.warning(notice)

    def notices(self) -> Iterator[str]:
        if self._held_out is None or self._texts < _FEWEST_TEXTS:
            return
        texts, held_out = self._texts, self._held_out.texts
        noise, share = 1 / texts + 1 / held_out, self._unfamiliar / texts
        error = (UNFAMILIAR_BELOW * (1 - UNFAMILIAR_BELOW) * noise) ** 0.5
        if share >= max(_MANY_UNFAMILIAR, UNFAMILIAR_BELOW + _STANDARD_ERRORS * error):
            yield (
                f"{share:.0%} of these {texts:,} texts are unfamiliar, where {UNFAMILIAR_BELOW:.0%} is "
                "usual. They may fit none of the labels, or the data has drifted. Read some, label them, and "
                "train again."
            )
        now = np.array([self._predicted[label] for label in self._labels]) / texts
        before = np.array(self._held_out.predicted) / held_out
        moves, pooled = now - before, (now * texts + before * held_out) / (texts + held_out)
        if np.abs(moves).sum() / 2 < _LARGE_MOVE:
            return
        from scipy.special import chdtrc

        # This is Pearson's test of whether the two samples have one mix.
        seen = pooled > 0
        if chdtrc(max(seen.sum() - 1, 1), (moves[seen] ** 2 / pooled[seen]).sum() / noise) < _RISK:
            largest = ", ".join(
                f"{quoted(self._labels[label])} from {before[label]:.0%} to {now[label]:.0%}"
                for label in np.argsort(-np.abs(moves), kind="stable")[:_LABELS_NAMED]
                if moves[label]
            )
            yield f"The mix of labels has moved since training: {largest}. Check the score with evaluate."

"""A scorer's logits become calibrated predictions, for a whole text or for each of its aspects."""

from collections.abc import Iterable

import numpy as np

from textverdict.data.dataset import Item
from textverdict.runtime.prediction import AspectPrediction, Prediction
from textverdict.runtime.scorers import Output
from textverdict.storage.manifest import Manifest

# Floating point rounds a large lead up to exactly 1, which would claim certainty.
_MOST_PROBABLE = 1 - 1e-9


def label_predictions(manifest: Manifest, output: Output) -> list[Prediction]:
    """Turn the scorer's output into one prediction for each example."""
    calibration, labels = manifest.calibration, manifest.labels
    probabilities = calibration.probabilities(output.logits)
    answers = [
        Prediction(
            confidence=confidence, probabilities=dict(zip(labels, row, strict=True)), truncated=truncated
        )
        for confidence, row, truncated in zip(
            np.minimum(calibration.confidence(probabilities), _MOST_PROBABLE).tolist(),
            np.minimum(probabilities, _MOST_PROBABLE).tolist(),
            output.truncated.tolist(),
            strict=True,
        )
    ]
    if calibration.multilabel:
        for answer, chosen in zip(answers, calibration.decide(probabilities), strict=True):
            answer.labels = tuple(labels[index] for index in np.flatnonzero(chosen))
    else:
        for answer, best in zip(answers, probabilities.argmax(axis=1).tolist(), strict=True):
            answer.label = labels[best]
    if calibration.precision is not None:
        accepts = calibration.accepts(probabilities) & ~output.unfamiliar
        for answer, accepted in zip(answers, accepts.tolist(), strict=True):
            answer.accepted = accepted
    if output.familiarity is not None:
        found = zip(answers, output.familiarity.tolist(), output.unfamiliar.tolist(), strict=True)
        for answer, familiarity, unfamiliar in found:
            answer.familiarity, answer.unfamiliar = familiarity, unfamiliar
    return answers


def gather_aspects(item: Item, answers: Iterable[Prediction]) -> Prediction:
    pairs = list(zip(item.aspects or (), answers, strict=False))
    aspects = tuple(
        AspectPrediction(
            item.text[span.start : span.end],
            span.start,
            span.end,
            answer.label or "",
            answer.confidence or 0.0,
            answer.probabilities or {},
            answer.accepted,
        )
        for span, answer in pairs
    )
    return Prediction(aspects=aspects, truncated=any(answer.truncated for _, answer in pairs))

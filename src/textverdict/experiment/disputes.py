"""A label is likely to be wrong where models that have not seen it confidently dispute it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textverdict.data.dataset import Dataset
from textverdict.data.examples import example_rows, label_matrix
from textverdict.data.splits import Splitter
from textverdict.data.writers import Writer
from textverdict.evaluation.confidence import rounded_confidence
from textverdict.language.detect import Language
from textverdict.models.catalogue import label_checker
from textverdict.models.contract import Context, Problem
from textverdict.models.fitting import fit_model

FOLDS = 4
COLUMNS = ("row", "text", "aspect", "label", "suggested_label", "confidence")
# How far the suggestion's probability must exceed that of the given label.
_LEAST_MARGIN = 0.5


@dataclass(frozen=True)
class Dispute:
    place: int | str
    text: str
    term: str | None
    label: str
    suggestion: str
    confidence: float


def find_disputes(data: Dataset, language: Language, seed: int, context: Context) -> list[Dispute]:
    """Return the examples whose labels cross-validated models dispute, the strongest dispute first."""
    splitter = Splitter(data, seed)
    if splitter.group_count < FOLDS:
        return []
    parts, rows, labels = splitter.deal([1 / FOLDS] * FOLDS), example_rows(data), data.labels
    gold = label_matrix(data, labels)
    chances = np.zeros(gold.shape)
    with tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        for fold in range(FOLDS):
            train, held = (data.take(np.flatnonzero(chosen)) for chosen in (parts != fold, parts == fold))
            problem = Problem(train, held, labels, "accuracy", language, seed, needs_extractor=False)
            trained = fit_model(
                label_checker(data.task), problem, Context(context.hardware), Path(scratch, str(fold))
            )
            chances[parts[rows] == fold] = trained.validation_probabilities
            context.progress((fold + 1) / FOLDS)

    if data.task == "multilabel":
        against = np.where(gold, 1 - chances, chances)
        suggested, confidence = gold ^ (2 * against - 1 >= _LEAST_MARGIN), against.max(axis=1)
        margins = 2 * confidence - 1
    else:
        suggested, confidence = chances.argmax(axis=1)[:, None] == np.arange(len(labels)), chances.max(axis=1)
        margins = confidence - (chances * gold).sum(axis=1)
    items = data.items()
    terms = [item.text[aspect.start : aspect.end] for item in items for aspect in item.aspects or ()]
    return [
        Dispute(
            place=int(rows[example]) + 1 if data.places is None else data.places[rows[example]],
            text=items[rows[example]].text,
            term=terms[example] if terms else None,
            label="; ".join(labels[index] for index in np.flatnonzero(gold[example])),
            suggestion="; ".join(labels[index] for index in np.flatnonzero(suggested[example])),
            confidence=rounded_confidence(float(confidence[example]), 3),
        )
        for example in np.argsort(-margins, kind="stable")[: (margins >= _LEAST_MARGIN).sum()]
    ]


def dispute_columns(data: Dataset) -> list[str]:
    return [name for name in COLUMNS if name != "aspect" or data.task == "aspect"]


def write_disputes(disputes: list[Dispute], writer: Writer) -> None:
    writer.write(
        [d.place, d.text, *([] if d.term is None else [d.term]), d.label, d.suggestion, d.confidence]
        for d in disputes
    )

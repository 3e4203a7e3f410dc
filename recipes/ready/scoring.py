"""A network is scored on the dev sets while it is still in torch, as `evaluate` would score it once saved."""

from collections.abc import Sequence

import numpy as np

from recipes.ready.sources import dev_sets
from recipes.ready.training import LABELS, MAX_PIECES, Trainer
from textverdict.data.dataset import Dataset, Opinion
from textverdict.evaluation.extraction import opinion_matches, span_matches
from textverdict.language.words import Span
from textverdict.models.neural.aspects.opinion_examples import OpinionExample, opinion_examples
from textverdict.models.neural.aspects.span_network import ratings
from textverdict.runtime.span_scorer import ScoredPassage


def print_dev_scores(name: str, trainer: Trainer, eagerness: float) -> None:
    for kind, data in dev_sets().items():
        scores = dev_scores(data, *run_on(trainer, data), eagerness)
        print(f"{name}, {kind}:", ", ".join(f"{score} {value:.3f}" for score, value in scores.items()))


def run_on(trainer: Trainer, data: Dataset) -> tuple[list[OpinionExample], list[ScoredPassage]]:
    examples = opinion_examples(data, LABELS, trainer.tokenizer, MAX_PIECES)
    return examples, trainer.network.scored(examples)


def dev_scores(
    data: Dataset, examples: Sequence[OpinionExample], scored: Sequence[ScoredPassage], eagerness: float
) -> dict[str, float]:
    aspects: dict[str, list[Span]] = {text: [] for text in data.texts}
    opinions: dict[str, list[Opinion]] = {text: [] for text in data.texts}
    for example, passage in zip(examples, scored, strict=True):
        aspects[example.text] += passage.find_aspects(eagerness)
        found = passage.find_opinions(eagerness)
        opinions[example.text] += (Opinion(*o.span, LABELS[o.label], o.aspect) for o in found)
    gold = [LABELS.index(label) for row in data.row_labels for label in row]
    scores = {
        "extraction": span_matches(data, aspects).f1,
        "accuracy": float(np.mean(ratings(examples, scored, len(LABELS)).argmax(axis=1) == gold)),
    }
    if data.opinions is not None:
        scores["triplet"] = opinion_matches(data, [opinions[text] for text in data.texts])[1].f1
    return scores

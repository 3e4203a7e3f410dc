"""An explanation weighs each word of a text: exactly for a linear model, and by occlusion for the rest."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from string import punctuation

import numpy as np

from textverdict.arrays import Floats
from textverdict.data.dataset import Aspect, Item
from textverdict.evaluation.calibration import Calibration
from textverdict.language.words import Span, word_spans
from textverdict.runtime.attribution import word_shares
from textverdict.runtime.prediction import AspectPrediction, Prediction, WordWeight
from textverdict.runtime.scorers import LinearScorer, Scorer
from textverdict.runtime.tags import words_within

_WORDS_SHOWN = 10
# Each word left out costs a pass. A longer text is narrowed down first, to its segments that matter most.
MOST_OCCLUDED = 40
_SEGMENTS, _SEGMENTS_KEPT = 16, 4


def explained(scorer: Scorer, calibration: Calibration, text: str, prediction: Prediction) -> Prediction:
    if prediction.aspects is None:
        return replace(
            prediction, explanation=explain(scorer, calibration, Item(text), _likeliest(prediction))
        )
    rewiring = getattr(scorer, "rewiring", lambda item: None)
    aspects = []
    for aspect in prediction.aspects:
        item = Item(text, (Aspect(aspect.start, aspect.end),))
        aspects.append(
            replace(
                aspect,
                explanation=explain(scorer, calibration, item, _likeliest(aspect)),
                graph=rewiring(item),
            )
        )
    return replace(prediction, aspects=tuple(aspects))


def explain(scorer: Scorer, calibration: Calibration, item: Item, label: int) -> tuple[WordWeight, ...]:
    """Return the strongest words, ordered from most in favour of `label` to most against it.

    A repeated word is listed once, at its strongest occurrence, with the sum of its weights. Punctuation is
    left out.
    """
    spans, weights = word_weights(scorer, calibration, item, label)
    by_word: dict[str, dict[Span, float]] = defaultdict(dict)
    for span, weight in zip(spans, weights.tolist(), strict=True):
        by_word[item.text[slice(*span)].casefold()][span] = weight
    words = []
    for word, found in by_word.items():
        if (total := round(sum(found.values()), 4)) and not _is_punctuation(word):
            start, end = (max if total > 0 else min)(found, key=found.__getitem__)
            words.append(WordWeight(item.text[start:end], start, end, total))
    strongest = sorted(words, key=lambda word: -abs(word.weight))[:_WORDS_SHOWN]
    return tuple(sorted(strongest, key=lambda word: -word.weight))


def word_weights(
    scorer: Scorer, calibration: Calibration, item: Item, label: int
) -> tuple[list[Span], Floats]:
    """Return the words of `item` and their weights for `label`. An item has at most one aspect."""
    words = word_spans(
        item.text, [edge for aspect in item.aspects or () for edge in (aspect.start, aspect.end)]
    )
    if not words:
        return words, np.zeros(0)
    if not isinstance(scorer, LinearScorer):
        return words, calibration.scale * _occlusion(scorer, calibration, item, words, label)
    columns = scorer.head.weights
    # One label among several wins by its lead over the others.
    others = (
        0 if calibration.multilabel else (columns.sum(axis=1) - columns[:, label]) / (columns.shape[1] - 1)
    )
    return words, calibration.scale * word_shares(scorer.features, columns[:, label] - others, item, words)


def _is_punctuation(word: str) -> bool:
    """Check for a word that is only punctuation. An emoji is not, since it carries meaning by itself."""
    return all(sign in punctuation or unicodedata.category(sign).startswith("P") for sign in word)


def _likeliest(prediction: Prediction | AspectPrediction) -> int:
    return int(np.argmax(list((prediction.probabilities or {}).values())))


def _occlusion(
    scorer: Scorer, calibration: Calibration, item: Item, words: Sequence[Span], label: int
) -> Floats:
    """Measure how far the label's log-odds drop when each word is left out."""

    def drops(groups: Sequence[Sequence[int]]) -> Floats:
        items = [item, *(without(item, (words[group[0]][0], words[group[-1]][1])) for group in groups)]
        odds = scorer.score(items).logits.astype(float)
        if not calibration.multilabel:
            odds -= (
                np.logaddexp.reduce(calibration.scale * np.delete(odds, label, axis=1), axis=1)[:, None]
                / calibration.scale
            )
        return np.asarray(odds[0, label] - odds[1:, label])

    chosen = list(range(len(words)))
    if item.aspects:
        own, reach = words_within(words, (item.aspects[0].start, item.aspects[0].end)), MOST_OCCLUDED // 2
        chosen = [*chosen[: own.start][-reach:], *chosen[own.stop :][:reach]]
    while len(chosen) > MOST_OCCLUDED:
        cuts = {*range(0, len(chosen), -(-len(chosen) // _SEGMENTS)), len(chosen)}
        cuts |= {place for place in range(1, len(chosen)) if chosen[place] > chosen[place - 1] + 1}
        segments = [chosen[start:end] for start, end in pairwise(sorted(cuts))]
        kept = np.argsort(-np.abs(drops(segments)), kind="stable")[:_SEGMENTS_KEPT]
        chosen = [word for segment in sorted(kept.tolist()) for word in segments[segment]]
    weights = np.zeros(len(words))
    weights[chosen] = drops([[word] for word in chosen])
    return weights


def without(item: Item, span: Span) -> Item:
    start, end = span
    if item.text[start - 1 : start] in ("", " ") and item.text[end : end + 1] == " ":
        end += 1
    aspects = item.aspects and tuple(
        Aspect(a.start - (end - start), a.end - (end - start)) if a.start >= end else a for a in item.aspects
    )
    return Item(item.text[:start] + item.text[end:], aspects)

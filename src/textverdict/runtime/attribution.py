"""This module divides a linear model's score exactly among the words of a text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from textverdict.arrays import Floats
from textverdict.data.dataset import Item
from textverdict.language.tweets import clean_tweet
from textverdict.language.words import Span
from textverdict.runtime.features import TERM_WEIGHT, Features, aspect_windows
from textverdict.runtime.ngrams import fold, located_ngrams
from textverdict.runtime.tfidf import Vocabulary


def word_shares(features: Features, weights: Floats, item: Item, words: Sequence[Span]) -> Floats:
    """Return each word's share of the score, which is the item's feature row times `weights`.

    An n-gram's contribution is divided equally among its occurrences, and each occurrence's among the words
    that it touches.
    """
    shares = np.zeros(len(words))
    borders = pairwise(accumulate(map(len, features.vocabularies), initial=0))
    for vocabulary, (start, end) in zip(features.vocabularies, borders, strict=True):
        regions, scale = [(0, len(item.text))], 1.0
        if item.aspects and vocabulary is features.vocabularies[-1]:
            regions, scale = [(item.aspects[0].start, item.aspects[0].end)], TERM_WEIGHT
        elif item.aspects:
            regions = aspect_windows(item.text, item.aspects[0])
            summed = vocabulary.vectors([item.text[slice(*region)] for region in regions]).sum(axis=0)
            scale = 1 / max(float(np.linalg.norm(summed)), 1e-12)
        for region in regions:
            segments = list(
                _segments(item.text, region, words, tweets=features.clean == "tweets" and not item.aspects)
            )
            for (left, right), share in _ngram_shares(vocabulary, weights[start:end], segments):
                first = min(bisect_right(words, left, key=lambda word: word[1]), len(words) - 1)
                last = max(bisect_left(words, right, key=lambda word: word[0]), first + 1)
                shares[first:last] += scale * share / (last - first)
    return shares


def _segments(text: str, region: Span, words: Sequence[Span], *, tweets: bool) -> Iterator[tuple[Span, str]]:
    """Split a region at word boundaries, and yield each segment with its normalised text."""
    edges = {edge for word in words for edge in word if region[0] < edge < region[1]}
    if tweets:
        for run in re.finditer(r"\S+", text):
            if clean_tweet(run[0]) != run[0]:
                edges = edges - set(range(*run.span())) | set(run.span())
    for start, end in pairwise(sorted({*region, *edges})):
        yield (start, end), fold(clean_tweet(text[start:end]) if tweets else text[start:end])


def _ngram_shares(
    vocabulary: Vocabulary, weights: Floats, segments: Sequence[tuple[Span, str]]
) -> Iterator[tuple[Span, float]]:
    folded, grams = "".join(read for _, read in segments), vocabulary.grams
    owners = [span for span, read in segments for _ in read]
    hashes, spans = located_ngrams(folded, grams.unit, grams.shortest, grams.longest)
    row = vocabulary.vectors([folded])
    contribution = dict(
        zip(vocabulary.hashes[row.indices].tolist(), (row.data * weights[row.indices]).tolist(), strict=True)
    )
    _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    for key, (start, end), count in zip(hashes.tolist(), spans, counts[kinds].tolist(), strict=True):
        if key in contribution and owners:
            yield (owners[max(start, 0)][0], owners[min(end, len(owners)) - 1][1]), contribution[key] / count

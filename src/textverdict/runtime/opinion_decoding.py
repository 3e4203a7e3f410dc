"""A passage's features are decoded into its aspects, its opinions and what each opinion judges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from textverdict.arrays import Floats, Integers
from textverdict.language.words import Span
from textverdict.runtime.opinion_heads import (
    ASPECT,
    OPINION,
    OpinionHeads,
    WordFeatures,
    feature_widths,
    label_count,
    likeliest_runs,
    run_means,
)
from textverdict.runtime.passages import Passage
from textverdict.runtime.scorers import FoundOpinion
from textverdict.runtime.tags import words_within

# Runs with a lower logit are not worth the work of linking.
_LEAST_ASPECT_LOGIT, _LEAST_OPINION_LOGIT = -5.0, -3.5
_MOST_CANDIDATES = 64
# F1 is highest where spans are kept from a probability somewhat below one half.
_OPINION_EAGERNESS = 0.6
# How much the opinions on an aspect count in its label, beside the aspect's own words.
_OPINIONS_WEIGHT = 2.0
# A run that an opinion surely judges is likelier to be an aspect, by this much of a logit.
_JUDGED_BONUS = 2.0
# An opinion also judges each aspect that is at least this share as likely as its likeliest.
_SHARE_OF_BEST_LINK = 0.5


@dataclass(frozen=True)
class Candidates:
    """These runs of words may overlap."""

    runs: Integers  # (runs, first and last word)
    logits: Floats

    def chosen(self, eagerness: float) -> list[int]:
        """Return the runs with a logit over `-eagerness` that overlap no likelier one, in order."""
        taken: set[int] = set()
        chosen = []
        for index in np.argsort(-self.logits, kind="stable")[: (self.logits > -eagerness).sum()].tolist():
            first, last = self.runs[index]
            if taken.isdisjoint(words := range(first, last + 1)):
                taken.update(words)
                chosen.append(index)
        return sorted(chosen, key=lambda index: self.runs[index, 0])


@dataclass(frozen=True)
class LinkedPassage:
    """This holds a passage's candidate aspects and opinions, and how likely each link between them is."""

    passage: Passage
    word_logits: Floats  # (words, labels)
    aspects: Candidates
    opinions: Candidates
    opinion_labels: Floats  # (opinions, labels), as probabilities
    links: Floats  # (opinions, 1 + aspects), as probabilities; the first column stands for none

    def rate(self, span: Span) -> Floats:
        """Return the logits of a span's label, from its own words and from the opinions that judge it."""
        words = words_within(self.passage.words, span)
        if not words:
            return np.zeros(self.word_logits.shape[1], dtype=np.float32)
        own = softmax(self.word_logits[words.start : words.stop].mean(axis=0, dtype=np.float64))
        overlapping = (self.aspects.runs[:, 0] < words.stop) & (self.aspects.runs[:, 1] >= words.start)
        weights = expit(self.opinions.logits) * self.links[:, 1:][:, overlapping].sum(axis=1)
        return np.asarray(
            np.log(own + _OPINIONS_WEIGHT * (weights[:, None] * self.opinion_labels).sum(axis=0))
        )

    def find_aspects(self, eagerness: float) -> list[Span]:
        return [self._span(self.aspects.runs[index]) for index in self._chosen_aspects(eagerness)]

    def find_opinions(self, eagerness: float) -> list[FoundOpinion]:
        """Return the opinions, each with one of the aspects that are found at `eagerness` or with none."""
        aspects = self._chosen_aspects(eagerness)
        found: list[FoundOpinion] = []
        spans = [self._span(self.aspects.runs[index]) for index in aspects]
        for index in self.opinions.chosen(_OPINION_EAGERNESS):
            unnamed, named = self.links[index, 0], self.links[index, 1:][aspects]
            judged: Sequence[Span | None] = [None]
            if (best := named.max(initial=0)) > unnamed:
                judged = [spans[i] for i in np.flatnonzero(named >= _SHARE_OF_BEST_LINK * best)]
            span, labels = self._span(self.opinions.runs[index]), self.opinion_labels[index]
            found += (FoundOpinion(span, int(labels.argmax()), float(labels.max()), a) for a in judged)
        return found

    def _chosen_aspects(self, eagerness: float) -> list[int]:
        judged = np.minimum(expit(self.opinions.logits) @ self.links[:, 1:], 1)
        return Candidates(self.aspects.runs, self.aspects.logits + _JUDGED_BONUS * judged).chosen(eagerness)

    def _span(self, run: Integers) -> Span:
        return self.passage.span(range(run[0], run[1] + 1))


def link_passage(
    heads: OpinionHeads, passage: Passage, outputs: Floats, *, with_opinions: bool = True
) -> LinkedPassage:
    """Run the heads on `outputs`, the features of each token. A word's are the mean of its tokens'."""
    borders = np.array(passage.borders)
    sums = np.add.reduceat(outputs[: borders[-1]], borders[:-1]) if passage.words else outputs[:0]
    features = sums / np.diff(borders).astype(np.float32)[:, None]
    widths = feature_widths(label_count(outputs.shape[1]))
    words = WordFeatures(*np.split(features, np.cumsum(widths)[:-1], axis=1))
    spans = heads.span_logits(words)

    def candidates(kind: int, least: float) -> Candidates:
        runs = likeliest_runs(passage, spans[:, :, kind], _MOST_CANDIDATES, least)
        return Candidates(runs, spans[runs[:, 0], runs[:, 1] - runs[:, 0], kind])

    aspects = candidates(ASPECT, _LEAST_ASPECT_LOGIT)
    opinions = candidates(OPINION, _LEAST_OPINION_LOGIT if with_opinions else np.inf)
    return LinkedPassage(
        passage,
        words.aspect_label.copy(),
        aspects,
        opinions,
        softmax(run_means(words.opinion_label, opinions.runs), axis=1),
        softmax(heads.link_logits(passage, words, spans, opinions.runs, aspects.runs), axis=1),
    )

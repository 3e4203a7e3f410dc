"""These are the heads of a `span` model with opinions, in NumPy. `OpinionNetwork` trains the same ones.

A linear layer on the encoder gives each word the features that `WordFeatures` names.
Every run of words is scored as an aspect and as an opinion, and each opinion then chooses among the
likeliest aspects and "none". On DMASTE this finds triplets much better than tags on words do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.arrays import Flags, Floats, Integers
from textverdict.runtime.passages import Passage

ASPECT, OPINION = range(2)
# These sizes are part of the saved format.
MOST_WORDS, SPAN_WIDTH, LINK_WIDTH = 12, 64, 128
_GAP_STEPS = np.array([1, 2, 3, 4, 5, 7, 10, 15, 25])
_FARTHEST_SENTENCE = 2
GAPS, SENTENCE_GAPS = 2 * len(_GAP_STEPS) + 1, 2 * _FARTHEST_SENTENCE + 1
_FILE = "opinion-heads.safetensors"

T = TypeVar("T")


class WordFeatures(NamedTuple, Generic[T]):
    """Each has the shape (words, its width), with the widths that `feature_widths` gives."""

    first: T
    last: T
    inner: T
    aspect_label: T
    opinion_label: T
    judging: T
    judged: T
    unnamed: T


def feature_widths(labels: int) -> list[int]:
    return [*[2 * SPAN_WIDTH] * 3, labels, labels, *[LINK_WIDTH] * 3]


def label_count(features: int) -> int:
    return (features - sum(feature_widths(0))) // 2


def label_columns(labels: int, kept: Sequence[int]) -> Integers:
    """Return the features to keep of a model with so many `labels`, for it to have just the `kept` ones.

    A label of -1 is a new one, and its features are -1 too.
    """
    widths, places = feature_widths(labels), np.array(kept)
    parts = WordFeatures(*np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1]))
    for_aspects, for_opinions = (
        np.where(places < 0, -1, part[places]) for part in (parts.aspect_label, parts.opinion_label)
    )
    return np.concatenate(parts._replace(aspect_label=for_aspects, opinion_label=for_opinions))


def possible_runs(passage: Passage) -> Flags:
    """Say which runs the passage answers for, by first word and length: (words, MOST_WORDS)."""
    firsts = np.arange(len(passage.words))[:, None]
    is_own = (passage.own.start <= firsts) & (firsts < passage.own.stop)
    return np.asarray(is_own & (firsts + np.arange(MOST_WORDS) < len(firsts)))


def likeliest_runs(passage: Passage, logits: Floats, most: int, least: float = -np.inf) -> Integers:
    """Return up to `most` runs with a logit over `least`, best first, as (runs, first and last word)."""
    flat = np.where(possible_runs(passage), logits, -np.inf).ravel()
    above = np.flatnonzero(flat > least)
    firsts, more = np.divmod(above[np.argsort(-flat[above], kind="stable")[:most]], MOST_WORDS)
    return np.stack([firsts, firsts + more], axis=1)


def distances(passage: Passage, opinions: Integers, aspects: Integers) -> tuple[Integers, Integers]:
    """Return two (opinions, aspects) tables: which band of words, and of sentences, lies between them."""
    after, before = aspects[:, 0] - opinions[:, 1:], aspects[:, 1] - opinions[:, :1]
    gaps = np.where(after > 0, after, np.minimum(before, 0))
    sentences = np.array(passage.sentences, dtype=int)
    apart = sentences[aspects[:, 0]] - sentences[opinions[:, :1]]
    return (
        len(_GAP_STEPS) + np.sign(gaps) * np.searchsorted(_GAP_STEPS, np.abs(gaps), "right"),
        _FARTHEST_SENTENCE + np.clip(apart, -_FARTHEST_SENTENCE, _FARTHEST_SENTENCE),
    )


def run_means(rows: Floats, runs: Integers) -> Floats:
    """Return the mean of `rows` over each run, with the shape (runs, width)."""
    totals = np.concatenate([np.zeros((1, rows.shape[1]), rows.dtype), rows.cumsum(axis=0)])
    lengths = (runs[:, 1:] - runs[:, :1] + 1).astype(rows.dtype)
    return np.asarray((totals[runs[:, 1] + 1] - totals[runs[:, 0]]) / lengths)


@dataclass(frozen=True)
class OpinionHeads:
    length_features: Floats  # (MOST_WORDS, 2 x SPAN_WIDTH)
    span_weights: Floats  # (2, SPAN_WIDTH)
    length_bias: Floats  # (MOST_WORDS, 2)
    gap_features: Floats  # (GAPS, LINK_WIDTH)
    sentence_features: Floats  # (SENTENCE_GAPS, LINK_WIDTH)
    link_weights: Floats  # (2, LINK_WIDTH): for an aspect, and for none

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "OpinionHeads":
        return cls(**load_file(folder / _FILE))

    def span_logits(self, words: WordFeatures[Floats]) -> Floats:
        """Score each run as an aspect and as an opinion, by first word and length: (words, MOST_WORDS, 2)."""
        count = len(words.first)
        logits = np.zeros((count, MOST_WORDS, 2), dtype=np.float32)
        inner = np.zeros_like(words.inner)
        for more in range(min(MOST_WORDS, count)):
            inner = inner[: count - more] + words.inner[more:]
            hidden = words.first[: count - more] + words.last[more:] + inner / (more + 1)
            hidden = np.maximum(hidden + self.length_features[more], 0).reshape(-1, 2, SPAN_WIDTH)
            logits[: count - more, more] = np.einsum("wkh,kh->wk", hidden, self.span_weights)
        return logits + self.length_bias

    def link_logits(
        self,
        passage: Passage,
        words: WordFeatures[Floats],
        spans: Floats,
        opinions: Integers,
        aspects: Integers,
    ) -> Floats:
        """Score what each opinion judges: (opinions, 1 + aspects), where the first column stands for none."""
        judging, judged = run_means(words.judging, opinions), run_means(words.judged, aspects)
        gaps, apart = distances(passage, opinions, aspects)
        hidden = judging[:, None] + judged + self.gap_features[gaps] + self.sentence_features[apart]
        named = (
            np.maximum(hidden, 0) @ self.link_weights[0]
            + judging @ judged.T / LINK_WIDTH
            - np.logaddexp(0, -spans[aspects[:, 0], aspects[:, 1] - aspects[:, 0], ASPECT])
        )
        unnamed = np.maximum(run_means(words.unnamed, opinions), 0) @ self.link_weights[1]
        return np.column_stack([unnamed, named])

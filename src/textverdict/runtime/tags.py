"""A tag says whether a word is outside any aspect, begins one, or is inside one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from textverdict.arrays import Floats
from textverdict.language.words import Span

OUTSIDE, BEGINS, INSIDE = range(3)
TAGS = 3


def words_within(words: Sequence[Span], span: Span) -> range:
    """Return the indices of the words that `span` overlaps."""
    return range(
        bisect_right(words, span[0], key=lambda word: word[1]),
        bisect_left(words, span[1], key=lambda word: word[0]),
    )


def tags_of(words: Sequence[Span], spans: Iterable[Span]) -> list[int]:
    """Tag each word. Of two spans that overlap, the longer is kept."""
    tags = [OUTSIDE] * len(words)
    for span in sorted(spans, key=lambda span: (span[0] - span[1], span)):
        inside = words_within(words, span)
        if inside and not any(tags[inside.start : inside.stop]):
            tags[inside.start : inside.stop] = [BEGINS] + [INSIDE] * (len(inside) - 1)
    return tags


def best_runs(scores: Floats, eagerness: float) -> list[range]:
    """Decode (words, 3) scores into runs of words, after taking `eagerness` off each `OUTSIDE`."""
    scores = scores - np.array([eagerness, 0, 0])
    tags = scores.argmax(axis=1).tolist()
    if any(tag == INSIDE and before == OUTSIDE for before, tag in zip([OUTSIDE, *tags], tags, strict=False)):
        tags = _best_valid_tags(scores.tolist())
    runs: list[range] = []
    for place, tag in enumerate(tags):
        if tag != OUTSIDE:
            runs.append(range(place if tag == BEGINS else runs.pop().start, place + 1))
    return runs


def _best_valid_tags(scores: list[list[float]]) -> list[int]:
    """Run Viterbi's algorithm with one rule: `INSIDE` never follows `OUTSIDE`."""
    totals, steps = [0.0, -np.inf, -np.inf], []
    for row in scores:
        best = totals.index(max(totals))
        steps.append((best, best, BEGINS if totals[BEGINS] >= totals[INSIDE] else INSIDE))
        totals = [totals[before] + score for before, score in zip(steps[-1], row, strict=True)]
    tags = [totals.index(max(totals))]
    for step in reversed(steps[1:]):
        tags.append(step[tags[-1]])
    return tags[::-1]

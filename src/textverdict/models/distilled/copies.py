"""Altered copies of texts let a student ask its teacher about far more than the data holds."""

from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

import numpy as np

from textverdict.language.words import word_spans

_DROPPED, _REPLACED = 0.1, 0.1
# A copy of a long text is a passage of it, which costs the teacher less and pins its answer on fewer words.
_MOST_WORDS = 64


def altered_copies(texts: Sequence[str], seed: int) -> Iterator[str]:
    """Go round the texts for ever. A copy is half or more of one, with some words dropped or replaced."""
    random = np.random.default_rng(seed)
    for text in cycle(texts):
        words, others = _words(text), _words(texts[int(random.integers(len(texts)))])
        most = min(len(words), _MOST_WORDS)
        length = int(random.integers((most + 1) // 2, most + 1))
        start = int(random.integers(len(words) - length + 1))
        copy = [
            others[random.integers(len(others))] if draw < _DROPPED + _REPLACED else word
            for word, draw in zip(words[start : start + length], random.random(length), strict=True)
            if draw >= _DROPPED
        ]
        yield "".join(copy).strip() or text


def _words(text: str) -> list[str]:
    """Each word keeps the blanks before it. The first gets one too, unless the script has none."""
    text = f" {text}" if " " in text else text
    return [text[start:end] for start, end in pairwise([0, *(end for _, end in word_spans(text))])] or [text]

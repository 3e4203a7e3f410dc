"""A linear tagger on each word and its neighbours extracts aspects with no encoder.

Saved taggers hold the hashes made here, so this arithmetic is part of the model format.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file

from textverdict.arrays import Floats, Hashes
from textverdict.language.words import Span, word_spans
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.scorers import Extraction
from textverdict.runtime.tags import best_runs

FILE = "tagger.safetensors"
_WORD, _ENDING, _OPENING, _SHAPE = range(4)
# Each feature joins views of the words at these distances.
_FEATURES = (
    *(((distance, _WORD),) for distance in range(-2, 3)),
    *(((distance, view),) for distance in range(-1, 2) for view in (_ENDING, _SHAPE)),
    ((0, _OPENING),),
    ((-1, _WORD), (0, _WORD)),
    ((0, _WORD), (1, _WORD)),
    ((-1, _WORD), (1, _WORD)),
)
_REACH = 2
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def word_features(texts: Sequence[str], words: Sequence[Sequence[Span]]) -> Hashes:
    """Hash each word's features, into the shape (all the texts' words, features)."""
    margin = [(0, 0, 0, 0)] * _REACH
    rows = list(margin)
    places: list[int] = []
    for text, spans in zip(texts, words, strict=True):
        places += range(len(rows), len(rows) + len(spans))
        rows += [*(_views(text[start:end][:40]) for start, end in spans), *margin]
    views, at = np.array(rows, dtype=np.uint64), np.array(places, dtype=np.int64)
    features = np.tile(np.arange(1, len(_FEATURES) + 1, dtype=np.uint64), (len(at), 1))
    for column, parts in enumerate(_FEATURES):
        for distance, view in parts:
            features[:, column] = features[:, column] * _MIXER + views[at + distance, view]
    return features


@lru_cache(maxsize=50_000)
def _views(word: str) -> tuple[int, int, int, int]:
    lower = word.lower()
    kinds = "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else "." for c in word)
    whole, ending, opening, shape = (
        crc32(view.encode("utf-8", "replace"))
        for view in (lower, lower[-3:], lower[:4], re.sub(r"(.)\1+", r"\1", kinds))
    )
    return whole, ending, opening, shape


class WordTagger:
    def __init__(self, hashes: Hashes, weights: Floats, bias: Floats) -> None:
        """`hashes` are sorted, and `weights` are (hashes, 3 tags)."""
        self._hashes, self._weights, self._bias = hashes, weights, bias

    def find(self, texts: Sequence[str], eagerness: float) -> list[list[Span]]:
        words = [word_spans(text) for text in texts]
        features = word_features(texts, words)
        places = np.searchsorted(self._hashes, features).clip(max=len(self._hashes) - 1)
        scores = (self._weights[places] * (self._hashes[places] == features)[..., None]).sum(
            axis=1
        ) + self._bias
        borders = pairwise(accumulate(map(len, words), initial=0))
        return [
            [(spans[run.start][0], spans[run.stop - 1][1]) for run in best_runs(scores[start:end], eagerness)]
            for spans, (start, end) in zip(words, borders, strict=True)
        ]


class WordExtractor:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        self._tagger, self._eagerness = WordTagger(**load_file(folder / FILE)), config["eagerness"]

    def find(self, texts: Sequence[str]) -> Extraction:
        return Extraction(self._tagger.find(texts, self._eagerness))

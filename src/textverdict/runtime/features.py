"""This module turns items into sparse feature rows for the models that work on n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array, hstack

from textverdict.arrays import Floats
from textverdict.data.dataset import Aspect, Item
from textverdict.language.tweets import clean_tweet
from textverdict.language.words import Span, words_around
from textverdict.records import from_json, to_json
from textverdict.runtime.tfidf import Grams, Vocabulary, unit_rows

Clean = Literal["none", "tweets"]
_FILE = "vocabulary.safetensors"
# A word is counted once for each of these windows that holds it, so the nearer it is, the more it weighs.
ASPECT_WINDOWS = (2, 4, 8, 40)
TERM_WEIGHT = 0.5


def cleaned_texts(items: Sequence[Item], clean: Clean) -> list[str]:
    return [clean_tweet(item.text) if clean == "tweets" else item.text for item in items]


def aspect_windows(text: str, aspect: Aspect) -> list[Span]:
    spans, first, end = words_around(text, aspect.start, aspect.end, max(ASPECT_WINDOWS))
    return [(spans[max(first - reach, 0)][0], spans[: end + reach][-1][1]) for reach in ASPECT_WINDOWS]


def aspect_views(items: Sequence[Item]) -> tuple[list[str], list[list[str]]]:
    """Return each aspect's term, and for each window size the text around each aspect."""
    terms: list[str] = []
    windows: list[list[str]] = [[] for _ in ASPECT_WINDOWS]
    for item in items:
        for aspect in item.aspects or ():
            terms.append(item.text[aspect.start : aspect.end])
            for texts, (start, end) in zip(windows, aspect_windows(item.text, aspect), strict=True):
                texts.append(item.text[start:end])
    return terms, windows


@dataclass(frozen=True)
class Features:
    """Each vocabulary fills its own columns. In an aspect model, the last one is for the aspect terms."""

    vocabularies: tuple[Vocabulary, ...]
    clean: Clean = "none"
    around_aspects: bool = False

    def rows(self, items: Sequence[Item]) -> csr_array:
        """Return the TF-IDF matrix, with the shape (examples, features)."""
        if not self.around_aspects:
            texts = cleaned_texts(items, self.clean)
            return side_by_side([vocabulary.vectors(texts) for vocabulary in self.vocabularies])
        terms, windows = aspect_views(items)
        *for_context, for_terms = self.vocabularies
        contexts = [
            unit_rows(sum(map(known.vectors, windows[1:]), known.vectors(windows[0])))
            for known in for_context
        ]
        return side_by_side([*contexts, for_terms.vectors(terms) * TERM_WEIGHT])

    def rows_and_novelty(self, items: Sequence[Item]) -> tuple[csr_array, Floats | None]:
        """Also return the share of each whole text's n-grams that training did not have."""
        if self.around_aspects:
            return self.rows(items), None
        texts = cleaned_texts(items, self.clean)
        blocks, shares = zip(*(known.vectors_and_novelty(texts) for known in self.vocabularies), strict=True)
        return side_by_side(blocks), np.mean(shares, axis=0)

    def save(self, folder: Path) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for index, vocabulary in enumerate(self.vocabularies):
            arrays |= {f"hashes.{index}": vocabulary.hashes, f"idf.{index}": vocabulary.idf}
        save_file(arrays, folder / _FILE)
        grams = [to_json(vocabulary.grams) for vocabulary in self.vocabularies]
        return {"grams": grams, "clean": self.clean, "around_aspects": self.around_aspects}

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> "Features":
        arrays = load_file(folder / _FILE)
        vocabularies = tuple(
            Vocabulary(from_json(Grams, grams), arrays[f"hashes.{index}"], arrays[f"idf.{index}"])
            for index, grams in enumerate(config["grams"])
        )
        return cls(vocabularies, config["clean"], config["around_aspects"])


def side_by_side(blocks: Sequence[csr_array]) -> csr_array:
    return blocks[0] if len(blocks) == 1 else hstack(blocks, format="csr")

"""This module chooses and fits TF-IDF features, which learners with the same settings share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np
from scipy.sparse import csr_array

from textverdict.data.dataset import Dataset
from textverdict.errors import InputError
from textverdict.models.contract import Context, Problem
from textverdict.models.settings import Settings, setting
from textverdict.runtime.allocator import return_freed_memory
from textverdict.runtime.features import Clean, Features, aspect_views, cleaned_texts, side_by_side
from textverdict.runtime.ngrams import Counts, Unit
from textverdict.runtime.tfidf import Frequency, Grams, Vocabulary

S = TypeVar("S", bound="FeatureSettings")
# Character n-grams help short texts. On long ones they add little, and cost many times the words.
_SHORT_TEXT, _CHARACTERS_AFFORDED = 400, 8_000_000
_MANY_TEXTS = 2000
# Weights are features times labels, in float32: 100 MB at most.
_MOST_WEIGHTS, _MOST_FEATURES = 25_000_000, 2_000_000


@dataclass(frozen=True)
class FeatureSettings(Settings):
    words: str | None = setting(
        None,
        "word n-grams, as 1-2, or none; in scripts without spaces each character is a word",
        search=["1", "1-2", "1-3"],
    )
    characters: str | None = setting(
        None, "character n-grams, as 2-5, or none", search=["none", "2-4", "2-5", "3-6"]
    )
    tf: Frequency = setting("log", "how a repeated n-gram counts: log, raw or binary")
    idf: Literal["smooth", "plain", "none"] = setting(
        "smooth", "smooth is scikit-learn's form, and plain is ln(N/n)"
    )
    min_texts: int | None = setting(
        None, "training texts that an n-gram must occur in", low=1, search=[1, 2, 3]
    )
    clean: Clean = setting("none", "tweets turns links, mentions and hashtags into fixed words")

    def __post_init__(self) -> None:
        if not self.kinds() and self.words and self.characters:
            raise InputError("With words=none and characters=none there are no features. Set one of them.")

    def kinds(self) -> list[Grams]:
        kinds = []
        units: tuple[Unit, ...] = ("words", "characters")
        for unit in units:
            lengths = getattr(self, unit)
            if lengths not in (None, "none"):
                match = re.fullmatch(r"([1-9])(?:-([1-9]))?", lengths)
                if not match or match[1] > (match[2] or match[1]):
                    raise InputError(
                        f"{unit}={lengths} is not valid: give lengths from 1 to 9, as 1-2, or none."
                    )
                kinds.append(Grams(unit, int(match[1]), int(match[2] or match[1]), self.tf))
        return kinds


@dataclass(frozen=True)
class FittedFeatures:
    features: Features
    train: csr_array
    validation: csr_array


def choose_features(settings: S, problem: Problem, *, longest_on_long_texts: int = 2) -> S:
    characters = sum(map(len, problem.train.texts))
    short = characters <= min(_SHORT_TEXT * len(problem.train), _CHARACTERS_AFFORDED)
    longest = 3 if not problem.language.spaced else 2 if short else longest_on_long_texts
    wants_characters = (short and problem.language.spaced) or settings.words == "none"
    return replace(
        settings,
        words=settings.words or f"1-{longest}",
        characters=settings.characters or ("2-5" if wants_characters else "none"),
        min_texts=settings.min_texts or (2 if len(problem.train) >= _MANY_TEXTS else 1),
    )


def most_features(problem: Problem) -> int:
    return min(_MOST_FEATURES, _MOST_WEIGHTS // len(problem.labels))


def fit_features(settings: FeatureSettings, problem: Problem, context: Context) -> FittedFeatures:
    key = (tuple(settings.kinds()), settings.idf, settings.min_texts, settings.clean)
    kept: tuple[Dataset, object, FittedFeatures] | None = context.shared.pop("features", None)
    # Only the latest are kept, as they are large; the learners that share them run one after another.
    if kept is None or kept[0] is not problem.train or kept[1] != key:
        kept = None
        fit = _fit_around_aspects if problem.train.task == "aspect" else _fit_on_texts
        features, train = fit(settings, problem)
        return_freed_memory()
        kept = (
            problem.train,
            key,
            FittedFeatures(features, train, features.rows(problem.validation.items())),
        )
    context.shared["features"] = kept
    return kept[2]


def _fit_on_texts(settings: FeatureSettings, problem: Problem) -> tuple[Features, csr_array]:
    texts = cleaned_texts(problem.train.items(), settings.clean)
    vocabularies, blocks = [], []
    for grams in settings.kinds():
        chunks = list(grams.count(texts))
        vocabularies.append(_fit_vocabulary(grams, chunks, settings, problem))
        # Each chunk's counts are let go as soon as they are weighed.
        chunks.reverse()
        blocks.append(vocabularies[-1].weigh(chunks.pop() for _ in range(len(chunks))))
    return Features(tuple(vocabularies), settings.clean), side_by_side(blocks)


def _fit_around_aspects(settings: FeatureSettings, problem: Problem) -> tuple[Features, csr_array]:
    items = problem.train.items()
    terms, windows = aspect_views(items)
    sources = [(grams, windows[-1]) for grams in settings.kinds()] + [(Grams("words", 1, 2), terms)]
    vocabularies = (
        _fit_vocabulary(grams, list(grams.count(texts)), settings, problem) for grams, texts in sources
    )
    features = Features(tuple(vocabularies), around_aspects=True)
    return features, features.rows(items)


def _fit_vocabulary(
    grams: Grams, chunks: Sequence[Counts], settings: FeatureSettings, problem: Problem
) -> Vocabulary:
    texts = sum(len(chunk.sizes) for chunk in chunks)
    every = np.concatenate([chunk.hashes for chunk in chunks])
    every.sort()
    offsets = np.flatnonzero(np.concatenate([[True], every[1:] != every[:-1], [True]]))[: len(every) + 1]
    document_counts = np.diff(offsets)
    kept = np.flatnonzero(document_counts >= min(settings.min_texts or 1, document_counts.max(initial=0)))
    most = most_features(problem) // len(settings.kinds())
    if len(kept) > most:
        kept = np.sort(kept[np.argsort(-document_counts[kept], kind="stable")[:most]])
    idf = np.ones(len(kept))
    if settings.idf == "smooth":
        idf = np.log((1 + texts) / (1 + document_counts[kept])) + 1
    elif settings.idf == "plain":
        idf = np.log(texts / document_counts[kept])
    return Vocabulary(grams, every[offsets[kept]], idf.astype(np.float32))

"""A model that only rates aspects is saved with an extractor, which finds them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from scipy.sparse import csr_array

from textverdict.data.dataset import Dataset
from textverdict.data.examples import marked_spans
from textverdict.evaluation.extraction import span_matches
from textverdict.language.words import Span, word_spans
from textverdict.models.catalogue import entry_for
from textverdict.models.contract import Context, ModelFiles, Problem
from textverdict.runtime.model import EXTRACTOR_FOLDER, copy_files, manifest_of
from textverdict.runtime.tags import OUTSIDE, TAGS, tags_of
from textverdict.runtime.word_extractor import FILE, WordTagger, word_features
from textverdict.storage.manifest import Finder

_MOST_CHARACTERS = 2_000_000
_EAGERNESS = (0.0, 0.25, 0.5, 0.75)
_NEVER = -100.0


def attach_extractor(
    problem: Problem, context: Context, fitted: ModelFiles, folder: Path, *, is_network: bool
) -> tuple[Finder, ModelFiles]:
    """A network takes the run's `span` model, if any. A cheap model stays cheap, with a word tagger."""
    for spec, trained in sorted(
        problem.trained.items(), key=lambda pair: "start_from" not in pair[0].settings
    ):
        manifest = manifest_of(trained.model)
        if is_network and entry_for(spec.name).extracts and trained.training.examples_seen:
            copy_files(trained.model, folder / EXTRACTOR_FOLDER, link=True)
            optional = tuple(f"{EXTRACTOR_FOLDER}/{name}" for name in manifest.optional)
            return Finder(manifest.scorer, manifest.config), replace(
                fitted, licences=manifest.licences | fitted.licences, optional_files=optional
            )
    # The value holds the data itself, so that its id is not given to another.
    _, arrays, eagerness = context.sharing(
        ("tagger", id(problem.train)), lambda: (problem.train, *_fit_tagger(problem))
    )
    (folder / EXTRACTOR_FOLDER).mkdir()
    save_file(arrays, folder / EXTRACTOR_FOLDER / FILE)
    return Finder("words", {"eagerness": eagerness}), fitted


def best_eagerness(
    validation: Dataset, candidates: Sequence[float], find: Callable[[float], Sequence[Sequence[Span]]]
) -> float:
    """Return the first candidate with the best F1. `find` gives the spans in each validation row."""
    return max(
        candidates,
        key=lambda value: span_matches(validation, dict(zip(validation.texts, find(value), strict=True))).f1,
    )


def _fit_tagger(problem: Problem) -> tuple[dict[str, Any], float]:
    from sklearn.svm import LinearSVC

    marked = marked_spans(problem.train)
    within = sum(1 for _ in takewhile(lambda total: total <= _MOST_CHARACTERS, accumulate(map(len, marked))))
    texts = list(marked)[: max(within, 1)]
    words = [word_spans(text) for text in texts]
    tags = np.array(
        [tag for text, spans in zip(texts, words, strict=True) for tag in tags_of(spans, marked[text])]
    )
    features = word_features(texts, words)
    hashes, columns = np.unique(features.ravel(), return_inverse=True)
    borders = np.arange(0, features.size + 1, features.shape[1], dtype=np.int32)
    rows = csr_array(
        (np.ones(features.size), columns.astype(np.int32), borders), shape=(len(tags), len(hashes))
    )
    weights, bias = np.zeros((len(hashes), TAGS), np.float32), np.full(TAGS, _NEVER, np.float32)
    for tag in range(TAGS):
        if (tags == tag).all() or (tag == OUTSIDE and tag not in tags):
            bias[tag] = 0.0
        elif tag in tags:
            fitted = LinearSVC(C=0.1, tol=0.1, dual=True, random_state=problem.seed).fit(rows, tags == tag)
            weights[:, tag], bias[tag] = fitted.coef_[0], fitted.intercept_[0]
    tagger = WordTagger(hashes, weights, bias)
    eagerness = best_eagerness(
        problem.validation, _EAGERNESS, lambda value: tagger.find(problem.validation.texts, value)
    )
    return {"hashes": hashes, "weights": weights, "bias": bias}, eagerness

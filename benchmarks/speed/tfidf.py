"""Measure TF-IDF's training time, prediction time and memory on IMDB, with word 1-2-grams."""

import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from typing import Any

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.turns import Contender, take_turns

SPEC = "linear-svc,words=1-2,characters=none,min_texts=2,c=0.5"
# These are textverdict's words: runs of letters and digits, and every other sign by itself.
_WORDS = r"\w+|[^\w\s]"
_REPEATS = 2

Predict = Callable[[list[str]], list[str]]
Fit = Callable[[list[str], list[str]], Predict]


def measure() -> dict[str, Any]:
    data = tv.read("dataset:imdb")
    assert data.test is not None
    fits: dict[str, Callable[[], Fit]] = {
        "textverdict": _ours,
        "scikit-learn": partial(_scikit_learn, False),
        "scikit-learn, hashing": partial(_scikit_learn, True),
    }
    if find_spec("fasttext"):
        fits["fastText"] = _fasttext
    with tempfile.TemporaryDirectory() as scratch:
        # The test texts are only timed here; their labels stay behind.
        for name, column in (("texts", data.texts), ("labels", data.targets), ("unseen", data.test.texts)):
            Path(scratch, name).write_text("".join(json.dumps(cell) + "\n" for cell in column))
        contenders: dict[str, Contender] = {
            name: partial(_fit_and_predict, fit, Path(scratch)) for name, fit in fits.items()
        }
        runs = take_turns(contenders, 2 * _REPEATS)
    return {
        "training_seconds": {name: mean(run.seconds[0::2]) for name, run in runs.items()},
        "training_megabytes": {name: run.megabytes[0] for name, run in runs.items()},
        "texts_per_second": {name: len(data.test) / mean(run.seconds[1::2]) for name, run in runs.items()},
    }


def _fit_and_predict(prepare: Callable[[], Fit], folder: Path, turns: Iterator[int]) -> None:
    def column(name: str) -> list[str]:
        with (folder / name).open() as lines:
            return list(map(json.loads, lines))

    texts, labels, unseen, fit = column("texts"), column("labels"), column("unseen"), prepare()
    for _ in turns:
        predict = fit(texts, labels)
        next(turns)
        assert len(set(predict(unseen))) == 2


def _ours() -> Fit:
    import textverdict.api
    import textverdict.models.classical.learners  # noqa: F401 (imports are timed for nobody)

    def fit(texts: list[str], labels: list[str]) -> Predict:
        """Run all of `train`, which also audits the data, calibrates, times the model and saves it."""
        data = tv.Dataset("text", texts, labels)
        few = data.take(range(0, len(texts), 250))
        model = tv.train(data, SPEC, validation=few, test=few, threads=THREADS).model
        return lambda unseen: [prediction.label or "" for prediction in model.predict(unseen)]

    return fit


def _scikit_learn(fastest: bool) -> Fit:
    """Prepare scikit-learn. At its fastest it hashes, in float32, and stops as early as textverdict does."""
    import numpy as np
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer, TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    def fit(texts: list[str], labels: list[str]) -> Predict:
        words: dict[str, Any] = {"token_pattern": _WORDS, "ngram_range": (1, 2)}
        if fastest:
            counts = HashingVectorizer(**words, alternate_sign=False, norm=None, dtype=np.float32)
            pipeline = make_pipeline(counts, TfidfTransformer(sublinear_tf=True), LinearSVC(C=0.5, tol=0.1))
        else:
            pipeline = make_pipeline(TfidfVectorizer(**words, min_df=2, sublinear_tf=True), LinearSVC(C=0.5))
        pipeline.fit(texts, labels)
        return lambda unseen: list(pipeline.predict(unseen))

    return fit


def _fasttext() -> Fit:
    import fasttext

    def plain(text: str) -> str:
        return text.lower().replace("\n", " ")

    def fit(texts: list[str], labels: list[str]) -> Predict:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(
                f"__label__{label} {plain(text)}\n" for text, label in zip(texts, labels, strict=True)
            )
            file.flush()
            model = fasttext.train_supervised(file.name, wordNgrams=2, thread=THREADS, verbose=0)
        return lambda unseen: [best[0] for best in model.predict(list(map(plain, unseen)))[0]]

    return fit

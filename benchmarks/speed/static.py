"""Set `static` beside fastText. Validation rows choose their settings, and test rows score them once."""

import string
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.turns import take_turns
from textverdict.data.splits import plan_splits

DATA = {"Banking77": "banking77", "tweets": "disaster-tweets", "IMDB": "imdb"}
_ROUNDS, _TIMED, _LONG_TEXT = 5, 4000, 400
_SETTINGS = [
    {"lr": rate, "epoch": epochs, "wordNgrams": longest}
    for rate, epochs in ((0.1, 5), (0.5, 5), (0.5, 25))
    for longest in (1, 2)
]
_FOR_SHORT_TEXTS = [
    {"lr": rate, "epoch": epochs, "wordNgrams": 2, **characters}
    for rate, epochs in ((0.2, 10), (1.0, 100))
    for characters in ({}, {"minn": 3, "maxn": 6})
]
_APART = str.maketrans({"\n": " ", **{sign: f" {sign} " for sign in string.punctuation}})
_LABEL = "__label__"
# Each of its threads fills a tenth of the table. With fewer, the rest is left as it was found in memory.
_FASTTEXT_THREADS = 12


def measure() -> dict[str, Any]:
    return {title: _measure_on(tv.read(f"dataset:{name}")) for title, name in DATA.items()}


def _measure_on(data: tv.Dataset) -> dict[str, Any]:
    split = plan_splits(data, test=data.test).splits[0]
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "static"), Path(scratch, "fasttext.bin")
        result = tv.train(split.train, "static", validation=split.validation, test=split.test, out=ours)
        peer, settings = _best_fasttext(split.train, split.validation, theirs)
        texts = list(split.train.texts[:_TIMED])
        contenders = {"static": partial(_ours, ours, texts), "fastText": partial(_peer, theirs, texts)}
        runs = take_turns(contenders, _ROUNDS + 1)
    return {
        "settings": {"static": result.replay, "fastText": settings},
        "test": {"static": result.test.accuracy, "fastText": _accuracy(peer, split.test)},
        "texts_per_second": {name: _ROUNDS * len(texts) / sum(run.seconds[1:]) for name, run in runs.items()},
    }


def _prepared(texts: Sequence[str]) -> list[str]:
    """fastText splits only at blanks, so its manual has texts lower-cased and punctuation set apart."""
    return [text.lower().translate(_APART) for text in texts]


def _best_fasttext(train: tv.Dataset, validation: tv.Dataset, path: Path) -> tuple[Any, dict[str, Any]]:
    import fasttext

    lines = zip(train.targets, _prepared(train.texts), strict=True)
    path.write_text("".join(f"{_LABEL}{label} {text}\n" for label, text in lines), "utf-8")
    is_short = np.mean([len(text) for text in train.texts]) < _LONG_TEXT
    # Its paper has ten dimensions for sentiment, which is also faster than the default.
    width = 10 if len(train.labels) == 2 else 100
    tried = (
        (
            fasttext.train_supervised(str(path), dim=width, thread=_FASTTEXT_THREADS, verbose=0, **settings),
            settings,
        )
        for settings in _SETTINGS + _FOR_SHORT_TEXTS * int(is_short)
    )
    model, settings = max(tried, key=lambda pair: _accuracy(pair[0], validation))
    model.save_model(str(path))
    return model, {"dim": width, **settings}


def _accuracy(model: Any, data: tv.Dataset) -> float:
    answers = zip(model.predict(_prepared(data.texts))[0], data.targets, strict=True)
    return float(np.mean([best[0] == f"{_LABEL}{label}" for best, label in answers]))


def _ours(folder: Path, texts: Sequence[str], turns: Iterator[int]) -> None:
    model = tv.load(folder, threads=THREADS)
    for _ in turns:
        model.predict(texts)


def _peer(path: Path, texts: Sequence[str], turns: Iterator[int]) -> None:
    import fasttext

    model = fasttext.load_model(str(path))
    for _ in turns:
        model.predict(_prepared(texts))

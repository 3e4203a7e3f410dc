"""Real reviews are read by the model once. Later runs replay its predictions."""

import pickle
import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, TypeVar

import textverdict as tv
from textverdict.cache import cache_folder
from textverdict.data.dataset import Item
from textverdict.options.opinions import OpinionsOptions
from textverdict.report.opinions import render_opinions
from textverdict.reviews.results import Opinions
from textverdict.reviews.run import run_opinions
from textverdict.runtime.ready import ENGLISH, shipped_folder
from textverdict.storage.manifest import MANIFEST, hash_file

KINDS = ("electronics", "fashion", "beauty", "home", "book", "grocery")
T = TypeVar("T")


def test_reviews(kind: str) -> list[str]:
    test = tv.read(f"dataset:dmaste-{kind}").test
    assert test is not None
    return list(test.texts)


def real_reviews(count: int) -> list[str]:
    """Return DMASTE's test reviews, then its validation ones, then training ones of electronics."""
    texts = [text for kind in KINDS for text in test_reviews(kind)]
    for name in (*(f"{kind}-dev" for kind in KINDS), "electronics"):
        texts += tv.read(f"dataset:dmaste-{name}").texts
    return texts[:count]


def random_rows(texts: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Give each review a random day, rating and shop."""
    draw = random.Random(0)
    for text in texts:
        day = date(2024, 1, 1) + timedelta(draw.randrange(730))
        yield {"review": text, "date": day, "stars": draw.randint(1, 5), "shop": f"shop {draw.randrange(50)}"}


class Replay:
    """This stands where a cluster would, and predicts only the texts that it has not kept."""

    def __init__(self) -> None:
        weights = hash_file(shipped_folder(ENGLISH) / MANIFEST)[:16]
        self._path = cache_folder("benchmarks") / f"opinions-{weights}.pickle"
        self._known = pickle.loads(self._path.read_bytes()) if self._path.exists() else {}

    def predict(
        self, model: tv.Model, parts: Iterable[tuple[T, Sequence[Item]]], *, explain: bool
    ) -> Iterator[tuple[T, list[tv.Prediction]]]:
        kept = len(self._known)
        for part, items in parts:
            if new := list({item.text for item in items} - self._known.keys()):
                self._known.update(zip(new, model.predict(new), strict=True))
            yield part, [self._known[item.text] for item in items]
        if len(self._known) > kept:
            self._path.write_bytes(pickle.dumps(self._known))


def analyse(data: Any, **options: Any) -> Opinions:
    """Do what `textverdict.opinions` does, with the predictions replayed."""
    return run_opinions(OpinionsOptions(ENGLISH, data, **options), render_opinions, Replay())

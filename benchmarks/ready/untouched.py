"""`evaluate` scores the shipped weights on texts that played no part in making them."""

from collections.abc import Iterator
from pathlib import Path

import textverdict as tv
from recipes.ready.reviews import dataset_of
from recipes.ready.sources import TRAINING_KINDS, UNSEEN_KINDS, public
from recipes.ready.written import parse_sentence
from textverdict.data.dataset import Dataset, concatenate
from textverdict.runtime.ready import ENGLISH, MULTILINGUAL

_LANGUAGES = {"es": "Spanish", "de": "German", "pt": "Portuguese", "zh": "Chinese"}


def english() -> Iterator[tuple[str, dict[str, float]]]:
    files = {
        "DMASTE's four kinds": [f"dmaste-{kind}" for kind in TRAINING_KINDS],
        "book and grocery": [f"dmaste-{kind}" for kind in UNSEEN_KINDS],
        "Laptop": ["laptop-xml"],
        "Restaurant": ["restaurant-xml"],
    }
    for name, parts in files.items():
        yield name, _scores(ENGLISH, concatenate([test for part in parts if (test := public(part).test)]))


def multilingual() -> Iterator[tuple[str, dict[str, float]]]:
    """The sentences in `held_out/` are model-written and model-labelled."""
    for code, language in _LANGUAGES.items():
        lines = (Path(__file__).with_name("held_out") / f"{code}.txt").read_text("utf-8").splitlines()
        yield language, _scores(MULTILINGUAL, dataset_of(list(map(parse_sentence, lines))))


def _scores(model: str, data: Dataset) -> dict[str, float]:
    scores = tv.evaluate(model, data)
    row = {
        "texts": len(data),
        "rated aspects": scores.examples,
        "triplet F1": scores.triplet_f1,
        "opinion F1": scores.opinion_f1,
        "extraction F1": scores.extraction_f1,
        "accuracy": scores.accuracy,
        "end-to-end F1": scores.end_to_end_f1,
    }
    return {name: value for name, value in row.items() if value is not None}

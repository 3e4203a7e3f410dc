"""These are the texts that the ready models learn from, and those that their design was chosen on."""

import random
import re
from functools import cache

from recipes.ready.reviews import Review, respaced, reviews_of
from recipes.ready.written import written_reviews
from textverdict.data.dataset import Dataset, concatenate
from textverdict.data.loading import as_dataset
from textverdict.data.readers import ReadOptions

TRAINING_KINDS, UNSEEN_KINDS = ("electronics", "fashion", "beauty", "home"), ("book", "grocery")
_SEMEVAL_DEV_SENTENCES = 500


@cache
def public(name: str) -> Dataset:
    return as_dataset(f"dataset:{name}", ReadOptions())


@cache
def training_reviews(source: str) -> list[list[Review]]:
    """Return a source's reviews by kind. Aspects are only ever swapped within a kind."""
    match source:
        case "dmaste":
            return [reviews_of(public(f"dmaste-{kind}")) for kind in TRAINING_KINDS]
        case "dmaste-respaced":
            return [list(map(respaced, kind)) for kind in training_reviews("dmaste")]
        case "mams":
            # MAMS and SemEval drew on one collection of restaurant reviews, and share some sentences.
            semeval = public("restaurant-xml")
            assert semeval.test is not None
            kept_out = set(map(_letters, [*semeval.texts, *semeval.test.texts]))
            return [
                [review for review in reviews_of(public("mams")) if _letters(review.text) not in kept_out]
            ]
    return written_reviews(source)


def dev_sets() -> dict[str, Dataset]:
    """SemEval has no validation files, so some of its training sentences stand in. None is trained on."""

    def dmaste(kinds: tuple[str, ...]) -> Dataset:
        return concatenate([public(f"dmaste-{kind}-dev") for kind in kinds])

    def semeval(name: str) -> Dataset:
        data = public(f"{name}-xml")
        return data.take(random.Random(0).sample(range(len(data)), _SEMEVAL_DEV_SENTENCES))

    return {
        "four kinds": dmaste(TRAINING_KINDS),
        "book and grocery": dmaste(UNSEEN_KINDS),
        "laptop": semeval("laptop"),
        "restaurant": semeval("restaurant"),
    }


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())

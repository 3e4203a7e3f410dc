"""A review keeps its marks in place while its text is edited, joined to others or varied."""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from textverdict.data.dataset import Aspect, Dataset, Opinion
from textverdict.language.words import Span

# DMASTE has a space before every punctuation mark, which a SentencePiece vocabulary would notice.
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[.,!?;:)%]|'[a-z]|-\w)")


class Review(NamedTuple):
    text: str
    aspects: tuple[Aspect, ...]
    opinions: tuple[Opinion, ...] | None  # None where the source does not mark them

    @property
    def terms(self) -> list[str]:
        return [self.text[aspect.start : aspect.end] for aspect in self.aspects]


def reviews_of(data: Dataset) -> list[Review]:
    return list(map(Review, data.texts, data.aspects, data.opinions or [None] * len(data)))


def dataset_of(reviews: Sequence[Review]) -> Dataset:
    opinions = [review.opinions for review in reviews if review.opinions is not None]
    texts, aspects = [review.text for review in reviews], [review.aspects for review in reviews]
    return Dataset("aspect", texts, aspects, opinions=opinions or None)


def edited(review: Review, edits: dict[Span, str]) -> Review:
    """Put new text in place of some spans, which must not overlap."""

    def moved(start: int, end: int) -> Span:
        growth = [(high, len(new) - (high - low)) for (low, high), new in edits.items()]
        return (
            start + sum(more for high, more in growth if high <= start),
            end + sum(more for high, more in growth if high <= end),
        )

    text = review.text
    for (start, end), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return Review(
        text,
        tuple(Aspect(*moved(a.start, a.end), a.label) for a in review.aspects),
        review.opinions
        and tuple(
            Opinion(*moved(o.start, o.end), o.label, o.aspect and moved(*o.aspect)) for o in review.opinions
        ),
    )


def joined(reviews: Sequence[Review]) -> Review:
    whole = reviews[0]
    for review in reviews[1:]:
        later = edited(review, {(0, 0): f"{whole.text} "})
        opinions = (*(whole.opinions or ()), *(later.opinions or ()))
        whole = Review(later.text, whole.aspects + later.aspects, opinions)
    return whole


def respaced(review: Review) -> Review:
    return edited(review, {space.span(): "" for space in _SPACE_BEFORE_PUNCTUATION.finditer(review.text)})


def unpunctuated(review: Review) -> Review:
    """Drop the last full stop, as people do in short reviews."""
    last = len(review.text) - 1
    return edited(review, {(last, last + 1): ""}) if review.text[last] in ".。" else review


def with_swapped_aspects(review: Review, terms: Sequence[str], share: float, chance: random.Random) -> Review:
    """Put other `terms` in place of a share of the aspects, so that their context has to give them away."""
    marks = [(mark.start, mark.end) for mark in (*review.aspects, *(review.opinions or ()))]
    apart = [
        (a.start, a.end)
        for a in review.aspects
        if sum(start < a.end and a.start < end for start, end in marks) == 1
    ]
    return edited(review, {span: chance.choice(terms) for span in apart if chance.random() < share})

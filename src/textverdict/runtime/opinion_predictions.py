"""The opinions that an extractor found are tied to the aspects of a prediction."""

from collections.abc import Sequence

from textverdict.data.dataset import Opinion
from textverdict.runtime.prediction import AspectPrediction, OpinionPrediction, Prediction
from textverdict.runtime.scorers import FoundOpinion


def opinion_predictions(
    text: str, found: Sequence[FoundOpinion], aspects: Sequence[AspectPrediction], labels: Sequence[str]
) -> tuple[OpinionPrediction, ...]:
    """Where the user named the `aspects`, opinions on other aspects of the text are left out."""
    exact = {(aspect.start, aspect.end): index for index, aspect in enumerate(aspects)}

    def judged(opinion: FoundOpinion) -> Sequence[int | None]:
        if opinion.aspect is None:
            return [None]
        if opinion.aspect in exact:
            return [exact[opinion.aspect]]
        start, end = opinion.aspect
        return [index for index, aspect in enumerate(aspects) if aspect.start < end and start < aspect.end]

    predictions = (
        OpinionPrediction(text[slice(*o.span)], *o.span, labels[o.label], o.confidence, index)
        for o in found
        for index in judged(o)
    )
    return tuple(dict.fromkeys(predictions))


def as_opinions(prediction: Prediction) -> list[Opinion]:
    """Return a prediction's opinions as labelled data holds them."""
    spans = [(aspect.start, aspect.end) for aspect in prediction.aspects or ()]
    return [
        Opinion(o.start, o.end, o.label, None if o.aspect is None else spans[o.aspect])
        for o in prediction.opinions or ()
    ]

"""Extraction is scored against the marked aspects. Only a span with both edges right counts."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from textverdict.data.dataset import Aspect, Dataset, Opinion
from textverdict.data.examples import marked_spans
from textverdict.evaluation.scores import Scores
from textverdict.language.words import Span


@dataclass(frozen=True)
class Matches:
    hits: int = 0
    found: int = 0
    marked: int = 0

    def __add__(self, other: "Matches") -> "Matches":
        return Matches(self.hits + other.hits, self.found + other.found, self.marked + other.marked)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.found + self.marked, 1)


def span_matches(data: Dataset, found: Mapping[str, Iterable[Span]]) -> Matches:
    """Count the spans `found` in each text against the marked ones, whether or not those have a label."""
    return sum(
        (_matches(set(spans), set(found[text])) for text, spans in marked_spans(data).items()), Matches()
    )


def with_extraction(scores: Scores, parts: Iterable[tuple[Dataset, Sequence[Sequence[Aspect]]]]) -> Scores:
    """Add the extraction scores. Each part pairs some data with the aspects predicted for its rows."""
    spans = rated = Matches()
    for data, rows in parts:
        by_text = dict(zip(data.texts, rows, strict=False))
        for text, marked in marked_spans(data).items():
            found = {(aspect.start, aspect.end): aspect.label for aspect in by_text[text]}
            spans += _matches(set(marked), set(found))
            # No label is right or wrong for a span that has none.
            rated += _matches(
                {pair for pair in marked.items() if pair[1] is not None},
                {pair for pair in found.items() if marked.get(pair[0], "") is not None},
            )
    return replace(scores, extraction_f1=spans.f1, end_to_end_f1=rated.f1)


def opinion_matches(data: Dataset, rows: Sequence[Sequence[Opinion]]) -> tuple[Matches, Matches]:
    """Count the opinions' words, and then whole triplets, that were predicted for the data's `rows`."""
    marked: set[tuple[str, Opinion]] = {
        (text, opinion) for text, row in zip(data.texts, data.opinions or (), strict=True) for opinion in row
    }
    found = {(text, opinion) for text, row in zip(data.texts, rows, strict=False) for opinion in row}
    words = _matches(*({(text, o.start, o.end) for text, o in side} for side in (marked, found)))
    # No label is right or wrong for an opinion that has none.
    unrated = {pair for pair in marked if pair[1].label is None}
    rated = {(text, o) for text, o in found if (text, replace(o, label=None)) not in unrated}
    return words, _matches(marked - unrated, rated)


def with_opinion_scores(
    scores: Scores, parts: Iterable[tuple[Dataset, Sequence[Sequence[Opinion]]]]
) -> Scores:
    """Add the opinion scores, over the parts whose data marks opinions."""
    counts = [opinion_matches(data, rows) for data, rows in parts if data.opinions is not None]
    if not counts:
        return scores
    words, triplets = (sum(column, Matches()) for column in zip(*counts, strict=True))
    return replace(scores, opinion_f1=words.f1, triplet_f1=triplets.f1)


def _matches(marked: Set[object], found: Set[object]) -> Matches:
    return Matches(len(marked & found), len(found), len(marked))

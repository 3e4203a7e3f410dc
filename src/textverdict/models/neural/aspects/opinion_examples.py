"""An example for `OpinionNetwork` is a passage with the aspects and opinions to be found in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from textverdict.data.dataset import Dataset
from textverdict.language.words import Span
from textverdict.models.neural.aspects.span_network import MarkedPassage
from textverdict.runtime.passages import Passage, cut_passages, passage_of
from textverdict.runtime.tags import words_within
from textverdict.runtime.tokens import EncoderTokenizer

# A run is the first and the last of some words in a passage.
Run = tuple[int, int]


@dataclass(slots=True)
class OpinionTarget:
    label: int | None
    # This is what it judges within the passage. None stands for a subject that is not named.
    aspects: list[Run | None] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class OpinionExample(MarkedPassage):
    # This is None where the data does not mark opinions, and so cannot teach that there are none.
    opinions: dict[Run, OpinionTarget] | None
    aspects: list[Run] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)  # one for each of `rated`


def run_of(passage: Passage, span: Span) -> Run | None:
    """Return the words that `span` overlaps, or None where it overlaps none."""
    words = words_within(passage.words, span)
    return (words.start, words.stop - 1) if words else None


def opinion_examples(
    data: Dataset, labels: Sequence[str], tokenizer: EncoderTokenizer, limit: int
) -> list[OpinionExample]:
    """Cut the data into passages, in order. Rows that repeat a text share its passages."""
    texts = list(dict.fromkeys(data.texts))
    passages = dict(zip(texts, cut_passages(tokenizer, texts, limit, joined=True), strict=True))
    examples = {
        text: [OpinionExample(text, part, [], None if data.opinions is None else {}) for part in parts]
        for text, parts in passages.items()
    }

    def holding(text: str, span: Span) -> Iterator[tuple[OpinionExample, Run]]:
        return ((e, run) for e in examples[text] if (run := run_of(e.passage, span)))

    columns: dict[str | None, int] = {label: column for column, label in enumerate(labels)}
    number = 0
    for row, text in enumerate(data.texts):
        for aspect in data.aspects[row]:
            span = aspect.start, aspect.end
            for example, run in holding(text, span):
                example.aspects.append(run)
            if aspect.label is not None:
                # Validation rows may have a label that training lacks. Their labels are never read here.
                rater = examples[text][passage_of(passages[text], span)]
                rater.rated.append((number, span))
                rater.labels.append(columns.get(aspect.label, 0))
                number += 1
        for opinion in data.opinions[row] if data.opinions else ():
            for example, run in holding(text, (opinion.start, opinion.end)):
                assert example.opinions is not None
                target = example.opinions.setdefault(run, OpinionTarget(columns.get(opinion.label)))
                judged = opinion.aspect and run_of(example.passage, opinion.aspect)
                if (judged or opinion.aspect is None) and judged not in target.aspects:
                    target.aspects.append(judged)
    return [example for parts in examples.values() for example in parts]

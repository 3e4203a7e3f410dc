"""This module predicts a file of any length one chunk at a time, so that memory use stays flat."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from textverdict.data.dataset import Aspect, Item, Source, Task
from textverdict.data.loading import as_input
from textverdict.data.readers import Chunk, ReadOptions, open_inputs, parse_item
from textverdict.data.readers.reading import listed
from textverdict.errors import InputError
from textverdict.language.words import Span, occurrences
from textverdict.runtime.model import Model, manifest_of
from textverdict.runtime.prediction import Prediction
from textverdict.runtime.scorer_names import QUICK_SCORERS
from textverdict.storage.card import ONE_TARGET, UNCALIBRATED

# A network takes seconds over a chunk that TF-IDF does in one go; smaller batches keep results coming.
_NETWORK_BATCH = 64
T = TypeVar("T")

log = logging.getLogger(__name__)


class Predictor(Protocol):
    """A predictor, such as a cluster, predicts the parts of a file elsewhere and returns them in order."""

    def predict(
        self, model: Model, parts: Iterable[tuple[T, Sequence[Item]]], *, explain: bool
    ) -> Iterator[tuple[T, list[Prediction]]]: ...


@dataclass(frozen=True)
class Labelled(Chunk):
    predictions: Sequence[Prediction]
    task: Task


@dataclass(frozen=True)
class Stream:
    columns: tuple[str, ...]
    batches: Iterator[Labelled]
    # This describes how the input was read. Its warnings are complete after the last batch.
    source: Callable[[], Source] = Source
    # A sheet that is to be filled in ends with this empty column.
    blank_column: str | None = None


def predict_file(
    model: Model,
    source: Any,
    reading: ReadOptions,
    terms: Sequence[str] = (),
    *,
    plurals: bool = False,
    explain: bool = False,
    cluster: Predictor | None = None,
) -> Stream:
    """Stream predictions for a file or table, and log how it was read."""
    _check_terms(model, terms)
    inputs = open_inputs(
        as_input(source), replace(reading, task=model.task, remembered=manifest_of(model).columns)
    )
    logged: set[str] = set()

    def log_new_messages() -> None:
        for write, messages in ((log.info, inputs.source.notices), (log.warning, inputs.source.warnings)):
            for message in messages:
                if message not in logged:
                    logged.add(message)
                    write(message)

    def chunks() -> Iterator[Chunk]:
        log_new_messages()
        yield from inputs.chunks()
        log_new_messages()

    batches = predict_chunks(model, chunks(), terms, plurals=plurals, explain=explain, cluster=cluster)
    return Stream(inputs.columns, batches, lambda: inputs.source)


def predict_texts(
    model: Model, texts: Sequence[str], terms: Sequence[str] = (), *, explain: bool = False
) -> Stream:
    """Stream predictions for texts that the user typed. A term that is in none of them is an error."""
    _check_terms(model, terms)
    for term in terms:
        if not any(next(occurrences(text, term.strip(), any_case=True), None) for text in texts):
            # This raises the usual error for a term that is not in the text.
            parse_item({"text": texts[0], "aspects": [term]})
    rows, items = [[text] for text in texts], list(map(Item, texts))
    chunk = Chunk(rows, items, range(1, len(texts) + 1), [""] * len(texts))
    return Stream(("text",), predict_chunks(model, [chunk], terms, explain=explain))


def predict_chunks(
    model: Model,
    chunks: Iterable[Chunk],
    terms: Sequence[str] = (),
    *,
    plurals: bool = False,
    explain: bool = False,
    cluster: Predictor | None = None,
    warn: Callable[[str], None] = log.warning,
) -> Iterator[Labelled]:
    """Predict chunks of rows, in order.

    `terms` are the aspects of texts that bring none. They match whole words in any letter case, and with
    `plurals` their plural forms too.
    """
    _check_terms(model, terms)
    if terms:
        chunks = _with_terms(chunks, terms, plurals, warn)
    elif manifest_of(model).origin.one_target:
        chunks = _warning_of_one_target(chunks, warn)
    return _label(model, chunks, explain, cluster)


def _label(
    model: Model, chunks: Iterable[Chunk], explain: bool, cluster: Predictor | None
) -> Iterator[Labelled]:
    if model.task != "aspect" and not manifest_of(model).calibrated:
        log.warning(UNCALIBRATED)
    quick = manifest_of(model).scorer in QUICK_SCORERS and not explain
    size = sys.maxsize if quick else _NETWORK_BATCH
    parts = (
        chunk.part(start, start + size) for chunk in chunks for start in range(0, len(chunk.items), size)
    )
    answered = (
        cluster.predict(model, ((part, part.items) for part in parts), explain=explain)
        if cluster
        else ((part, model.predict(part.items, explain=explain)) for part in parts)
    )
    return (Labelled(**vars(part), predictions=answers, task=model.task) for part, answers in answered)


def _check_terms(model: Model, terms: Sequence[str]) -> None:
    if terms and model.task != "aspect":
        raise InputError(
            f"--term names an aspect, and this model is for the {model.task} task. Leave it out."
        )


def _with_terms(
    chunks: Iterable[Chunk], terms: Sequence[str], plurals: bool, warn: Callable[[str], None]
) -> Iterator[Chunk]:
    unmatched, searched = dict.fromkeys(terms), False

    def marked(item: Item) -> Item:
        nonlocal searched
        if item.aspects is not None:
            return item
        searched = searched or bool(item.text)
        spans: dict[Span, None] = {}
        for term in terms:
            for span in occurrences(item.text, term.strip(), any_case=True, plural=plurals):
                spans[span] = None
                unmatched.pop(term, None)
        return Item(item.text, tuple(Aspect(*span) for span in spans))

    for chunk in chunks:
        yield replace(chunk, items=list(map(marked, chunk.items)))
    if not searched:
        warn("--term was not used, because it applies only to texts that name no aspects of their own.")
    elif unmatched:
        warn(f"No text has {listed(unmatched)} as a whole word. Check the spelling of --term.")


def _warning_of_one_target(chunks: Iterable[Chunk], warn: Callable[[str], None]) -> Iterator[Chunk]:
    warned = False
    for chunk in chunks:
        if not warned and any(item.text and item.aspects is None for item in chunk.items):
            warned = True
            warn(ONE_TARGET)
        yield chunk

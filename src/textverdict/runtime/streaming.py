"""This module predicts a file of any length one chunk at a time, so that memory use stays flat."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from textverdict.data.dataset import Aspect, Item, Source, Task
from textverdict.data.loading import as_input
from textverdict.data.readers import Chunk, ReadOptions, open_inputs, parse_item
from textverdict.errors import InputError
from textverdict.language.words import occurrences
from textverdict.runtime.model import QUICK_SCORERS, Model, manifest_of
from textverdict.runtime.prediction import Prediction
from textverdict.storage.card import ONE_TARGET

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


def predict_file(
    model: Model,
    source: Any,
    reading: ReadOptions,
    terms: Sequence[str] = (),
    *,
    explain: bool = False,
    cluster: Predictor | None = None,
) -> Stream:
    """Stream predictions for a file or table. `terms` are the aspects of texts that bring none."""
    _check_terms(model, terms)
    inputs = open_inputs(
        as_input(source), replace(reading, task=model.task, remembered=manifest_of(model).columns)
    )

    def chunks() -> Iterator[Chunk]:
        logged: set[str] = set()

        def log_new_messages() -> None:
            for write, messages in ((log.info, inputs.source.notices), (log.warning, inputs.source.warnings)):
                for message in messages:
                    if message not in logged:
                        logged.add(message)
                        write(message)

        log_new_messages()
        for chunk in inputs.chunks():
            if (
                chunk.items[0].aspects is None
                and manifest_of(model).origin.one_target
                and not terms
                and ONE_TARGET not in logged
            ):
                logged.add(ONE_TARGET)
                log.warning(ONE_TARGET)
            yield replace(chunk, items=[_with_terms(item, terms) for item in chunk.items]) if terms else chunk
        log_new_messages()

    return Stream(inputs.columns, _label(model, chunks(), explain, cluster), lambda: inputs.source)


def predict_texts(
    model: Model, texts: Sequence[str], terms: Sequence[str] = (), *, explain: bool = False
) -> Stream:
    _check_terms(model, terms)
    items = [_with_terms(Item(text), terms) for text in texts]
    for term in terms:
        if not any(next(occurrences(text, term), None) for text in texts):
            # This raises the usual error for a term that is not in the text.
            parse_item({"text": texts[0], "aspects": [term]})
    if manifest_of(model).origin.one_target and not terms:
        log.warning(ONE_TARGET)
    chunk = Chunk([[text] for text in texts], items, range(1, len(texts) + 1), [""] * len(texts))
    return Stream(("text",), _label(model, [chunk], explain, None))


def _label(
    model: Model, chunks: Iterable[Chunk], explain: bool, cluster: Predictor | None
) -> Iterator[Labelled]:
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


def _with_terms(item: Item, terms: Sequence[str]) -> Item:
    if item.aspects is not None or not terms:
        return item
    return Item(
        item.text,
        tuple(dict.fromkeys(Aspect(*span) for term in terms for span in occurrences(item.text, term))),
    )

"""Labelling a file of any length, chunk by chunk."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from textverdict.data.dataset import Aspect, Item
from textverdict.data.loading import as_input
from textverdict.data.readers import Chunk, ReadOptions, open_inputs, parse_item
from textverdict.errors import InputError
from textverdict.language.words import occurrences
from textverdict.models.model import Model, manifest_of
from textverdict.models.prediction import Prediction

# A network takes seconds over a chunk that TF-IDF does in one go; smaller bites keep results coming.
_NETWORK_BITE = 64

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    rows: Sequence[Sequence[object]]
    items: Sequence[Item]
    predictions: Sequence[Prediction]


@dataclass(frozen=True)
class Stream:
    columns: tuple[str, ...]
    batches: Iterator[Labelled]


def predict_file(model: Model, source: Any, reading: ReadOptions, terms: Sequence[str] = ()) -> Stream:
    """`terms` are looked for in each text that brings no aspects of its own."""
    _check_terms(model, terms)
    inputs = open_inputs(
        as_input(source), replace(reading, task=model.task, remembered=manifest_of(model).columns)
    )

    def chunks() -> Iterator[Chunk]:
        told: set[str] = set()

        def tell() -> None:
            for write, messages in ((log.info, inputs.source.notices), (log.warning, inputs.source.warnings)):
                for message in messages:
                    if message not in told:
                        told.add(message)
                        write(message)

        tell()
        for chunk in inputs.chunks():
            yield replace(chunk, items=[_with_terms(item, terms) for item in chunk.items]) if terms else chunk
        tell()

    return Stream(inputs.columns, _label(model, chunks()))


def predict_texts(model: Model, texts: Sequence[str], terms: Sequence[str] = ()) -> Stream:
    _check_terms(model, terms)
    items = [_with_terms(Item(text), terms) for text in texts]
    for term in terms:
        if not any(next(occurrences(text, term), None) for text in texts):
            parse_item(
                {"text": texts[0], "aspects": [term]}
            )  # Raises the one message for a term that is not there.
    return Stream(("text",), _label(model, [Chunk([[text] for text in texts], items)]))


def written(
    model: Model, stream: Stream, path: Path, *, overwrite: bool, submission: str | None = None
) -> Iterator[Labelled]:
    """Write the input's columns and the predictions, and pass each batch on.

    For aspects each input row is written once per aspect. A `submission` has just an id and the label.
    """
    from textverdict.data.writers import open_writer

    added = [
        *(("predicted_aspect", "predicted_start", "predicted_end") if model.task == "aspect" else ()),
        "predicted_label",
        "confidence",
    ]
    if manifest_of(model).calibration.precision is not None:
        added.append("accepted")
    columns, kept = [*stream.columns, *added], None
    if submission:
        columns, kept = _submission(
            submission, stream.columns, len(stream.columns) + added.index("predicted_label")
        )
    with open_writer(path, columns, overwrite=overwrite, for_spreadsheets=not submission) as writer:
        for batch in stream.batches:
            rows = (
                [*row, *cells[: len(added)]]
                for row, prediction in zip(batch.rows, batch.predictions, strict=True)
                for cells in _cells(prediction, model.task == "aspect")
            )
            writer.write(rows if kept is None else ([row[index] for index in kept] for row in rows))
            yield batch


def _label(model: Model, chunks: Iterable[Chunk]) -> Iterator[Labelled]:
    quick = manifest_of(model).scorer in ("constant", "linear", "trees")
    for chunk in chunks:
        bite = max(len(chunk.items), 1) if quick else _NETWORK_BITE
        for start in range(0, len(chunk.items), bite):
            items = chunk.items[start : start + bite]
            yield Labelled(chunk.rows[start : start + bite], items, model.predict(items))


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


def _cells(prediction: Prediction, aspects: bool) -> list[list[object]]:
    if aspects:
        found: list[list[object]] = [
            [a.term, a.start, a.end, a.label, round(a.confidence, 4), a.accepted]
            for a in prediction.aspects or ()
        ]
        return found or [[None] * 6]
    label = prediction.label if prediction.labels is None else "; ".join(prediction.labels)
    return [
        [
            label,
            None if prediction.confidence is None else round(prediction.confidence, 4),
            prediction.accepted,
        ]
    ]


def _submission(names: str, columns: Sequence[str], label: int) -> tuple[list[str], list[int]]:
    wanted = [name.strip() for name in names.split(",")]
    known = [column.strip().casefold() for column in columns]
    if len(wanted) != 2 or not all(wanted):
        raise InputError(
            f"--submission {names} must name two columns, as id,target: the input's id, "
            "and one for the label."
        )
    if wanted[0].casefold() not in known:
        raise InputError(
            f"--submission names the column '{wanted[0]}', but the input has {', '.join(columns)}."
        )
    return wanted, [known.index(wanted[0].casefold()), label]

"""Labelling a file of any length, chunk by chunk."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textverdict.data.dataset import Aspect, Item, Source
from textverdict.data.loading import as_input
from textverdict.data.readers import Chunk, ReadOptions, open_inputs, parse_item
from textverdict.errors import InputError
from textverdict.language.words import occurrences
from textverdict.runtime.model import Model, manifest_of
from textverdict.runtime.prediction import AspectPrediction, Prediction
from textverdict.storage.card import ONE_TARGET

if TYPE_CHECKING:
    from textverdict.experiment.cluster import Cluster

# A network takes seconds over a chunk that TF-IDF does in one go; smaller bites keep results coming.
_NETWORK_BITE = 64
_WORDS_IN_A_CELL = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled(Chunk):
    predictions: Sequence[Prediction]


@dataclass(frozen=True)
class Stream:
    columns: tuple[str, ...]
    batches: Iterator[Labelled]
    # How the input was read. Its warnings are complete after the last batch.
    source: Callable[[], Source] = Source


def predict_file(
    model: Model,
    source: Any,
    reading: ReadOptions,
    terms: Sequence[str] = (),
    *,
    explain: bool = False,
    cluster: "Cluster | None" = None,
) -> Stream:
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
            if (
                chunk.items[0].aspects is None
                and manifest_of(model).origin.one_target
                and not terms
                and ONE_TARGET not in told
            ):
                told.add(ONE_TARGET)
                log.warning(ONE_TARGET)
            yield replace(chunk, items=[_with_terms(item, terms) for item in chunk.items]) if terms else chunk
        tell()

    return Stream(inputs.columns, _label(model, chunks(), explain, cluster), lambda: inputs.source)


def predict_texts(
    model: Model, texts: Sequence[str], terms: Sequence[str] = (), *, explain: bool = False
) -> Stream:
    _check_terms(model, terms)
    items = [_with_terms(Item(text), terms) for text in texts]
    for term in terms:
        if not any(next(occurrences(text, term), None) for text in texts):
            # Raises the one message for a term that is not there.
            parse_item({"text": texts[0], "aspects": [term]})
    if manifest_of(model).origin.one_target and not terms:
        log.warning(ONE_TARGET)
    chunk = Chunk([[text] for text in texts], items, range(1, len(texts) + 1), [""] * len(texts))
    return Stream(("text",), _label(model, [chunk], explain, None))


def words_in_favour(rated: Prediction | AspectPrediction) -> str:
    return " · ".join([word.word for word in rated.explanation or () if word.weight > 0][:_WORDS_IN_A_CELL])


def written(
    model: Model,
    stream: Stream,
    path: Path,
    *,
    overwrite: bool,
    submission: str | None = None,
    explained: bool = False,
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
    if explained:
        added.append("explanation")
    columns, kept = [*stream.columns, *added], None
    if submission:
        columns, kept = _submission(
            submission, stream.columns, len(stream.columns) + added.index("predicted_label")
        )
    with open_writer(path, columns, overwrite=overwrite, for_spreadsheets=not submission) as writer:
        for batch in stream.batches:
            rows = (
                [*row, *map(cells.get, added)]
                for row, prediction in zip(batch.rows, batch.predictions, strict=True)
                for cells in _cells(prediction)
            )
            writer.write(rows if kept is None else ([row[index] for index in kept] for row in rows))
            yield batch


def _label(
    model: Model, chunks: Iterable[Chunk], explain: bool, cluster: "Cluster | None"
) -> Iterator[Labelled]:
    quick = manifest_of(model).scorer in ("constant", "linear", "trees") and not explain
    bite = sys.maxsize if quick else _NETWORK_BITE
    parts = (
        chunk.part(start, start + bite) for chunk in chunks for start in range(0, len(chunk.items), bite)
    )
    answered = (
        cluster.predict(model, ((part, part.items) for part in parts), explain=explain)
        if cluster
        else ((part, model.predict(part.items, explain=explain)) for part in parts)
    )
    return (Labelled(part.rows, part.items, part.places, part.groups, answers) for part, answers in answered)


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


def _cells(prediction: Prediction) -> Iterator[dict[str, object]]:
    """For each output row, whichever of the added columns it has a value for."""
    every: Sequence[Prediction | AspectPrediction] = prediction.aspects or [prediction]
    for rated in every:
        cells: dict[str, object] = {
            "predicted_label": rated.label if prediction.labels is None else "; ".join(prediction.labels),
            "confidence": None if rated.confidence is None else round(rated.confidence, 4),
            "accepted": rated.accepted,
            "explanation": (rated.explanation and words_in_favour(rated)) or None,
        }
        if isinstance(rated, AspectPrediction):
            cells |= {
                "predicted_aspect": rated.term,
                "predicted_start": rated.start,
                "predicted_end": rated.end,
            }
        yield cells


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

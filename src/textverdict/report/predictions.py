"""This module describes predictions in words, and writes them as a table or a page."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from textverdict.errors import InputError
from textverdict.evaluation.confidence import confidence_percent, rounded_confidence
from textverdict.options.using import PredictOptions
from textverdict.runtime.model import Model, files_of, manifest_of
from textverdict.runtime.prediction import AspectPrediction, Prediction
from textverdict.runtime.streaming import Labelled, Stream
from textverdict.storage.guard import protect_inputs

MOST_ON_A_PAGE = 500
_WORDS_IN_A_CELL = 5

log = logging.getLogger(__name__)


def describe(prediction: Prediction) -> str:
    if prediction.aspects is not None:
        return "; ".join(_judgements(prediction)) or "(no aspects)"
    if prediction.confidence is None:
        return "(no text)"
    label = prediction.label if prediction.labels is None else "; ".join(prediction.labels) or "(no labels)"
    return f"{label} ({_details(prediction)})"


def words_in_favour(rated: Prediction | AspectPrediction) -> str:
    return " · ".join([word.word for word in rated.explanation or () if word.weight > 0][:_WORDS_IN_A_CELL])


def write_predictions(model: Model, stream: Stream, options: PredictOptions) -> Iterator[Labelled]:
    """Write the file `options.out`, in the format that its ending names, and pass each batch on."""
    path, done = Path(options.out or ""), 0
    protect_inputs(path, [options.data, *files_of(model)])
    write = _write_page if path.suffix.lower() == ".html" and not options.submission else _write_table
    for batch in write(model, stream, path, options):
        done += len(batch.items)
        yield batch
    if stream.blank_column:
        log.info(
            f"Wrote {done:,} rows to {path}. Fill in the column '{stream.blank_column}', then train on your "
            "data and this file together."
        )
    else:
        log.info(f"Wrote the predictions for {done:,} rows to {path}.")


def _write_table(
    model: Model,
    stream: Stream,
    path: Path,
    options: PredictOptions,
) -> Iterator[Labelled]:
    """Write the input's columns and the predictions, and pass each batch on.

    For aspects each input row is written once per aspect. A `submission` has just an id and the label.
    """
    from textverdict.data.writers import open_writer
    from textverdict.data.writers.cells import distinct_names

    added = [
        *(("predicted_aspect", "predicted_start", "predicted_end") if model.task == "aspect" else ()),
        "predicted_label",
        "confidence",
    ]
    if manifest_of(model).calibration.precision is not None:
        added.append("accepted")
    if options.explain:
        added.append("explanation")
    if manifest_of(model).familiarity and not stream.blank_column:
        added += ["familiarity", "unfamiliar"]
    columns, kept = [*stream.columns, *added], None
    if stream.blank_column:
        columns.append(stream.blank_column)
        added.append("")
    if submission := options.submission:
        columns, kept = _submission(
            submission, stream.columns, len(stream.columns) + added.index("predicted_label")
        )
    elif repeated := [name for name in added if name in stream.columns]:
        renamed = dict(zip(added, distinct_names(columns)[len(stream.columns) :], strict=True))
        columns = [*stream.columns, *renamed.values()]
        log.warning(
            f"The input already has {', '.join(repeated)}, so the new values are in "
            f"{', '.join(renamed[name] for name in repeated)}."
        )
    with open_writer(path, columns, overwrite=options.overwrite, for_spreadsheets=not submission) as writer:
        for batch in stream.batches:
            rows = (
                [*row, *map(cells.get, added)]
                for row, prediction in zip(batch.rows, batch.predictions, strict=True)
                for cells in _cells(prediction)
            )
            writer.write(rows if kept is None else ([row[index] for index in kept] for row in rows))
            yield batch


def _write_page(model: Model, stream: Stream, path: Path, options: PredictOptions) -> list[Labelled]:
    from textverdict.data.writers import whole_output
    from textverdict.report.pages import render

    with whole_output(path, overwrite=options.overwrite) as draft:
        done: list[Labelled] = []
        for batch in stream.batches:
            done.append(batch)
            if sum(len(each.items) for each in done) > MOST_ON_A_PAGE:
                raise InputError(
                    f"A page holds {MOST_ON_A_PAGE} rows, and the input has more. Write a .csv or .xlsx."
                )
        rows = [
            (item.text, p) for batch in done for item, p in zip(batch.items, batch.predictions, strict=True)
        ]
        page = render(
            "predictions.html",
            model=manifest_of(model).name,
            rows=rows,
            explained=options.explain,
            describe=describe,
        )
        draft.write_text(page, encoding="utf-8")
    return done


def _judgements(prediction: Prediction) -> Iterator[str]:
    """Describe each aspect with the words that judge it, then each opinion that names no aspect."""
    opinions = prediction.opinions or ()
    for index, aspect in enumerate(prediction.aspects or ()):
        words = "".join(f", “{opinion.term}”" for opinion in opinions if opinion.aspect == index)
        yield f"{aspect.term}: {aspect.label} ({_details(aspect)}{words})"
    for opinion in opinions:
        if opinion.aspect is None:
            yield f"“{opinion.term}”: {opinion.label} ({confidence_percent(opinion.confidence)})"


def _details(rated: Prediction | AspectPrediction) -> str:
    words = words_in_favour(rated)
    parts = (
        confidence_percent(rated.confidence or 0.0),
        "unfamiliar" * bool(isinstance(rated, Prediction) and rated.unfamiliar),
        "not accepted" * (rated.accepted is False),
        words and f"for {words}",
    )
    return ", ".join(filter(None, parts))


def _cells(prediction: Prediction) -> Iterator[dict[str, object]]:
    """Yield the prediction's cells by column name, once for each output row."""
    every: Sequence[Prediction | AspectPrediction] = prediction.aspects or [prediction]
    for rated in every:
        cells: dict[str, object] = {
            "predicted_label": rated.label if prediction.labels is None else "; ".join(prediction.labels),
            "confidence": None if rated.confidence is None else rounded_confidence(rated.confidence),
            "accepted": rated.accepted,
            "explanation": (rated.explanation and words_in_favour(rated)) or None,
        }
        if prediction.familiarity is not None:
            cells |= {"familiarity": round(prediction.familiarity, 4), "unfamiliar": prediction.unfamiliar}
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

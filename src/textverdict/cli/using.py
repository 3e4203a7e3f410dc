"""The commands that use a saved model: evaluate and predict."""

import logging
import sys
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from textverdict.cli import flags
from textverdict.cli.feedback import feedback, print_json
from textverdict.clock import Progress
from textverdict.errors import InputError
from textverdict.language.printable import printable

if TYPE_CHECKING:
    from textverdict.data.readers import ReadOptions
    from textverdict.models.prediction import Prediction

log = logging.getLogger(__name__)


@flags.reads_data
def evaluate(
    reading: "ReadOptions",
    model: flags.ModelFolder,
    data: flags.Data,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
) -> None:
    """Score a saved model on labelled data."""
    from textverdict.models.model import load
    from textverdict.report.terminal import Printer
    from textverdict.workflows import evaluate as workflow

    with feedback(quiet) as progress:
        scores = workflow.evaluate(load(model, threads=threads, device=device), data, reading, progress)
    (print_json if json else Printer().scores)(scores)


@flags.reads_data
def predict(
    reading: "ReadOptions",
    model: flags.ModelFolder,
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="A file of texts, or - for standard input.")
    ] = None,
    input: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A text to label, in place of DATA; repeat it.")
    ] = None,
    term: Annotated[
        list[str] | None, Option(metavar="WORDS", help="An aspect to rate wherever it occurs; repeat it.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .csv, .tsv, .xlsx, .jsonl or .parquet.")
    ] = None,
    submission: Annotated[
        str | None, Option(metavar="ID,LABEL", help="Write just these two columns to --out.")
    ] = None,
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
) -> None:
    """Label a file, standard input, or texts given here."""
    from textverdict.models.model import load
    from textverdict.workflows import predict as workflow

    if (data is None) == (not input):
        raise InputError("Give either a file to label (- for standard input) or --input TEXT.")
    if submission and not out:
        raise InputError("--submission needs a file to write. Add --out submission.csv.")
    with feedback(quiet) as progress:
        loaded = load(model, threads=threads, device=device)
        stream = (
            workflow.predict_texts(loaded, input, term or ())
            if input
            else workflow.predict_file(loaded, data, reading, term or ())
        )
        batches = stream.batches
        if out:
            batches = workflow.written(loaded, stream, out, overwrite=overwrite, submission=submission)
        done = 0
        for batch in batches:
            done += len(batch.items)
            if json:
                sys.stdout.write("".join(dumps(p.as_json(loaded.task)) + "\n" for p in batch.predictions))
            elif not out:
                pairs = zip(batch.items, batch.predictions, strict=True)
                sys.stdout.write(
                    "".join(f"{printable(describe(p))}\t{printable(item.text)}\n" for item, p in pairs)
                )
            elif progress:
                progress(Progress(f"{done:,} rows labelled", 0.0))
            sys.stdout.flush()
        if out:
            log.info(f"Wrote the predictions for {done:,} rows to {out}.")


def describe(prediction: "Prediction") -> str:
    if prediction.aspects is not None:
        return (
            "; ".join(f"{a.term}: {a.label} ({a.confidence:.0%})" for a in prediction.aspects)
            or "(no aspects)"
        )
    if prediction.confidence is None:
        return "(no text)"
    label = prediction.label if prediction.labels is None else "; ".join(prediction.labels) or "(no labels)"
    return f"{label} ({prediction.confidence:.0%}{', not accepted' if prediction.accepted is False else ''})"

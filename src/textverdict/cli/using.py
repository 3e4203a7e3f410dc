"""The commands that use a saved model: evaluate, predict, opinions and serve."""

import logging
import sys
from collections.abc import Iterable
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
    parser: flags.Parser = None,
) -> None:
    """Score a saved model on labelled data."""
    from textverdict.experiment import evaluate as workflow
    from textverdict.report.terminal import Printer
    from textverdict.runtime.model import load

    with feedback(quiet) as progress:
        scores = workflow.evaluate(
            load(model, threads=threads, device=device, parser=parser), data, reading, progress
        )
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
    term: flags.Terms = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that mattered.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .csv, .tsv, .xlsx, .jsonl, .parquet or .html.")
    ] = None,
    submission: Annotated[
        str | None, Option(metavar="ID,LABEL", help="Write just these two columns to --out.")
    ] = None,
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
    parser: flags.Parser = None,
    cluster: flags.Cluster = None,
) -> None:
    """Label a file, standard input, or texts given here."""
    from textverdict.experiment.executors import open_cluster
    from textverdict.report.predictions import describe, write_page
    from textverdict.runtime import streaming as workflow
    from textverdict.runtime.model import files_of, load
    from textverdict.storage.guard import protect_inputs

    if (data is None) == (not input):
        raise InputError("Give either a file to label (- for standard input) or --input TEXT.")
    if submission and not out:
        raise InputError("--submission needs a file to write. Add --out submission.csv.")
    with feedback(quiet) as progress, open_cluster(cluster, threads) as workers:
        loaded = load(model, threads=threads, device=device, parser=parser)
        protect_inputs(out, [data, *files_of(loaded)])
        stream = (
            workflow.predict_texts(loaded, input, term or (), explain=explain)
            if input
            else workflow.predict_file(loaded, data, reading, term or (), explain=explain, cluster=workers)
        )
        batches: Iterable[workflow.Labelled] = stream.batches
        if out and out.suffix.lower() == ".html" and not submission:
            batches = write_page(loaded, batches, out, overwrite=overwrite, explained=explain)
        elif out:
            batches = workflow.written(
                loaded, stream, out, overwrite=overwrite, submission=submission, explained=explain
            )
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


@flags.reads_data
def opinions(
    reading: "ReadOptions",
    model: flags.ModelFolder,
    data: Annotated[str, Argument(metavar="DATA", help="A file of reviews. It needs no labels.")],
    term: flags.Terms = None,
    same: Annotated[
        list[str] | None, Option(metavar="A,B", help="Terms to count as one topic; repeat it.")
    ] = None,
    positive: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="A label that praises, where its name does not say so."),
    ] = None,
    negative: Annotated[list[str] | None, Option(metavar="LABEL", help="A label that faults.")] = None,
    no_examples: flags.NoExamples = False,
    out: flags.Out = None,
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
    parser: flags.Parser = None,
    cluster: flags.Cluster = None,
) -> None:
    """Find what people praise and fault in raw reviews."""
    from textverdict.experiment.executors import open_cluster
    from textverdict.report.opinions import render_opinions, summary, topic_table
    from textverdict.report.terminal import Printer
    from textverdict.reviews import run as workflow
    from textverdict.runtime.model import load

    out = out or flags.default_out(data, "opinions")
    with feedback(quiet) as progress, open_cluster(cluster, threads) as workers:
        found = workflow.opinions(
            load(model, threads=threads, device=device, parser=parser),
            data,
            reading,
            workflow.Grouping(positive or (), negative or (), same or (), term or (), not no_examples),
            out=out,
            overwrite=overwrite,
            progress=progress,
            render=render_opinions,
            cluster=workers,
        )
        log.info(f"The page is {out / workflow.PAGE}, and every mention is in {out / workflow.MENTIONS}.")
    if json:
        print_json(found)
        return
    printer = Printer()
    printer.line(summary(found))
    if found.topics:
        printer.line()
        printer.table(topic_table(found.topics))


def serve(
    model: flags.ModelFolder,
    host: Annotated[
        str, Option(help="0.0.0.0 opens it to other machines; set TEXTVERDICT_TOKEN then.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    queue: Annotated[
        int, Option(min=1, metavar="N", help="How many inputs may wait before requests get 503.")
    ] = 2000,
    quiet: flags.Quiet = False,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
    parser: flags.Parser = None,
) -> None:
    """Serve a saved model over HTTP."""
    from textverdict.runtime.model import load
    from textverdict.server import running

    with feedback(quiet):
        running.serve(load(model, threads=threads, device=device, parser=parser), host, port, queue)

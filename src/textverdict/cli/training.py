"""The commands that train: compare, train and demo."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from textverdict.cli import flags
from textverdict.cli.feedback import feedback, print_json
from textverdict.clock import parse_budget

if TYPE_CHECKING:
    from textverdict.data.readers import ReadOptions

log = logging.getLogger(__name__)


@flags.reads_data
def compare(
    reading: "ReadOptions",
    data: flags.Data,
    model: Annotated[
        list[str] | None, Option(metavar="SPEC", help="A contender; repeat it. By default, all that fit.")
    ] = None,
    test: flags.Test = None,
    validation: flags.Validation = None,
    budget: flags.Budget = None,
    folds: flags.Folds = None,
    protocol: flags.Protocol = "grouped",
    metric: flags.Metric = None,
    tolerance: Annotated[
        float | None, Option(help="How much score a cheaper model may give up, as 0.01.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="SPEC", help="Give every model an interval against this one.")
    ] = None,
    precision: flags.Precision = None,
    no_examples: flags.NoExamples = False,
    out: flags.Out = None,
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
    cluster: flags.Cluster = None,
) -> None:
    """Train the contenders, print the verdict, and save the model to ship."""
    from textverdict.experiment import compare as workflow
    from textverdict.experiment.executors import open_cluster
    from textverdict.experiment.request import Options
    from textverdict.models.spec import Spec
    from textverdict.report.comparison import render_report
    from textverdict.report.terminal import Printer
    from textverdict.runtime.hardware import Hardware

    out = out or flags.default_out(data, "compare")
    specs, seconds = tuple(map(Spec.parse, model or ())), workflow.budget_seconds(budget, protocol)
    with feedback(quiet) as progress, open_cluster(cluster, threads) as workers:
        comparison = workflow.compare(
            data,
            Options("compare", specs, seconds, folds, protocol, metric, tolerance, precision, seed),
            test=test,
            validation=validation,
            reading=reading,
            baseline=Spec.parse(baseline) if baseline else None,
            out=out,
            overwrite=overwrite,
            hardware=Hardware.choose(threads, device),
            progress=progress,
            render=partial(render_report, examples=not no_examples),
            workers=workers,
        )
    (print_json if json else Printer().comparison)(comparison)
    with feedback(quiet):
        log.info(f"The model is in {out / 'model'}, and the report is {out / workflow.REPORT}.")
        if comparison.run.interrupted:
            log.warning("The run was interrupted. The same command resumes it.")
            raise Exit(1)


@flags.reads_data
def train(
    reading: "ReadOptions",
    data: flags.Data,
    model: Annotated[str, Option(metavar="SPEC", help="A name and any settings, as bert,epochs=2.")],
    tune: Annotated[int, Option(metavar="N", help="Search its settings first, in N trials.")] = 0,
    test: flags.Test = None,
    validation: flags.Validation = None,
    budget: flags.Budget = None,
    folds: flags.Folds = None,
    protocol: flags.Protocol = "grouped",
    metric: flags.Metric = None,
    precision: flags.Precision = None,
    out: flags.Out = None,
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
    cluster: flags.Cluster = None,
) -> None:
    """Train one model, score it and save it."""
    from textverdict.experiment import train as workflow
    from textverdict.experiment.executors import open_cluster
    from textverdict.experiment.request import Options
    from textverdict.models.spec import Spec
    from textverdict.report.terminal import Printer
    from textverdict.runtime.hardware import Hardware

    out = out or flags.default_out(data, "train")
    with feedback(quiet) as progress, open_cluster(cluster, threads) as workers:
        result = workflow.train(
            data,
            Options(
                "train",
                (Spec.parse(model).tuned(tune),),
                parse_budget(budget),
                folds,
                protocol,
                metric,
                None,
                precision,
                seed,
            ),
            test=test,
            validation=validation,
            reading=reading,
            out=out,
            overwrite=overwrite,
            hardware=Hardware.choose(threads, device),
            progress=progress,
            workers=workers,
        )
        log.info(f"The model is in {out}.")
    (print_json if json else Printer().trained)(result)


def demo(
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the two runs.")] = Path(
        "textverdict-demo"
    ),
    budget: Annotated[str, Option(metavar="TIME", help="For each of the two runs.")] = "110s",
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    device: flags.Device = "auto",
) -> None:
    """Run compare on the bundled examples of the text and aspect tasks."""
    from textverdict import api
    from textverdict.data.demo import DEMOS
    from textverdict.records import to_json
    from textverdict.report.predictions import describe
    from textverdict.report.terminal import Printer

    printer, runs = Printer(), {}
    for example in DEMOS:
        with feedback(quiet) as progress:
            comparison = api.compare(
                example.path,
                folds=example.folds,
                budget=budget,
                out=out / example.task,
                overwrite=overwrite,
                seed=seed,
                threads=threads,
                device=device,
                progress=progress,
            )
        predictions = comparison.model.predict(example.inputs)
        runs[example.task] = to_json(comparison) | {
            "predictions": [p.as_json(example.task) for p in predictions]
        }
        if not json:
            printer.line(f"{example.about} The examples are model-written and model-labelled.", "bold")
            printer.comparison(comparison)
            printer.line()
            for item, prediction in zip(example.inputs, predictions, strict=True):
                printer.line(f"  {item.text}  ->  {describe(prediction)}")
            printer.line(f"Report: {out / example.task / 'report.html'}")
            printer.line()
        if comparison.run.interrupted:
            raise Exit(1)
    if json:
        print_json(runs)

"""Each command is a Python function here, and each of its flags is a keyword.

Data is a path, a `Dataset` from `read`, a pandas or Polars frame, a Hugging Face `Dataset` or a list of
dicts. Bad input raises `InputError`, and notices go to the `textverdict` logger. A function imports its work
only when it is called, so that every command starts at once.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from textverdict.clock import Progress
from textverdict.lazy import import_member
from textverdict.options.flags import takes
from textverdict.options.opinions import OpinionsOptions
from textverdict.options.shared import default_folder
from textverdict.options.training import (
    CompareOptions,
    DemoOptions,
    InspectOptions,
    SourceOptions,
    TrainOptions,
)
from textverdict.options.using import EvaluateOptions, ExportOptions, PredictOptions

if TYPE_CHECKING:
    from textverdict.data.dataset import Dataset
    from textverdict.evaluation.scores import Scores
    from textverdict.experiment.cluster import Cluster
    from textverdict.experiment.inspect import Inspection
    from textverdict.experiment.results import Comparison, TrainResult
    from textverdict.reviews.results import Opinions
    from textverdict.runtime.model import Model
    from textverdict.runtime.prediction import Prediction


@takes(SourceOptions)
def read(options: SourceOptions) -> "Dataset":
    """Read labelled text. A column is a name or a number from 1, and whatever is left out is inferred.

    A list of files or frames is read as one.

    >>> read([{"text": "Lovely soup.", "label": "good"}, {"text": "Cold soup.", "label": "bad"}]).labels
    ('bad', 'good')
    """
    from textverdict.data.joining import read_data

    return read_data(options.source, options.reading)


@takes(InspectOptions)
def inspect(options: InspectOptions) -> "Inspection":
    """Show what was read from a file, and what is wrong with it."""
    from textverdict.experiment.inspect import run_inspection

    return run_inspection(options)


@takes(CompareOptions)
def compare(options: CompareOptions) -> "Comparison":
    """Train the contenders, reach a verdict, and save the model to ship.

    `models` are SPECs. The budget is ten minutes unless given, and `"none"` lifts it. Files are kept only
    where `out` names a folder.

    >>> from textverdict.data.demo import DEMOS
    >>> compare(DEMOS[0].path, ["naive-bayes"], folds=1).recommended
    'naive-bayes'
    """
    from textverdict.experiment.compare import run_comparison
    from textverdict.report.comparison import render_report

    with _cluster(options.cluster, options.threads) as cluster:
        return run_comparison(options, render_report, cluster)


@takes(TrainOptions)
def train(options: TrainOptions) -> "TrainResult":
    """Train one model, score it and save it.

    >>> from textverdict.data.demo import DEMOS
    >>> model = train(DEMOS[0].path, "logistic", folds=1).model
    >>> model.predict(["Where is my parcel?"])[0].label
    'delivery'
    """
    from textverdict.experiment.train import run_training

    with _cluster(options.cluster, options.threads) as cluster:
        return run_training(options, cluster)


@takes(DemoOptions)
def demo(options: DemoOptions) -> "dict[str, Comparison]":
    """Try textverdict on bundled examples.

    This runs `compare` on the text and aspect tasks. The command first runs `opinions` on bundled reviews.
    """
    from textverdict.data.demo import DEMOS

    runs: dict[str, Comparison] = {}
    for example in DEMOS:
        within = replace(options, out=options.out and Path(options.out, example.task))
        runs[example.task] = compare(example.path, folds=example.folds, **vars(within))
        if runs[example.task].run.interrupted:
            break
    return runs


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> "Scores":
    """Score a saved model on labelled data."""
    from textverdict.experiment.evaluate import run_evaluation

    return run_evaluation(options.load_model(), options)


@takes(PredictOptions)
def predict(options: PredictOptions) -> "list[Prediction]":
    """Label a file, standard input, or texts given here.

    With `out` or `on_batch` the predictions are streamed there, so memory stays flat and the list is empty.
    """
    from textverdict.report.predictions import write_predictions
    from textverdict.runtime.drift import Drift
    from textverdict.runtime.streaming import predict_file, predict_texts

    kept: list[Prediction] = []
    model, done = options.load_model(), 0
    drift = Drift(model)
    with _cluster(options.cluster, options.threads) as cluster:
        if options.input:
            stream = predict_texts(model, options.input, options.terms, explain=options.explain)
        elif options.next:
            from textverdict.labelling.next_rows import next_rows

            stream = next_rows(model, options, options.next)
        else:
            stream = predict_file(
                model, options.data, options.reading, options.terms, explain=options.explain, cluster=cluster
            )
        for batch in write_predictions(model, stream, options) if options.out else stream.batches:
            done += len(batch.items)
            drift.add(batch.predictions)
            if options.on_batch:
                options.on_batch(batch)
            elif not options.out:
                kept += batch.predictions
            elif options.progress:
                options.progress(Progress(f"{done:,} rows labelled", 0.0))
    if not options.next:  # Those rows were chosen for being unusual.
        drift.warn()
    return kept


@takes(OpinionsOptions)
def opinions(options: OpinionsOptions) -> "Opinions":
    """Find what people praise and fault in raw reviews.

    With no `model`, the ready one for the reviews' language reads them. Files are kept only where `out` names
    a folder.
    """
    from textverdict.report.opinions import render_opinions
    from textverdict.reviews.run import run_opinions

    with _cluster(options.cluster, options.threads) as cluster:
        return run_opinions(options, render_opinions, cluster)


@takes(ExportOptions)
def export(options: ExportOptions) -> "Model":
    """Write only what running a model needs into a folder.

    It returns the model in that folder, which is `NAME-export` unless `out` names another.
    """
    from textverdict.runtime.deployment import deploy
    from textverdict.runtime.model import as_model, load

    out = Path(options.out or default_folder(options.model, "export"))
    deploy(as_model(options.model, None, "auto", None), out, overwrite=options.overwrite)
    return load(out)


def _cluster(address: str | None, threads: int | None) -> "AbstractContextManager[Cluster | None]":
    if address is None:
        return nullcontext()
    connect = import_member("experiment.cluster:connect", "--cluster", "cluster")
    return cast("AbstractContextManager[Cluster]", connect(address, threads))

"""The commands as Python functions.

Wherever they take data, it is a path, a `Dataset` from `read`, a pandas or Polars frame, a Hugging Face
`Dataset` or a list of dicts. Bad input raises `InputError`; notices go to the `textverdict` logger.
"""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from textverdict.clock import OnProgress, parse_budget
from textverdict.data.dataset import Dataset, Task
from textverdict.data.loading import as_dataset
from textverdict.data.readers import ReadOptions
from textverdict.data.splits import Protocol
from textverdict.errors import InputError
from textverdict.evaluation.scores import Metric, Scores
from textverdict.experiment import compare as comparing
from textverdict.experiment import evaluate as evaluating
from textverdict.experiment import inspect as inspecting
from textverdict.experiment import train as training
from textverdict.experiment.executors import open_cluster
from textverdict.experiment.request import Options
from textverdict.experiment.results import Comparison, TrainResult
from textverdict.models.spec import Spec
from textverdict.report.comparison import render_report
from textverdict.report.opinions import render_opinions
from textverdict.reviews import run as summarising
from textverdict.reviews.results import Opinions
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, load

Column = str | int
PathLike = str | os.PathLike[str]


def read(
    source: Any,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    aspect_column: Column | None = None,
    group_column: Column | None = None,
    time_column: Column | None = None,
    task: Task | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read labelled text. A column is a name or a number from 1; whatever is left out is inferred."""
    if task not in (None, *get_args(Task)):
        raise InputError(f"task={task} is not known. Use one of {', '.join(get_args(Task))}.")
    label, aspect, group, time = (
        None if c is None else str(c) for c in (label_column, aspect_column, group_column, time_column)
    )
    return as_dataset(
        source, ReadOptions(_listed(text_column), label, aspect, group, time, task, format, encoding)
    )


def inspect(
    data: Any, *, test: Any = None, disputed: PathLike | None = None, overwrite: bool = False
) -> inspecting.Inspection:
    """What was read, and what is wrong with it. Likely wrong labels are written to the file `disputed`."""
    return inspecting.inspect(
        data, ReadOptions(), test=test, disputed=Path(disputed) if disputed else None, overwrite=overwrite
    )


def compare(
    data: Any,
    models: str | Sequence[str] = (),
    *,
    test: Any = None,
    validation: Any = None,
    folds: int | None = None,
    protocol: Protocol = "grouped",
    budget: str | float | None = None,
    metric: Metric | None = None,
    tolerance: float | None = None,
    baseline: str | None = None,
    precision: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress | None = None,
    cluster: str | None = None,
    examples: bool = True,
) -> Comparison:
    """Train the contenders and reach a verdict. Files are kept only where `out` names a folder.

    `models` are SPECs, such as `"bert,epochs=2"`. The budget is ten minutes unless given; `"none"` lifts it.
    """
    specs = tuple(map(Spec.parse, _listed(models)))
    with open_cluster(cluster, threads) as workers:
        return comparing.compare(
            data,
            Options(
                "compare",
                specs,
                comparing.budget_seconds(budget, protocol),
                folds,
                protocol,
                metric,
                tolerance,
                precision,
                seed,
            ),
            test=test,
            validation=validation,
            reading=ReadOptions(),
            baseline=Spec.parse(baseline) if baseline else None,
            out=out,
            overwrite=overwrite,
            hardware=Hardware.choose(threads, device),
            progress=progress,
            render=partial(render_report, examples=examples),
            workers=workers,
        )


def train(
    data: Any,
    model: str,
    *,
    tune: int = 0,
    test: Any = None,
    validation: Any = None,
    folds: int | None = None,
    protocol: Protocol = "grouped",
    budget: str | float | None = None,
    metric: Metric | None = None,
    precision: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress | None = None,
    cluster: str | None = None,
) -> TrainResult:
    """Train and score one model, which is the result's `.model`. `tune` trials search its settings."""
    with open_cluster(cluster, threads) as workers:
        return training.train(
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
            reading=ReadOptions(),
            out=out,
            overwrite=overwrite,
            hardware=Hardware.choose(threads, device),
            progress=progress,
            workers=workers,
        )


def evaluate(model: Model | PathLike, data: Any, *, progress: OnProgress | None = None) -> Scores:
    """Score a model, or a model folder, on labelled data."""
    return evaluating.evaluate(_loaded(model), data, ReadOptions(), progress)


def opinions(
    model: Model | PathLike,
    data: Any,
    *,
    text_column: Column | Sequence[Column] | None = None,
    group_column: Column | None = None,
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    same: str | Sequence[str] = (),
    terms: str | Sequence[str] = (),
    examples: bool = True,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress | None = None,
    cluster: str | None = None,
) -> Opinions:
    """What people praise and fault in raw reviews. Files are kept only where `out` names a folder."""
    reading = ReadOptions(
        _listed(text_column), group_column=None if group_column is None else str(group_column)
    )
    wishes = summarising.Grouping(
        _listed(positive), _listed(negative), _listed(same), _listed(terms), examples
    )
    with open_cluster(cluster, None) as workers:
        return summarising.opinions(
            _loaded(model),
            data,
            reading,
            wishes,
            out=out,
            overwrite=overwrite,
            progress=progress,
            render=render_opinions,
            cluster=workers,
        )


def _loaded(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def _listed(given: Column | Sequence[Column] | None) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given or ()))

"""Arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from textverdict.data.readers import ReadOptions

Data = Annotated[
    str, Argument(metavar="DATA", help="A file, folder or archive of labelled text, or dataset:NAME.")
]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that train or compare wrote.")]

Out = Annotated[Path | None, Option(metavar="FOLDER", help="Where to write; by default NAME-COMMAND.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier run wrote.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress or notices, only warnings.")]
Seed = Annotated[int, Option(help="Decides splits, shuffling and initial weights.")]
Threads = Annotated[int | None, Option(help="By default, one per physical core.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to do the work on, or local to start one.")
]
Parser = Annotated[
    str | None, Option(metavar="NAME", help="A spaCy pipeline, in place of the one saved with a graph model.")
]
NoExamples = Annotated[bool, Option("--no-examples", help="Quote none of the data's texts on the page.")]
Terms = Annotated[
    list[str] | None,
    Option(
        metavar="WORDS", help="An aspect to rate wherever it occurs; repeat it. By default they are found."
    ),
]

Test = Annotated[str | None, Option(metavar="DATA", help="A test set; otherwise a part is held out.")]
Validation = Annotated[
    str | None, Option(metavar="DATA", help="A validation set; otherwise a part is held out.")
]
Folds = Annotated[int | None, Option(metavar="K", help="Cross-validate; 1 is a single split.")]
Protocol = Annotated[
    Literal["grouped", "paper"], Option(help="paper: random folds of single examples, best epoch kept.")
]
Budget = Annotated[
    str | None, Option(metavar="TIME", help="As 90s, 10m or 1h30m, or none. compare's default is 10m.")
]
Metric = Annotated[
    Literal["accuracy", "macro_f1", "micro_f1"] | None,
    Option(help="By default accuracy, or macro_f1 for skewed or multilabel data."),
]
Precision = Annotated[
    float | None, Option(metavar="P", help="Mark as accepted the predictions that are right this often.")
]


def default_out(data: str, command: str) -> Path:
    name = "input" if data == "-" else Path(data.removeprefix("dataset:")).resolve().name
    return Path(f"{Path(name.removesuffix('.gz')).stem or 'data'}-{command}")


def _reading(
    text_column: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A name, or a number from 1. Repeat it to join columns."),
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The labels; several 0/1 columns as a,b,c.")
    ] = None,
    aspect_column: Annotated[str | None, Option(metavar="COLUMN", help="The aspect terms.")] = None,
    group_column: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Rows with one value stay on one side of a split; opinions splits by it."
        ),
    ] = None,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The newest rows validate and test.")
    ] = None,
    task: Annotated[
        Literal["text", "multilabel", "aspect"] | None, Option(help="By default, inferred.")
    ] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="The input's format; by default, inferred.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The input's encoding; by default, inferred.")
    ] = None,
) -> "ReadOptions":
    from textverdict.data.readers import ReadOptions

    return ReadOptions(
        tuple(text_column or ()),
        label_column,
        aspect_column,
        group_column,
        time_column,
        task,
        format,
        encoding,
    )


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags, which reach it as its first parameter, one `ReadOptions`."""
    flags = inspect.signature(_reading).parameters

    @wraps(command)
    def with_flags(**given: Any) -> None:
        command(_reading(**{name: given.pop(name) for name in flags}), **given)

    parameters = [*list(inspect.signature(command).parameters.values())[1:], *flags.values()]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags

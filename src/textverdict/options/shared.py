"""Several commands share these options."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from textverdict.clock import OnProgress
from textverdict.data.dataset import Task
from textverdict.options.flags import Flag, Options

if TYPE_CHECKING:
    from textverdict.data.readers import ReadOptions

Column = str | int
PathLike = str | os.PathLike[str]

Data = Annotated[
    Any, Flag("A file, folder or archive of labelled text, or dataset:NAME.", "DATA", argument=True)
]
OutFolder = Annotated[PathLike | None, Flag("Where to write; by default NAME-COMMAND.", "FOLDER")]
Overwrite = Annotated[bool, Flag("Replace what an earlier run wrote.")]
Seed = Annotated[int, Flag("Decides splits, shuffling and initial weights.")]
Threads = Annotated[int | None, Flag("By default, one per physical core.")]
Device = Annotated[str, Flag("auto, cpu, cuda or cuda:N.")]
Cluster = Annotated[str | None, Flag("A Dask scheduler to do the work on, or local to start one.", "ADDRESS")]
Examples = Annotated[bool, Flag("Quote none of the data's texts on the page.", name="no-examples")]


def default_folder(data: object, command: str) -> Path:
    """Name an output folder after the data and the command."""
    name = "input" if isinstance(data, str) and data == "-" else "data"
    if isinstance(data, str | os.PathLike) and name != "input":
        name = Path(os.fspath(data).removeprefix("dataset:").removeprefix("ready:")).resolve().name
    return Path(f"{Path(name.removesuffix('.gz')).stem or 'data'}-{command}")


@dataclass(frozen=True, kw_only=True)
class AddressOptions(Options):
    host: Annotated[str, Flag("0.0.0.0 opens it to other machines; set TEXTVERDICT_TOKEN then.")] = (
        "127.0.0.1"
    )
    port: Annotated[int, Flag("0 takes any free port.")] = 8000

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("port", lambda port: 0 <= port <= 65535, "a number from 0 to 65535")


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Options):
    """A column is a name or a number from 1. Whatever is left out is inferred."""

    text_column: Annotated[
        Column | Sequence[Column],
        Flag("A name, or a number from 1. Repeat it to join columns.", "COLUMN", many=True),
    ] = ()
    label_column: Annotated[Column | None, Flag("The labels; several 0/1 columns as a,b,c.", "COLUMN")] = None
    aspect_column: Annotated[Column | None, Flag("The aspect terms.", "COLUMN")] = None
    group_column: Annotated[
        Column | None,
        Flag("Rows with one value stay on one side of a split; opinions splits by it.", "COLUMN"),
    ] = None
    time_column: Annotated[Column | None, Flag("The newest rows validate and test.", "COLUMN")] = None
    task: Annotated[Task | None, Flag("By default, inferred.")] = None
    format: Annotated[str | None, Flag("The input's format; by default, inferred.", "NAME")] = None
    encoding: Annotated[str | None, Flag("The input's encoding; by default, inferred.", "NAME")] = None
    progress: OnProgress | None = None

    @property
    def reading(self) -> "ReadOptions":
        from textverdict.data.readers import ReadOptions

        columns = (self.label_column, self.aspect_column, self.group_column, self.time_column)
        label, aspect, group, time = (None if column is None else str(column) for column in columns)
        texts = cast(tuple[str, ...], self.text_column)
        return ReadOptions(texts, label, aspect, group, time, self.task, self.format, self.encoding)

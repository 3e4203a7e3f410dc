"""These are the options of the commands that use a saved model."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from textverdict.errors import InputError
from textverdict.options import shared
from textverdict.options.flags import Flag, Options
from textverdict.options.shared import AddressOptions, PathLike, ReadingOptions

if TYPE_CHECKING:
    from textverdict.runtime.model import Model

Saved = Annotated[Any, Flag("A folder that train or compare wrote, or ready:NAME.", "MODEL", argument=True)]
_TERM_HELP = "An aspect to rate wherever it occurs; repeat it. By default they are extracted."
Terms = Annotated[Sequence[str], Flag(_TERM_HELP, "WORDS", "term", many=True)]


@dataclass(frozen=True)
class ModelOptions(Options):
    model: Saved
    _: KW_ONLY
    threads: shared.Threads = None
    device: shared.Device = "auto"
    parser: Annotated[
        str | None, Flag("A spaCy pipeline, in place of the one saved with a graph model.", "NAME")
    ] = None

    def load_model(self) -> "Model":
        from textverdict.runtime.model import as_model

        return as_model(self.model, self.threads, self.device, self.parser)


@dataclass(frozen=True)
class EvaluateOptions(ModelOptions, ReadingOptions):
    data: shared.Data
    _: KW_ONLY
    out: Annotated[
        PathLike | None, Flag("List every example in a table, confident mistakes first.", "FILE")
    ] = None
    overwrite: shared.Overwrite = False


@dataclass(frozen=True)
class PredictOptions(ModelOptions, ReadingOptions):
    data: Annotated[Any, Flag("A file of texts, or - for standard input.", "DATA", argument=True)] = None
    _: KW_ONLY
    input: Annotated[
        Sequence[str], Flag("A text to label, in place of DATA; repeat it.", "TEXT", many=True)
    ] = ()
    terms: Terms = ()
    explain: Annotated[bool, Flag("Add the words that mattered.")] = False
    out: Annotated[PathLike | None, Flag("Write a .csv, .tsv, .xlsx, .jsonl, .parquet or .html.", "FILE")] = (
        None
    )
    submission: Annotated[str | None, Flag("Write just these two columns to --out.", "ID,LABEL")] = None
    next: Annotated[
        int | None, Flag("Give just the N rows most worth labelling, with an empty label column.", "N")
    ] = None
    overwrite: shared.Overwrite = False
    cluster: shared.Cluster = None
    # This is called with each batch of rows and their predictions, as soon as they are made.
    on_batch: Callable[[Any], None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.data is None) == (not self.input):
            raise InputError("Give either a file to label (- for standard input) or --input TEXT.")
        self.require("next", lambda rows: rows >= 1, "1 or more")
        if self.next and (self.input or self.submission or self.cluster or str(self.out).endswith(".html")):
            raise InputError(
                "--next makes a table from a file. Leave out --input, --submission and --cluster, "
                "and write a .xlsx or .csv."
            )
        if self.next and not (self.out or self.on_batch):
            raise InputError("--next needs a file to write. Add --out next.xlsx.")
        if self.submission and not self.out:
            raise InputError("--submission needs a file to write. Add --out submission.csv.")


@dataclass(frozen=True)
class ExportOptions(Options):
    model: Saved
    _: KW_ONLY
    out: shared.OutFolder = None
    overwrite: shared.Overwrite = False


@dataclass(frozen=True, kw_only=True)
class ServeOptions(AddressOptions, ModelOptions):
    queue: Annotated[int, Flag("How many inputs may wait before requests get 503.", "N")] = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("queue", lambda inputs: inputs >= 1, "1 or more")

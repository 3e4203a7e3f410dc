"""These are the options of the commands that read labelled data and learn from it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from textverdict.clock import OnProgress, parse_budget
from textverdict.data.protocol import Protocol
from textverdict.errors import InputError
from textverdict.evaluation.metrics import Metric
from textverdict.options import shared
from textverdict.options.flags import Flag, Options
from textverdict.options.shared import PathLike, ReadingOptions

_COMPARE_BUDGET = "10m"
SeveralData = Annotated[
    Any,
    Flag(
        "A file, folder or archive of labelled text, or dataset:NAME. Several are read as one.",
        "DATA",
        argument=True,
        several=True,
    ),
]
Labels = Annotated[
    Any, Flag("The labels: a name on each line, or a table of names and descriptions.", "FILE")
]


@dataclass(frozen=True)
class SourceOptions(ReadingOptions):
    source: Any


@dataclass(frozen=True)
class InspectOptions(ReadingOptions):
    data: SeveralData
    _: KW_ONLY
    labels: Labels = None
    test: Annotated[Any, Flag("A test set to check against the data.", "DATA")] = None
    rows: Annotated[bool, Flag("Print the examples as JSON Lines.")] = False
    disputed: Annotated[
        PathLike | None, Flag("Write the likely wrong labels to a .csv or .xlsx.", "FILE")
    ] = None
    overwrite: shared.Overwrite = False
    seed: shared.Seed = 0
    threads: shared.Threads = None


@dataclass(frozen=True)
class ExperimentOptions(ReadingOptions):
    data: SeveralData
    _: KW_ONLY
    labels: Labels = None
    unlabelled: Annotated[Any, Flag("More texts to learn from. Any labels there are not read.", "DATA")] = (
        None
    )
    test: Annotated[Any, Flag("A test set; otherwise a part is held out.", "DATA")] = None
    validation: Annotated[Any, Flag("A validation set; otherwise a part is held out.", "DATA")] = None
    budget: Annotated[
        str | float | None, Flag("As 90s, 10m or 1h30m, or none. compare's default is 10m.", "TIME")
    ] = None
    folds: Annotated[int | None, Flag("Cross-validate; 1 is a single split.", "K")] = None
    protocol: Annotated[Protocol, Flag("paper: random folds of single examples, best epoch kept.")] = (
        "grouped"
    )
    metric: Annotated[
        Metric | None, Flag("By default accuracy, or macro_f1 for skewed or multilabel data.")
    ] = None
    precision: Annotated[
        float | None, Flag("Mark as accepted the predictions that are right this often.", "P")
    ] = None
    seeds: Annotated[
        int, Flag("Train each model this many times, so that intervals cover the seed too.", "N")
    ] = 1
    refit: Annotated[bool, Flag("Also save OUT/refit: the model trained again on every labelled row.")] = (
        False
    )
    out: shared.OutFolder = None
    overwrite: shared.Overwrite = False
    seed: shared.Seed = 0
    threads: shared.Threads = None
    device: shared.Device = "auto"
    cluster: shared.Cluster = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_budget(self.budget)
        self.require("folds", lambda folds: folds >= 1, "2 or more, or 1 for a single split")
        self.require("precision", lambda precision: 0 < precision <= 1, "a fraction, such as 0.95")
        self.require("seeds", lambda seeds: seeds >= 1, "1 or more")
        self.require("seed", lambda seed: 0 <= seed < 2**32, "a whole number from 0 to 4294967295")

    @property
    def budget_seconds(self) -> float:
        return parse_budget(self.budget)


@dataclass(frozen=True)
class CompareOptions(ExperimentOptions):
    models: Annotated[
        Sequence[str], Flag("A contender; repeat it. By default, all that fit.", "SPEC", "model", many=True)
    ] = ()
    _: KW_ONLY
    tolerance: Annotated[float | None, Flag("How much score a cheaper model may give up, as 0.01.")] = None
    baseline: Annotated[str | None, Flag("Give every model an interval against this one.", "SPEC")] = None
    examples: shared.Examples = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("tolerance", lambda points: 0 <= points <= 1, "a fraction, such as 0.01 for one point")

    @property
    def budget_seconds(self) -> float:
        by_default = self.budget is None and self.protocol != "paper"
        return parse_budget(_COMPARE_BUDGET if by_default else self.budget)


@dataclass(frozen=True)
class TrainOptions(ExperimentOptions):
    model: Annotated[str | None, Flag("A name and any settings, as bert,epochs=2.", "SPEC")] = None
    _: KW_ONLY
    start_from: Annotated[Any, Flag("A model to go on from, such as ready:reviews.", "MODEL", "from")] = None
    tune: Annotated[int, Flag("Search its settings first, in N trials.", "N")] = 0

    @property
    def spec(self) -> str:
        if self.model is None:
            raise InputError(
                "Name the model to train with --model, or one to go on from with --from. "
                "To start from the names of the labels, give --labels."
            )
        return self.spec_of(self.model)

    def spec_of(self, model: str) -> str:
        return f"{model},tune={self.tune}" if self.tune else model


@dataclass(frozen=True, kw_only=True)
class DemoOptions(Options):
    out: shared.OutFolder = None
    budget: Annotated[str | float, Flag("For each of the two runs.", "TIME")] = "110s"
    overwrite: shared.Overwrite = False
    seed: shared.Seed = 0
    threads: shared.Threads = None
    device: shared.Device = "auto"
    progress: OnProgress | None = None

"""These are the options of `opinions`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from textverdict.errors import InputError
from textverdict.options import shared
from textverdict.options.flags import Flag
from textverdict.options.shared import Column, PathLike, ReadingOptions
from textverdict.options.using import ModelOptions, Terms

_MODEL_HELP = "An aspect model. Leave it out for the ready model that knows the reviews' language."
_THEME_HELP = 'A theme of your own, as "delivery: shipping, arrived late"; repeat it.'


@dataclass(frozen=True)
class OpinionsOptions(ModelOptions, ReadingOptions):
    model: Annotated[Any, Flag(_MODEL_HELP, "[MODEL]", argument=True)] = None
    data: Annotated[Any, Flag("A file of reviews. It needs no labels.", "DATA", argument=True)] = None
    _: KW_ONLY
    group_column: Annotated[Column | None, Flag("Compare these groups, such as products.", "COLUMN")] = None
    time_column: Annotated[Column | None, Flag("The dates, or none; by default, inferred.", "COLUMN")] = None
    rating_column: Annotated[Column | None, Flag("The stars, or none; by default, inferred.", "COLUMN")] = (
        None
    )
    theme: Annotated[Sequence[str], Flag(_THEME_HELP, "NAME: WORDS", many=True)] = ()
    # Python may also give a mapping from names to words, or a list of lines.
    themes: Annotated[
        PathLike | Mapping[str, str | Sequence[str]] | Sequence[str] | None,
        Flag("A text file with one such theme on each line.", "FILE"),
    ] = None
    terms: Terms = ()
    same: Annotated[Sequence[str], Flag("Terms to count as one topic; repeat it.", "A,B", many=True)] = ()
    positive: Annotated[
        Sequence[str], Flag("A label that praises, where its name does not say so.", "LABEL", many=True)
    ] = ()
    negative: Annotated[Sequence[str], Flag("A label that faults.", "LABEL", many=True)] = ()
    examples: shared.Examples = True
    out: shared.OutFolder = None
    overwrite: shared.Overwrite = False
    cluster: shared.Cluster = None

    def __post_init__(self) -> None:
        super().__post_init__()
        model, data = model_and_data(self.model, self.data)
        object.__setattr__(self, "model", model)
        object.__setattr__(self, "data", data)


def model_and_data(first: Any, second: Any) -> tuple[Any, Any]:
    """The model may be left out, so an argument that stands alone is the data."""
    if second is not None:
        return first, second
    if first is None or _is_model(first):
        raise InputError("opinions needs a file of reviews: textverdict opinions [MODEL] reviews.csv")
    return None, first


def _is_model(given: Any) -> bool:
    from textverdict.runtime.model import MODEL_FOLDER, Model
    from textverdict.runtime.ready import PREFIX
    from textverdict.storage.manifest import MANIFEST

    if not isinstance(given, str | os.PathLike):
        return isinstance(given, Model)
    folders = (Path(given), Path(given, MODEL_FOLDER))
    return str(given).startswith(PREFIX) or any(os.path.isfile(folder / MANIFEST) for folder in folders)  # noqa: PTH113

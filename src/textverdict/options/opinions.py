"""These are the options of `opinions`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from textverdict.options import shared
from textverdict.options.flags import Flag
from textverdict.options.shared import ReadingOptions
from textverdict.options.using import ModelOptions, Terms


@dataclass(frozen=True)
class OpinionsOptions(ModelOptions, ReadingOptions):
    data: Annotated[Any, Flag("A file of reviews. It needs no labels.", "DATA", argument=True)]
    _: KW_ONLY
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

"""These are the options of `label`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from textverdict.errors import InputError
from textverdict.options import shared
from textverdict.options.flags import Flag
from textverdict.options.shared import AddressOptions, Column, ReadingOptions, default_folder


@dataclass(frozen=True)
class LabelOptions(AddressOptions, ReadingOptions):
    data: Annotated[Any, Flag("A file of texts. It is never written to.", "DATA", argument=True)]
    _: KW_ONLY
    labels: Annotated[
        Any, Flag("A name on each line, or a table of names and descriptions; by default, none yet.", "FILE")
    ] = None
    label_column: Annotated[
        Column | None, Flag("The column for the answers, new or partly filled; by default, label.", "COLUMN")
    ] = None
    encoder: Annotated[
        str | None, Flag("A Hugging Face id or a folder, or none to guess with TF-IDF alone.", "NAME")
    ] = None
    out: shared.OutFolder = None
    seed: Annotated[int, Flag("Decides which texts are drawn at random, when OUT is new.")] = 0
    threads: Annotated[int | None, Flag("For the model; by default, all physical cores but one.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(
            "task", lambda task: task != "aspect", "text or multilabel, as the page marks no aspects"
        )
        for name in ("aspect_column", "group_column", "time_column"):
            if getattr(self, name) is not None:
                raise InputError(f"label does not use --{name.replace('_', '-')}. Give it when you train.")

    @property
    def folder(self) -> Path:
        """Answers are always kept, so there is a folder even where Python names none."""
        return Path(self.out or default_folder(self.data, "label")).expanduser()

"""This module loads whatever a user gives as DATA, including `dataset:NAME`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from textverdict.data.dataset import Dataset
from textverdict.data.readers import ReadOptions, read_dataset
from textverdict.lazy import import_member

_PUBLIC = "dataset:"
# A folder that `label` wrote has these two files.
RECORD, SHEET, RECORD_FORMAT = "answers.jsonl", "labels.csv", "textverdict-labelling"
_LONGEST_HEADER = 2**16


def as_dataset(source: Any, reading: ReadOptions) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if folder := labelling_folder(source):
        return cast(Dataset, import_member("labelling.sheet:read_labelled", "Reading")(folder, reading))
    if not (files := _public_files(source)):
        return read_dataset(source, reading)
    data = read_dataset(files[0], reading)
    test = data.test
    if len(files) > 1:
        test = read_dataset(files[1], replace(reading, task=data.task, remembered=data.source.columns))
    if test is not None:
        test = replace(test, source=replace(test.source, name=f"{source} (test)"))
    return replace(data, source=replace(data.source, name=source), test=test)


def as_input(source: Any) -> Any:
    """Return the source to predict on. For a public data set, that is its test file."""
    if folder := labelling_folder(source):
        return folder / SHEET
    return files[-1] if (files := _public_files(source)) else source


def labelling_folder(source: Any) -> Path | None:
    """Return the folder if `label` wrote it. Any other path is left to the readers, with their messages."""
    if isinstance(source, str | os.PathLike):
        with (
            suppress(OSError, ValueError, RuntimeError),
            Path(source, RECORD).expanduser().open("rb") as file,
        ):
            if RECORD_FORMAT.encode() in file.readline(_LONGEST_HEADER):
                return Path(source).expanduser()
    return None


def _public_files(source: Any) -> Sequence[object]:
    if not (isinstance(source, str) and source.startswith(_PUBLIC)):
        return []
    from textverdict.data.public.fetching import public_files

    return public_files(source.removeprefix(_PUBLIC))

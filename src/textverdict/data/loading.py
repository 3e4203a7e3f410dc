"""This module loads whatever a user gives as DATA, including `dataset:NAME`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textverdict.data.dataset import Dataset
from textverdict.data.readers import ReadOptions, read_dataset

_PUBLIC = "dataset:"


def as_dataset(source: Any, reading: ReadOptions) -> Dataset:
    if isinstance(source, Dataset):
        return source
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
    return files[-1] if (files := _public_files(source)) else source


def _public_files(source: Any) -> Sequence[object]:
    if not (isinstance(source, str) and source.startswith(_PUBLIC)):
        return []
    from textverdict.data.public.fetching import public_files

    return public_files(source.removeprefix(_PUBLIC))

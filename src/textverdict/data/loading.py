"""Whatever a user gives as DATA, to a `Dataset`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from textverdict.data.dataset import Dataset
from textverdict.data.readers import ReadOptions, read_dataset

_PUBLIC = "dataset:"


def as_dataset(source: Any, reading: ReadOptions) -> Dataset:
    if isinstance(source, Dataset):
        return source
    files = _public_files(source)
    if files is None:
        return read_dataset(source, reading)
    data = read_dataset(files[0], reading)
    test = data.test
    if files[1]:
        test = read_dataset(files[1], replace(reading, task=data.task, remembered=data.source.columns))
    if test is not None:
        test = replace(test, source=replace(test.source, name=f"{source} (test)"))
    return replace(data, source=replace(data.source, name=source), test=test)


def as_input(source: Any) -> Any:
    """For prediction: of a public data set, its test file."""
    files = _public_files(source)
    return source if files is None else files[1] or files[0]


def _public_files(source: Any) -> tuple[Path, Path | None] | None:
    if not (isinstance(source, str) and source.startswith(_PUBLIC)):
        return None
    from textverdict.data.public.fetching import public_files

    return public_files(source.removeprefix(_PUBLIC))

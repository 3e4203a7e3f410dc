"""This module reads Parquet files, and tables that are already in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from textverdict.data.readers.cells import is_blank, is_missing
from textverdict.data.readers.formats.records import values_table
from textverdict.data.readers.formats.sheets import native_errors
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.table import Batch, Row, Table, in_batches
from textverdict.errors import InputError

_SLICE_ROWS = 50_000


def read_parquet(source: Path | bytes, reading: Reading) -> Table:
    import polars as pl

    with native_errors(reading.name):
        frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        names = frame.collect_schema().names()

    def rows() -> Iterator[Row]:
        start, size = 0, 1000
        while True:
            with native_errors(reading.name):
                part = frame.slice(start, size).collect().rows()
            yield from part
            if len(part) < size:
                return
            start, size = start + size, _SLICE_ROWS

    return Table(tuple(names), _batches(rows(), reading))


def read_memory(source: Any, reading: Reading) -> Table:
    """Read a frame or a list. Frames are told by their methods, so their libraries need not be installed."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        cells = source.astype(object).where(source.notna(), None)
        return _columns_table(source.columns, [cells.iloc[:, i] for i in range(cells.shape[1])], reading)
    if hasattr(source, "collect") and hasattr(source, "collect_schema"):
        source = source.collect()
    if hasattr(source, "iter_rows"):
        return Table(tuple(source.columns), _batches(source.iter_rows(), reading))
    if hasattr(source, "column_names") and hasattr(source, "features"):
        names = source.column_names
        return _columns_table(names, [_with_names(source[n], source.features[n]) for n in names], reading)
    if isinstance(source, Mapping):
        if source and all(isinstance(column, list | tuple) for column in source.values()):
            return _columns_table(source, list(source.values()), reading)
    elif isinstance(source, Iterable) and not isinstance(source, bytes) and not hasattr(source, "read"):
        return values_table(list(map(_plain_row, source)), reading)
    raise InputError(
        f"A {type(source).__name__} cannot be read. Give a path, a pandas or Polars frame, "
        "one split of a Hugging Face data set, or a list of dicts."
    )


def _plain(cell: Any) -> object:
    """Turn NumPy's scalars and arrays into Python's, and every kind of missing value into None."""
    if type(cell) is str:
        return cell
    return None if is_missing(cell) else cell.tolist() if hasattr(cell, "tolist") else cell


def _plain_row(row: Any) -> object:
    if isinstance(row, Mapping):
        return {key: _plain(cell) for key, cell in row.items()}
    return list(map(_plain, row)) if isinstance(row, list | tuple) else _plain(row)


def _columns_table(names: Iterable[object], columns: Sequence[Iterable[Any]], reading: Reading) -> Table:
    plain = [list(map(_plain, column)) for column in columns]
    if len(set(map(len, plain))) > 1:
        raise InputError("The columns differ in length. Give each one a value for every row.")
    return Table(tuple(map(str, names)), _batches(zip(*plain, strict=True), reading))


def _with_names(column: Iterable[Any], feature: Any) -> Iterable[Any]:
    """Replace the numbers in a `ClassLabel` column by their names. There, -1 means no label."""
    names = getattr(getattr(feature, "feature", feature), "names", None)
    if not names:
        return column

    def named(cell: Any) -> object:
        if isinstance(cell, list):
            return [named(entry) for entry in cell]
        return names[cell] if cell is not None and 0 <= cell < len(names) else None

    return map(named, column)


def _batches(rows: Iterable[Row], reading: Reading) -> Iterator[Batch]:
    return in_batches(entry for entry in enumerate(rows, 1) if not (reading.labelled and is_blank(entry[1])))

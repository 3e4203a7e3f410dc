"""This module writes Parquet, where a column's type is known only after every row has been seen.

Rows wait on disk as JSON, one batch to a line. At the end each batch is typed and the parts are joined.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from textverdict.data.writers.cells import Row, WriteRows, as_text, distinct_names

BATCH_ROWS = 20_000

# These parse a value of each type from its text.
_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "bool": "true".__eq__,
    "int": int,
    "float": float,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "zoned datetime": lambda text: datetime.fromisoformat(text).astimezone(UTC),
    "texts": json.loads,
}


@contextmanager
def write_parquet(path: Path, columns: Sequence[str]) -> Iterator[WriteRows]:
    kinds: list[set[str]] = [set() for _ in columns]
    with path.with_name("batches").open("w+", encoding="ascii") as batches:

        def write_rows(rows: Iterable[Row]) -> None:
            remaining = iter(rows)
            while batch := list(islice(remaining, BATCH_ROWS)):
                by_column = list(zip(*batch, strict=True))
                for seen, cells in zip(kinds, by_column, strict=True):
                    seen.update(_kind(cell) for cell in cells if cell is not None)
                texts = [[None if cell is None else as_text(cell) for cell in cells] for cells in by_column]
                batches.write(json.dumps(texts) + "\n")

        yield write_rows
        batches.seek(0)
        _join(batches, dict(zip(distinct_names(columns), map(_common_kind, kinds), strict=True)), path)


def _kind(cell: object) -> str:
    match cell:
        case str():
            return "text"
        case bool():
            return "bool"
        case int() if abs(cell) <= 2**53:
            return "int"
        case int() if -(2**63) <= cell < 2**63:
            return "long int"
        case float():
            return "float"
        case datetime():
            return "datetime" if cell.tzinfo is None else "zoned datetime"
        case date():
            return "date"
        case list() | tuple() if all(isinstance(part, str) for part in cell):
            return "texts"
    return "text"


def _common_kind(kinds: set[str]) -> str:
    """Return the type that holds every value of a column exactly, falling back on text."""
    if kinds and kinds <= {"int", "long int"}:
        return "int"
    if kinds == {"int", "float"}:
        return "float"
    if kinds == {"date", "datetime"}:
        return "datetime"
    return next(iter(kinds)) if len(kinds) == 1 else "text"


def _join(batches: Iterable[str], kinds: dict[str, str], path: Path) -> None:
    import polars as pl

    types: dict[str, pl.DataType] = {
        "text": pl.String(),
        "bool": pl.Boolean(),
        "int": pl.Int64(),
        "float": pl.Float64(),
        "date": pl.Date(),
        "datetime": pl.Datetime("us"),
        "zoned datetime": pl.Datetime("us", "UTC"),
        "texts": pl.List(pl.String),
    }
    schema = {name: types[kind] for name, kind in kinds.items()}
    parts: list[Path] = []
    for batch in batches:
        values = {
            name: [None if text is None else _PARSERS[kind](text) for text in texts]
            for (name, kind), texts in zip(kinds.items(), json.loads(batch), strict=True)
        }
        parts.append(path.with_name(f"part-{len(parts)}"))
        pl.DataFrame(values, schema=schema).write_parquet(parts[-1], compression="lz4")
    table = (
        pl.scan_parquet(parts, glob=False, hive_partitioning=False) if parts else pl.LazyFrame(schema=schema)
    )
    table.sink_parquet(path, row_group_size=BATCH_ROWS)

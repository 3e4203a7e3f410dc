"""This module writes JSON Lines, with one object for each row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from textverdict.data.writers.cells import Row, WriteRows, as_json, distinct_names

# JSON allows these raw, but `str.splitlines` and many editors end a line at them.
_LINE_BREAK = re.compile(r"[\x85\u2028\u2029]")


@contextmanager
def write_jsonl(path: Path, columns: Sequence[str]) -> Iterator[WriteRows]:
    names = distinct_names(columns)
    with path.open("w", encoding="utf-8", newline="\n") as file:

        def write_rows(rows: Iterable[Row]) -> None:
            for row in rows:
                line = as_json(dict(zip(names, row, strict=True)))
                file.write(_LINE_BREAK.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")

        yield write_rows

"""This module writes CSV and TSV files that a spreadsheet opens correctly."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from textverdict.data.writers.cells import Row, WriteRows, as_text

# Spreadsheets skip blanks before they look for a formula's first character.
_FORMULA = re.compile(r"\s*[=+\-@]")
_ESCAPE = re.compile(rf"^'(?={_FORMULA.pattern})", re.MULTILINE)
_NUMBER = re.compile(r"\s*[+-](?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][+-]?\d+)?%?\s*", re.ASCII)


@contextmanager
def write_delimited(
    path: Path, columns: Sequence[str], *, separator: str, for_spreadsheets: bool = True
) -> Iterator[WriteRows]:
    # Without the byte-order mark, Excel reads the file in the local code page.
    with path.open("w", encoding="utf-8-sig" if for_spreadsheets else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)

        def write_rows(rows: Iterable[Row]) -> None:
            writer.writerows(map(_escape_formula, row) for row in rows)

        write_rows([columns])
        yield write_rows


def _escape_formula(cell: object) -> str:
    text = as_text(cell)
    if isinstance(cell, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        return "'" + text
    return text


def unescape_formulas(text: str) -> str:
    """Take away the apostrophes that writing put before formulas. `text` may be cells joined by line ends."""
    return _ESCAPE.sub("", text) if "'" in text else text

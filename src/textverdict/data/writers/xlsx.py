"""This module writes Excel workbooks whose cells are plain values, never formulas or links."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

from textverdict.data.writers.cells import Row, WriteRows, as_text
from textverdict.errors import InputError

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
# Excel keeps 15 digits, which would spoil a long id.
_MAX_WHOLE_NUMBER = 10**15 - 1
# Excel's calendar starts in 1900, and is a day out for that year's first two months.
_FIRST_YEAR = 1901
_REMEDY = "Write a .csv, .jsonl or .parquet file instead."


@contextmanager
def write_xlsx(path: Path, columns: Sequence[str]) -> Iterator[WriteRows]:
    with _workbook(path) as workbook:
        yield _Sheet(workbook, path.name, columns).write_rows


def write_workbook(path: Path, sheets: Mapping[str, tuple[Sequence[str], Iterable[Row]]]) -> None:
    """Write several named sheets, each given as its columns and its rows."""
    with _workbook(path) as workbook:
        for name, (columns, rows) in sheets.items():
            _Sheet(workbook, path.name, columns, name).write_rows(rows)


def _workbook(path: Path) -> Any:
    import xlsxwriter

    return xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True})


class _Sheet:
    def __init__(
        self, workbook: Any, file_name: str, columns: Sequence[str], name: str | None = None
    ) -> None:
        if len(columns) > MAX_COLUMNS:
            raise InputError(
                f"{file_name} would have {len(columns):,} columns; a sheet holds {MAX_COLUMNS:,}. {_REMEDY}"
            )
        self._file_name = file_name
        self._columns = columns
        self._sheet = workbook.add_worksheet(name)
        self._date_style = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._datetime_style = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._row = 0
        # At the default width a date and time shows as #####.
        self._sheet.set_column(0, len(columns) - 1, 20)
        self._sheet.freeze_panes(1, 0)
        self.write_rows([columns])

    def write_rows(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if self._row == MAX_ROWS:
                raise InputError(
                    f"{self._file_name} would have more rows than the {MAX_ROWS:,} "
                    f"that an Excel sheet holds. {_REMEDY}"
                )
            for column, cell in enumerate(row):
                if cell is not None:
                    self._write_cell(column, cell)
            self._row += 1

    def _write_cell(self, column: int, cell: object) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif _is_excel_number(cell):
            self._sheet.write_number(self._row, column, cell)
        elif _is_excel_date(cell):
            style = self._datetime_style if isinstance(cell, datetime) else self._date_style
            self._sheet.write_datetime(self._row, column, cell, style)
        else:
            self._write_text(column, as_text(cell))

    def _write_text(self, column: int, text: str) -> None:
        # Excel counts UTF-16 units, so an emoji is two.
        length = len(text.encode("utf-16-le")) // 2
        if length > MAX_CELL_LENGTH:
            raise InputError(
                f"Row {self._row + 1} of {self._file_name} would have {length:,} characters in column "
                f"{self._columns[column][:40]!r}; an Excel cell holds {MAX_CELL_LENGTH:,}. {_REMEDY}"
            )
        self._sheet.write_string(self._row, column, text)


def _is_excel_number(cell: object) -> bool:
    if isinstance(cell, int):
        return abs(cell) <= _MAX_WHOLE_NUMBER
    return isinstance(cell, float) and math.isfinite(cell)


def _is_excel_date(cell: object) -> bool:
    return isinstance(cell, date) and cell.year >= _FIRST_YEAR and getattr(cell, "tzinfo", None) is None

"""This module reads XLSX, XLS and ODS workbooks."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from textverdict.data.readers import limits
from textverdict.data.readers.cells import cell_text
from textverdict.data.readers.headers import count_names, find_header, grid_table
from textverdict.data.readers.reading import Reading, listed
from textverdict.data.readers.streams import damaged
from textverdict.data.readers.table import Row, Table
from textverdict.errors import InputError

if TYPE_CHECKING:
    from zipfile import ZipFile

# A cell that holds something. One that only has a style closes itself.
_CELL = re.compile(rb'c r="([A-Z]{1,9})(\d{1,12})"[^>/]{0,80}>')


@contextmanager
def native_errors(name: str) -> Iterator[None]:
    """Report any failure of a library that parses `name`, even a Rust panic, as a damaged file."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:
        if re.search("password|encrypted", str(error), re.IGNORECASE):
            raise InputError(f"{name} is protected by a password. Save a copy without one.") from None
        raise damaged(name, error) from None


def check_extent(workbook: "ZipFile", name: str) -> None:
    """Refuse a sheet with a far-off cell. calamine would hold the whole rectangle, and abort the process."""
    for member in workbook.namelist():
        if not (member.lower().startswith("xl/worksheets/") and member.endswith(".xml")):
            continue
        columns, rows = {b"A"}, 0
        with native_errors(name), workbook.open(member) as sheet:
            while block := sheet.read(1 << 22):
                if cells := _CELL.findall(block):
                    columns.update(column for column, _ in cells)
                    rows = max(rows, *(int(row) for _, row in cells))
        last = max(columns, key=lambda letters: (len(letters), letters))
        width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
        if width * rows > limits.SHEET_CELLS:
            raise InputError(
                f"{name} has a sheet that reaches {last.decode()}{rows}, past the limit of "
                f"{limits.SHEET_CELLS:,} cells. Delete the far rows and columns, or save it as CSV."
            )


def read_workbook(file: IO[bytes], reading: Reading) -> Table:
    return grid_table(read_grid(file, reading), reading)


def read_grid(file: IO[bytes], reading: Reading) -> list[Row]:
    """Return the cells of the sheet that is likeliest to be meant."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file.seek(0)
    with native_errors(reading.name):
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or sheets
        grids: dict[str, list[Row]] = {}
        for sheet in visible:
            rows = workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            if rows:
                grids[sheet.name] = [[_as_shown(cell) for cell in row] for row in rows]
    if not grids:
        raise InputError(f"{reading.name} is empty: none of its sheets has any rows.")
    chosen = max(grids, key=lambda name: _sheet_score(name, grids[name], reading))
    if others := [name for name in grids if name != chosen]:
        reading.notices.append(f"Read the sheet {listed([chosen])}, and passed over {listed(others)}.")
    return grids[chosen]


def _as_shown(cell: object) -> object:
    """Return a cell as the sheet shows it. calamine gives whole numbers as floats, and blanks as strings."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return None if cell == "" else cell


def _sheet_score(name: str, grid: list[Row], reading: Reading) -> tuple[bool, bool, int]:
    """Rank a sheet first by the columns asked for, then by a name like `train`, then by its text."""
    position = find_header(grid, reading)
    header = [] if position is None else [cell_text(cell).strip() for cell in grid[position]]
    asked = {name.casefold() for name in reading.options.expected_names}
    rows = [row for row in grid if sum(cell is not None for cell in row) > reading.labelled]
    size = sum(len(cell) for row in rows for cell in row if isinstance(cell, str))
    return (
        any(cell.casefold() in asked for cell in header),
        reading.labelled and name.casefold().startswith("train"),
        size * (1 + 4 * min(2, count_names(header, reading))),
    )

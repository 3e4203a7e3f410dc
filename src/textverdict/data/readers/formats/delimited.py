"""This module reads CSV and other delimited files, a block at a time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter

from textverdict.data.readers import limits
from textverdict.data.readers.cells import is_number
from textverdict.data.readers.decoding import TextStream
from textverdict.data.readers.formats import dialects
from textverdict.data.readers.formats.dialects import Dialect, Shape
from textverdict.data.readers.headers import count_names, find_header, note_header
from textverdict.data.readers.names import TEXT, name_key
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.streams import BLOCK_BYTES
from textverdict.data.readers.surveys import count_survey_rows
from textverdict.data.readers.table import Batch, Table

_HINT = re.compile(r'"?sep=([^\w\r\n" ])"?[,;\t]*\s*', re.IGNORECASE)
_UNNAMED = re.compile(r"\s*(Unnamed: \d+)?\s*")
_SAMPLE_LINES = 1000


def read_delimited(text: TextStream, reading: Reading, *, surely: bool) -> Table | None:
    """Read the table in `text`. Unless it `surely` is one, return None if it reads better as plain lines."""
    lines = text.head_lines()[:_SAMPLE_LINES]
    hint = _HINT.fullmatch(lines[0]) if lines else None
    lines = lines[bool(hint) :]
    among = "\t" if reading.options.format == "tsv" else dialects.SEPARATORS
    separators = [hint[1]] if hint else dialects.possible_separators(lines, reading, among)
    dialect = dialects.detect_dialect(lines, separators or [among[-1]])
    separator = dialect.separator if separators else None
    first = Dialect(separator or ",").rows(lines[:1])
    if not hint and first and len(first[0]) == 1 and _is_lone_header(first[0][0], lines, separator, reading):
        separator, surely = None, True
    elif separator and not (hint or reading.labelled or reading.options.format):
        is_table = dialects.is_table(Dialect(separator).rows(lines), separator, reading, likely=surely)
        separator = separator if is_table else None
    if not separator and not surely:
        return None

    if not separator:
        dialect = replace(dialect, separator=among[-1], spaced=False)
    reading.format = "tsv" if dialect.separator == "\t" else "csv"
    grid = dialect.rows(lines)
    if not separator:
        grid = [[dialect.separator.join(row)] for row in grid]
    position = find_header(grid, reading)
    start = 0 if position is None else position + 1
    note_header(grid[: position or 0], position is not None, reading)
    body = grid[start:]
    header = [""] * dialects.usual_width(body) if position is None else _full_header(grid[position], body)
    limits.check_columns(reading.name, len(header))
    survey_rows = count_survey_rows(header, body)
    spill = _count_spill(header, body) if position is not None and not survey_rows else 0
    header = header[: len(header) - spill]
    shape = Shape((_trimmed(row, len(header)) for row in body[survey_rows:]), len(header))

    records = list(dialect.records(lines))
    lines_above = bool(hint) + sum(len(own) for _, own in records[:start])
    proven = any(
        cells and shape.needs_quotes(cells, [dialect.plain(line) for line in own]) for cells, own in records
    )
    parser = _Parser(dialect, shape, header, reading, quoting_is_proven=proven, is_padded=spill > 0)
    return Table(tuple(header), parser.batches(_without_first(text.line_batches(), lines_above), start + 1))


def _is_lone_header(cell: str, lines: Sequence[str], separator: str | None, reading: Reading) -> bool:
    """Say whether the first line names the only column, rather than being a title above a table."""
    if not count_names([cell], reading):
        return False
    if not separator:
        return True
    rows = Dialect(separator).rows(lines[1:])
    return not reading.labelled and not dialects.is_table(rows, separator, reading, likely=False)


def _full_header(header: list[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Add a nameless column to the header if the rows start with row numbers, as R writes them."""
    rows = [row for row in body if row]
    is_numbered = all(len(row) == len(header) + 1 and is_number(row[0]) and row[-1] for row in rows)
    return ["", *header] if is_numbered and len({row[0] for row in rows}) == len(rows) > 2 else header


def _count_spill(header: Sequence[str], body: Sequence[Sequence[str]]) -> int:
    """Count the nameless, nearly empty columns at the right, which hold what a spreadsheet cut off texts."""
    width = len(header)
    while width > 1 and _UNNAMED.fullmatch(header[width - 1]):
        if sum(len(row) >= width and bool(row[width - 1].strip()) for row in body) > len(body) / 2:
            break
        width -= 1
    return len(header) - width


def _trimmed(row: list[str], width: int) -> list[str]:
    end = len(row)
    while end > width and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _without_first(batches: Iterable[list[str]], count: int) -> Iterator[list[str]]:
    for lines in batches:
        yield lines[count:]
        count = max(0, count - len(lines))


class _Parser:
    """The parser splits lines into rows of one width, and repairs or reports those that do not fit."""

    def __init__(
        self,
        dialect: Dialect,
        shape: Shape,
        header: Sequence[str],
        reading: Reading,
        *,
        quoting_is_proven: bool,
        is_padded: bool,
    ) -> None:
        self._dialect = dialect
        self._shape = shape
        self._reading = reading
        self._quoting_is_proven = quoting_is_proven
        self._is_padded = is_padded
        self._text = next((index for index, name in enumerate(header) if name_key(name) in TEXT), None)
        self._rows: list[list[str]] = []
        self._places: list[int] = []
        self._number = 0
        self._expects_regular = True

    def batches(self, line_batches: Iterable[list[str]], first_number: int) -> Iterator[Batch]:
        self._number = first_number
        unfinished: list[str] = []
        size = parsed_size = 0
        for lines in chain(line_batches, [None]):
            block = unfinished
            block += lines or []
            size += sum(map(len, lines or [])) if parsed_size else 0
            may_continue = lines is not None and size <= limits.TEXT_CHARACTERS + 2 * BLOCK_BYTES
            # Parsing a long open cell again after every block would take quadratic time.
            if may_continue and BLOCK_BYTES < size < 2 * parsed_size:
                continue
            unfinished = [] if self._take_if_regular(block) else self._parse(block, may_continue)
            size = parsed_size = sum(map(len, unfinished))
            # A block with blank lines or multi-line cells is usually followed by another.
            self._expects_regular = len(self._rows) == len(block)
            if self._rows:
                yield Batch(self._rows, self._places)
                self._rows, self._places = [], []

    def _take_if_regular(self, lines: list[str]) -> bool:
        """Take a block that has a full row on every line, which needs no loop in Python."""
        try:
            rows = list(self._dialect.reader(lines)) if self._expects_regular else []
        except csv.Error:
            return False
        is_regular = len(rows) == len(lines) and set(map(len, rows)) <= {self._shape.width}
        if not (is_regular and all(map(str.strip, map(itemgetter(-1), rows)))):
            return False
        self._rows += rows
        self._places += range(self._number, self._number + len(rows))
        self._number += len(rows)
        return True

    def _parse(self, lines: list[str], may_continue: bool) -> list[str]:
        """Take the whole records in `lines`, and give back the lines of one that is still open."""
        width, rows, places, count = self._shape.width, self._rows, self._places, len(lines)
        position = 0
        while position < count:
            start = position
            # The extra line shows whether the reader failed for want of more.
            reader = self._dialect.reader(chain(lines[start:], [""]))
            try:
                for cells in reader:
                    end = start + reader.line_num
                    if (
                        end == position + 1
                        and len(cells) == width
                        and (cells[0].strip() or cells[-1].strip())
                    ):
                        rows.append(cells)
                        places.append(self._number)
                        self._number += 1
                    elif end <= count:
                        self._take_irregular(cells, lines[position:end])
                    position = end
            except csv.Error:
                if may_continue and start + reader.line_num > count:
                    return lines[position:]
                self._refuse_if_too_long(lines, position, start + reader.line_num)
                self._take_misquoted(lines[position])
                position += 1
        return []

    def _take_irregular(self, cells: list[str], lines: Sequence[str]) -> None:
        if len(lines) > 1 and lines[0].count(self._dialect.separator) >= self._shape.width - 1 > 0:
            plain = [self._dialect.plain(line) for line in lines if line.strip()]
            if all(map(self._shape.is_familiar, plain)) and not self._quoting_is_proven:
                for line in lines:
                    self._take(self._dialect.plain(line))
                return
            if all(map(self._shape.is_plausible, plain)):
                message = "A quoted cell spans lines that look like rows; check for a stray quote mark"
                self._reading.warn_at(self._number, message)
        self._take(cells)

    def _refuse_if_too_long(self, lines: Sequence[str], start: int, end: int) -> None:
        """Refuse a quoted cell that runs past the limit, unless its lines are rows after a stray quote."""
        if sum(map(len, lines[start:end])) > limits.TEXT_CHARACTERS:
            following = [self._dialect.plain(line) for line in lines[start + 1 : start + 100]]
            is_prose = dialects.spacing(following) > 0.5
            if is_prose or sum(map(self._shape.is_plausible, following)) <= len(following) / 2:
                raise limits.text_too_long(f"{self._reading.name}, {self._reading.where(self._number)},")

    def _take_misquoted(self, line: str) -> None:
        self._reading.warn_at(self._number, "Quote marks that do not pair up were kept as text")
        self._take(self._dialect.lenient(line, self._shape.width))

    def _take(self, cells: list[str]) -> None:
        width, number = self._shape.width, self._number
        self._number += 1
        if not any(map(str.strip, cells)) and (width > 1 or self._reading.labelled):
            return
        row = self._narrowed(cells, number) if len(cells) > width else cells + [""] * (width - len(cells))
        if row is None:
            reason = f"{len(cells)} cells where the table has {width}; quote the cells that hold a separator"
            if self._reading.labelled:
                self._reading.skip(number, reason)
                return
            self._reading.warn_at(number, "Surplus cells were joined to the last column; check those rows")
            row = [*cells[: width - 1], self._dialect.separator.join(cells[width - 1 :])]
        self._rows.append(row)
        self._places.append(number)

    def _narrowed(self, cells: list[str], number: int) -> list[str] | None:
        width, separator = self._shape.width, self._dialect.separator
        if width == 1:
            return [separator.join(cells)]
        trimmed = _trimmed(cells, width)
        if len(trimmed) == width and (self._is_padded or self._shape.is_plausible(trimmed)):
            return trimmed
        row = self._shape.rejoined(trimmed if self._is_padded else cells, separator, self._text)
        if row:
            self._reading.warn_at(number, f"Texts that an unquoted {separator!r} had split were joined again")
        return row

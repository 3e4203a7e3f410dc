"""How a text file is cut into cells: its separator, and whether quote marks quote."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from textverdict.data.readers import limits
from textverdict.data.readers.cells import Profile, is_number
from textverdict.data.readers.headers import count_names, find_header
from textverdict.data.readers.reading import Reading

if TYPE_CHECKING:
    from _csv import Reader

# The rarer in prose first, which settles ties.
SEPARATORS = "\t|;,"
_SAMPLE_LINES = 400


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    # A blank follows each separator, also before a quote mark.
    spaced: bool = False
    # A quote mark inside a quoted cell is `\"`, as Spark and MySQL write it.
    backslashes: bool = False

    def reader(self, lines: Iterable[str]) -> "Reader":
        if csv.field_size_limit() < 2 * limits.TEXT_CHARACTERS:
            csv.field_size_limit(2 * limits.TEXT_CHARACTERS)
        if self.backslashes:
            lines = (line.replace('\\"', '""') for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )

    def plain(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.separator)

    def lenient(self, line: str, width: int) -> list[str]:
        """A line that breaks the rules of quoting: only marks at both ends of a cell quote it."""
        mark = re.escape(self.separator)
        pattern = rf'(?:"(.{{0,5000}}?)"|([^{mark}]*)){mark}'
        line = line.rstrip("\r\n")
        all_quoted = line[1:-1].split(f'"{self.separator}"') if line[:1] == line[-1:] == '"' else []
        if len(all_quoted) == width > 1:
            return [cell.replace('""', '"') for cell in all_quoted]
        cells = re.findall(pattern, line + self.separator)
        if len(cells) < width:
            return self.plain(line)
        return [inside.replace('""', '"') or bare for inside, bare in cells]

    def records(self, lines: Sequence[str]) -> Iterator[tuple[list[str] | None, Sequence[str]]]:
        """Each record's cells and lines. A line that breaks the rules of quoting has None for cells."""
        position = 0
        while position < len(lines):
            start = position
            reader = self.reader(map(lines.__getitem__, range(start, len(lines))))
            try:
                for cells in reader:
                    yield cells, lines[position : start + reader.line_num]
                    position = start + reader.line_num
            except csv.Error:
                yield None, lines[position : position + 1]
                position += 1

    def rows(self, lines: Sequence[str]) -> list[list[str]]:
        return [self.plain(own[0]) if cells is None else cells for cells, own in self.records(lines)]


class Shape:
    """What a table's sound rows look like, by which the doubtful ones are judged."""

    def __init__(self, rows: Iterable[Sequence[str]], width: int) -> None:
        self.width = width
        sound = [row for row in rows if len(row) == width]
        self.columns = [Profile(row[index] for row in sound) for index in range(width)]
        self._longest = max(range(width), key=lambda index: self.columns[index].length)
        self._regular = {
            index: column
            for index, column in enumerate(self.columns)
            if column.is_numeric or (column.is_categories and index != self._longest)
        }

    def is_familiar(self, row: Sequence[str]) -> bool:
        """Whether `row` has numbers and known labels where the sound rows have them."""
        return (
            len(row) == self.width
            and bool(self._regular)
            and all(self._is_usual(row[index], column) for index, column in self._regular.items())
        )

    def is_plausible(self, row: Sequence[str]) -> bool:
        """Like `is_familiar`, but allowing a label that the sample did not hold."""
        return len(row) == self.width and all(
            self._is_usual(row[index], column)
            or not (column.is_numeric or row[index][:1].isspace() or len(row[index]) > 3 * column.length + 10)
            or not row[index].strip()
            for index, column in self._regular.items()
        )

    def rejoined(self, row: Sequence[str], separator: str, text: int | None) -> list[str] | None:
        """A row with surplus separators put together again, if just one column of text can hold them."""
        surplus = len(row) - self.width
        prose = {index for index, column in enumerate(self.columns) if column.is_prose}
        readings = []
        for index in prose | {self._longest if text is None else text}:
            end = index + surplus + 1
            joined = [*row[:index], separator.join(row[index:end]), *row[end:]]
            # Labels that are joined by the separator must not end up in the text.
            takes_label = any(
                neighbour in self._regular and cell.casefold() in self.columns[neighbour].counts
                for neighbour, cell in ((index - 1, row[index]), (index + 1, row[end - 1]))
                if not is_number(cell)
            )
            if self.is_plausible(joined) and not takes_label:
                readings.append(joined)
        return readings[0] if len(readings) == 1 else None

    @staticmethod
    def _is_usual(cell: str, column: Profile) -> bool:
        cell = cell.strip()
        return cell.casefold() in column.counts or (is_number(cell) if column.is_numeric else False)


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """Separators in unquoted text only add cells, so the least common width is the table's."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 1
    return min(width for width, count in widths.items() if count >= max(widths.values()) / 3)


def find_separator(lines: Sequence[str], reading: Reading, among: str = SEPARATORS) -> str | None:
    """The separator that gives `lines` the most even shape, or None if none cuts them into a table."""
    lines = [line for line in lines[:_SAMPLE_LINES] if line.strip()]
    scores = {mark: _evenness(Dialect(mark).rows(lines), reading) for mark in among}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0 else None


def _evenness(rows: list[list[str]], reading: Reading) -> float:
    cut = [row for row in rows if len(row) > 1]
    named = any(count_names(row, reading) > (0 if row is rows[0] else 1) for row in rows[:30] if len(row) > 1)
    if not cut or (len(cut) < len(rows) / 2 and not named):
        return 0
    width = usual_width(cut)
    even = sum(len(row) == width for row in cut) / len(rows)
    has_labels = any(Profile(row[edge] for row in cut).is_categories for edge in (0, -1))
    return len(cut) / len(rows) + even + named + (has_labels + (len(rows[0]) == width) - _spacing(cut)) / 2


def _spacing(rows: Sequence[Sequence[str]]) -> float:
    """The share of separators that a blank follows, as in prose."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return sum(cell[0] == " " for cell in cells) / max(1, len(cells))


def is_table(rows: Sequence[Sequence[str]], separator: str, reading: Reading, *, likely: bool) -> bool:
    """Whether lines that may just be texts with commas are a table. A file's ending makes it `likely`."""
    rows = [row for row in rows[:_SAMPLE_LINES] if any(row)]

    def like_prose(some: Sequence[Sequence[str]]) -> bool:
        return separator in ",;" and _spacing(some) > 0.5

    position = find_header(rows, reading)
    if position is not None and len(rows[position]) > 1:
        header = rows[position]
        names = count_names(header, reading)
        if names > 1 or (not like_prose([header]) and (likely or (names and position == 0))):
            return True
    width = usual_width(rows)
    if not rows or like_prose(rows) or sum(len(row) == width for row in rows) < 0.9 * len(rows):
        return False
    if separator == "\t":
        return True
    columns = Shape(rows[1:], width).columns
    has_plain_column = any(c.is_numeric or c.is_categories or c.is_codes or c.is_dates for c in columns)
    is_numbered = columns[0].is_numeric and is_number(rows[0][0])
    return has_plain_column and (len(rows) > 2 or (likely and is_numbered))


def find_quoting(lines: Sequence[str], separator: str) -> tuple[Dialect, bool]:
    """The reading of quote marks that keeps the shape, and whether the sample proves that they quote."""
    dialect = Dialect(separator)
    if _is_spaced(dialect, lines):
        dialect = replace(dialect, spaced=True)
    if not any('"' in line for line in lines):
        return dialect, False
    if any('\\"' in line for line in lines):
        escaped = replace(dialect, backslashes=True)
        if _count_broken(escaped, lines) < _count_broken(dialect, lines) / 2:
            dialect = escaped
    records = list(dialect.records(lines))
    single = [cells for cells, own in records if cells and len(own) == 1]
    shape = Shape(single, min(usual_width(cells for cells, _ in records if cells), limits.COLUMNS))
    needed = possible = against = 0
    for cells, own in records:
        plain = [dialect.plain(line) for line in own if line.strip()]
        if cells is None or (len(plain) > 1 and all(map(shape.is_familiar, plain))):
            against += 1
        elif len(cells) == shape.width and (len(own) > 1 or len(plain[0] if plain else cells) != shape.width):
            needed += 1
        elif '"' in own[0]:
            # A program that quotes cells also quotes those with a quote mark inside.
            possible += [cells] != plain
            against += [cells] == plain
    quotes = needed + possible >= against or needed * 10 >= against
    return (dialect, needed > 0) if quotes else (Dialect(separator, quoted=False), False)


def _is_spaced(dialect: Dialect, lines: Sequence[str]) -> bool:
    rows = [row for row in dialect.rows(lines) if any(row)]
    spaced = [row for row in Dialect(dialect.separator, spaced=True).rows(lines) if any(row)]
    # Where unquoted texts hold separators, the blanks after those are part of the text.
    is_even = len({len(row) for row in spaced}) == 1
    return len(rows) > 2 and is_even and _spacing(rows) > 0.95


def _count_broken(dialect: Dialect, lines: Sequence[str]) -> int:
    return sum(cells is None for cells, _ in dialect.records(lines))

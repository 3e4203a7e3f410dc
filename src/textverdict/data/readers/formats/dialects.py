"""This module finds how a text file is split into cells: its separator, and whether quote marks quote."""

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
_SAMPLE_CHARACTERS = 130_000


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
        """Split a line that breaks the rules of quoting. Only marks at both ends of a cell quote it."""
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
        """Yield each record's cells and lines. A line that breaks the rules of quoting has None for cells."""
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
    """A shape describes a table's well-formed rows, so that the others can be judged by them."""

    def __init__(self, rows: Iterable[Sequence[str]], width: int) -> None:
        self.width = width
        regular = [row for row in rows if len(row) == width]
        self.columns = [Profile(row[index] for row in regular) for index in range(width)]
        self._longest = max(range(width), key=lambda index: self.columns[index].length)
        self._typed = {
            index: column
            for index, column in enumerate(self.columns)
            if column.is_numeric or (column.is_categories and index != self._longest)
        }

    def is_familiar(self, row: Sequence[str]) -> bool:
        """Say whether `row` has numbers and known labels where the well-formed rows have them."""
        return (
            len(row) == self.width
            and bool(self._typed)
            and all(self._is_usual(row[index], column) for index, column in self._typed.items())
        )

    def is_plausible(self, row: Sequence[str]) -> bool:
        """Say whether `row` fits the table, allowing for a label that the sample did not hold."""
        return len(row) == self.width and all(
            self._is_usual(row[index], column)
            or not (column.is_numeric or row[index][:1].isspace() or len(row[index]) > 3 * column.length + 10)
            or not row[index].strip()
            for index, column in self._typed.items()
        )

    def needs_quotes(self, cells: Sequence[str], plain: Sequence[Sequence[str]]) -> bool:
        """Say whether a record fits the table with its quotes, but not as the `plain` rows of its lines."""
        rows = [row for row in plain if any(map(str.strip, row))]
        fits_plainly = all(map(self.is_familiar, rows)) if len(plain) > 1 else len(plain[0]) == self.width
        return len(cells) == self.width and not fits_plainly

    def rejoined(self, row: Sequence[str], separator: str, text: int | None) -> list[str] | None:
        """Join a row with surplus separators again, if just one column of text can hold them."""
        surplus = len(row) - self.width
        prose = {index for index, column in enumerate(self.columns) if column.is_prose}
        readings = []
        for index in prose | {self._longest if text is None else text}:
            end = index + surplus + 1
            joined = [*row[:index], separator.join(row[index:end]), *row[end:]]
            # Labels that are joined by the separator must not end up in the text.
            takes_label = any(
                neighbour in self._typed and cell.casefold() in self.columns[neighbour].counts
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
    """Return the smallest width that is common, since separators in unquoted text only add cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 1
    return min(width for width, count in widths.items() if count >= max(widths.values()) / 3)


def possible_separators(lines: Sequence[str], reading: Reading, among: str) -> list[str]:
    """Return the separators that split a header into known names, or else those that split most lines."""
    lines = [line for line in lines[:_SAMPLE_LINES] if line.strip()]
    named, common = [], []
    for separator in among:
        rows = Dialect(separator).rows(lines)
        if any(len(row) > 1 and count_names(row, reading) > (n > 0) for n, row in enumerate(rows[:30])):
            named.append(separator)
        elif sum(len(row) > 1 for row in rows) >= len(rows) / 2 > 0:
            common.append(separator)
    return named or common


def detect_dialect(lines: Sequence[str], separators: Sequence[str]) -> Dialect:
    """Return the dialect in which CleverCSV finds `lines` most consistent."""
    sample = "".join(lines[:_SAMPLE_LINES]).replace("\0", "")[:_SAMPLE_CHARACTERS]
    candidates = [dialect for separator in separators for dialect in _candidates(lines, separator)]
    dialect = candidates[0]
    if len(candidates) > 1:
        from clevercsv.consistency import ConsistencyDetector
        from clevercsv.dialect import SimpleDialect

        # Left to itself, CleverCSV would also take apostrophes for quotes, and any sign for an escape.
        known = {SimpleDialect(c.separator, '"' * c.quoted, "\\" * c.backslashes): c for c in candidates}
        scores = ConsistencyDetector().compute_consistency_scores(sample, list(known))
        dialect = known[max(known, key=lambda candidate: scores[candidate].Q or 0)]
    spaced = replace(dialect, quoted=True, spaced=True)
    # Where unquoted texts hold separators, the blanks after those are part of the text.
    is_even = len({len(row) for row in spaced.rows(lines) if any(row)}) == 1
    rows = [row for row in Dialect(dialect.separator).rows(lines) if any(row)]
    return spaced if len(rows) > 2 and is_even and spacing(rows) > 0.95 else dialect


def _candidates(lines: Sequence[str], separator: str) -> list[Dialect]:
    """Return the ways to read quote marks. They can be plain text only if some break the rules of CSV."""
    dialect, escaped = Dialect(separator), Dialect(separator, backslashes=True)
    records = [(cells, own) for cells, own in dialect.records(lines) if '"' in own[0]]
    # The last quoted cell may only be cut short by the end of the sample.
    if records and records[-1][0] is None and records[-1][1][0].count('"') % 2:
        records.pop()
    broken = sum(cells is None for cells, _ in records)
    if broken and sum(cells is None for cells, _ in escaped.records(lines)) < broken / 2:
        return [escaped]
    single = [(cells, dialect.plain(own[0])) for cells, own in records if cells and len(own) == 1]
    against = broken + sum(cells == plain for cells, plain in single)
    quoted_separators = sum(len(cells) < len(plain) for cells, plain in single)
    return [dialect, replace(dialect, quoted=False)] if against > 10 * quoted_separators else [dialect]


def spacing(rows: Sequence[Sequence[str]]) -> float:
    """Return the share of separators that are followed by a blank, as they are in prose."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return sum(cell[0] == " " for cell in cells) / max(1, len(cells))


def is_table(rows: Sequence[Sequence[str]], separator: str, reading: Reading, *, likely: bool) -> bool:
    """Say whether lines are a table, and not texts with commas. A file's ending can make it `likely`."""
    rows = [row for row in rows[:_SAMPLE_LINES] if any(row)]

    def like_prose(some: Sequence[Sequence[str]]) -> bool:
        return separator in ",;" and spacing(some) > 0.5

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

"""This module finds where the header is in a grid of cells, and where the rows begin."""

from collections.abc import Sequence
from statistics import median_low

from textverdict.data.readers.cells import Profile, cell_text, count_words, is_blank, is_date, is_number
from textverdict.data.readers.names import is_known_name, name_key
from textverdict.data.readers.reading import Reading, quoted
from textverdict.data.readers.surveys import count_survey_rows
from textverdict.data.readers.table import Row, Table, in_batches

_TITLE_ROWS = 30
_SURVEY_TITLE_ROWS = 4
_BODY_ROWS = 300
_COLUMNS_JUDGED = 50


def count_names(cells: Sequence[str], reading: Reading) -> int:
    """Count the cells that are well-known or expected column names."""
    expected = {name_key(name) for name in reading.options.expected_names} - {""}
    return sum(is_known_name(cell) or name_key(cell) in expected for cell in cells[:_COLUMNS_JUDGED])


def find_header(grid: Sequence[Row], reading: Reading) -> int | None:
    """Return the header's position in `grid`, or None if there is no header."""
    rows = {
        position: [cell_text(cell).strip() for cell in row[:_COLUMNS_JUDGED]]
        for position, row in enumerate(grid[: _TITLE_ROWS + _BODY_ROWS])
        if not is_blank(row)
    }
    if not rows:
        return None
    for position in list(rows)[:_SURVEY_TITLE_ROWS]:
        if _fill(rows[position]) > 1 and count_survey_rows(grid[position], grid[position + 1 : _BODY_ROWS]):
            return position
    usual_fill = median_low(map(_fill, list(rows.values())[len(rows) // 2 :]))
    best, best_evidence = None, 0.0
    for position, cells in list(rows.items())[:_TITLE_ROWS]:
        body = [row for later, row in rows.items() if later > position and row != cells]
        names = count_names(cells, reading)
        if _fill(cells) < 2 <= usual_fill and not (names and len(cells) == 2 and not cells[0]):
            continue
        evidence = 2 * names + _header_evidence(cells, body)
        if best is not None and evidence <= 0 and _fill(cells) >= usual_fill:
            break
        # A title of several cells passes for a header too, until a fuller or better named row follows.
        if evidence > 0:
            evidence += 2 * min(_fill(cells), usual_fill)
            if best is None or (evidence >= best_evidence and (names or _fill(cells) > _fill(rows[best]))):
                best, best_evidence = position, evidence
        elif _fill(cells) >= usual_fill and not _names_follow(position, rows, reading):
            break
    return best


def _names_follow(position: int, rows: dict[int, list[str]], reading: Reading) -> bool:
    following = [cells for later, cells in rows.items() if position < later < position + 10]
    return any(count_names(cells, reading) >= 2 for cells in following)


def _fill(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _header_evidence(cells: Sequence[str], body: Sequence[Sequence[str]]) -> float:
    """Return a score that is above zero if `cells` are unlike the cells below them."""
    # pandas numbers the columns of a frame that has no names.
    if (numbers := [cell for cell in cells if cell]) == [str(n) for n in range(max(2, len(numbers)))]:
        return 1 if any(Profile(column).is_prose for column in zip(*body, strict=False)) else -1
    aligned = [row for row in body if len(row) == len(cells)] or body
    evidence = 0.0
    for index, cell in enumerate(cells):
        column = Profile(row[index] for row in aligned if index < len(row))
        if not cell or not column.filled:
            continue
        if column.is_numeric or column.is_dates:
            evidence += -3 if is_date(cell) or is_number(cell.replace(",", "")) else 3
        elif cell.casefold() in column.counts:
            evidence -= 3
        elif column.is_categories and column.words < 4:
            # Among labels that are seen once, one more is no surprise.
            seen_once = sum(count == 1 for count in column.counts.values())
            evidence += 2 if seen_once <= column.filled / 20 else 1
        elif column.is_codes:
            evidence += -2 if any(map(str.isdigit, cell)) else 1
        elif column.is_prose:
            is_sentence = cell.endswith((".", "!", "。", "！"))
            evidence += -2 if is_sentence else -1 if count_words(cell) > 3 else 0.5
    # With a single column, shortness alone would turn a short first text into a header.
    return evidence if len(cells) > 1 else min(evidence, 0)


def note_header(titles: Sequence[Row], has_header: bool, reading: Reading) -> None:
    """Say what stood above the header, or that there is none."""
    if not has_header:
        reading.notices.append("No header was found, so the first row is read as data.")
    elif filled := [" ".join(map(cell_text, row)).strip() for row in titles if not is_blank(row)]:
        reading.notices.append(
            f"Passed over {len(filled)} row(s) above the header, from {quoted(filled[0])}."
        )


def grid_table(grid: Sequence[Row], reading: Reading, first_number: int = 1) -> Table:
    """Find the table in a sheet, or in any other rows of typed cells."""
    width = max(map(len, grid), default=0)
    position = find_header(grid, reading)
    start = 0 if position is None else position + 1
    note_header(grid[: position or 0], position is not None, reading)

    def padded(row: Row) -> Row:
        return [*row, *[None] * (width - len(row))]

    header = padded(() if position is None else grid[position])
    rows = (
        (number, padded(row))
        for number, row in enumerate(grid[start:], first_number + start)
        if not is_blank(row) or (width == 1 and not reading.labelled)
    )
    return Table(tuple(map(cell_text, header)), in_batches(rows))

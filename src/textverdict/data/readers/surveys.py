"""This module recognises the extra header rows that Qualtrics and SurveyMonkey write below the names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from textverdict.data.readers.cells import Profile, cell_text
from textverdict.data.readers.names import SURVEY_METADATA, name_key
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.table import Batch, Row, Table

_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_COLUMNS_JUDGED = 50
_ROWS_JUDGED = 100


def count_survey_rows(header: Row, body: Sequence[Row]) -> int:
    """Count the rows at the top of `body` that still belong to `header`."""
    names, *rows = ([cell_text(c).strip() for c in row[:_COLUMNS_JUDGED]] for row in (header, *body[:2]))
    for count, row in enumerate(rows, 1):
        if sum(bool(_IMPORT_ID.match(cell)) for cell in row) > len(row) / 2:
            return count
    if not rows or rows[0] == names:
        return 0
    for index, (name, cell) in enumerate(zip(names, rows[0], strict=False)):
        key = name_key(name)
        # Qualtrics describes its own columns, and SurveyMonkey leaves them blank.
        is_described = name_key(cell) in SURVEY_METADATA and (key == name_key(cell) or key in ("v1", "v2"))
        if is_described or (name == "Respondent ID" and not cell) or cell == "Open-Ended Response":
            return 1
        if re.fullmatch(r"q\d+", key) and cell.endswith("?"):
            answers = Profile(row[index] for row in body[1:_ROWS_JUDGED] if index < len(row))
            if (answers.is_numeric or answers.is_categories) and cell.casefold() not in answers.counts:
                return 1
    return 0


def without_survey_rows(table: Table, reading: Reading) -> Table:
    """Drop a survey's extra header rows. A column without a name takes the one below it."""
    first = next(table.batches, Batch([], []))
    header = table.header
    if any(header) and not table.roles and (count := count_survey_rows(header, first.rows)):
        reading.notices.append(f"Passed over {count} more header row(s) of a survey.")
        header = tuple(name or cell_text(below) for name, below in zip(header, first.rows[0], strict=True))
        first = Batch(first.rows[count:], first.places[count:])
    return replace(table, header=header, batches=chain([first], table.batches))

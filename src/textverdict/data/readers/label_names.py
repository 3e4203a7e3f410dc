"""This module reads `--labels`: the names of the labels, and perhaps a description of each."""

import csv
import json
import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from textverdict.data.readers.cells import cell_text, is_number
from textverdict.data.readers.formats import sheets
from textverdict.data.readers.inputs import open_inputs
from textverdict.data.readers.labels import label_key, trimmed
from textverdict.data.readers.names import name_key
from textverdict.data.readers.options import ReadOptions
from textverdict.data.readers.reading import Reading, quoted
from textverdict.errors import InputError

_NAME_TITLES = frozenset(
    [
        "name",
        "names",
        "label",
        "labels",
        "labelname",
        "category",
        "categories",
        "categoryname",
        "class",
        "classes",
        "intent",
        "intents",
        "topic",
        "topics",
        "tag",
        "tags",
    ]
)
_DESCRIPTION_TITLES = frozenset(["description", "descriptions", "definition", "meaning"])
Cells = Sequence[object]
# Each row comes with its number. Titles that the source does not have are row 0.
Rows = list[tuple[int, Cells]]


def read_label_names(source: Any) -> dict[str, str]:
    """Map each label's name to its description, which may be empty. The order is kept.

    `source` is a file with a name on each line, a table of names and descriptions, or a list or dict.

    >>> read_label_names(["card_arrival", ("refund", "wants money back")])
    {'card_arrival': '', 'refund': 'wants money back'}
    """
    if isinstance(source, str | os.PathLike):
        where, rows = os.fspath(source), _rows_of_file(Path(source).expanduser())
    else:
        where, rows = "--labels", _rows_of_values(source)
    names: dict[str, str] = {}
    first_at: dict[str, int] = {}
    for number, name, description in _entries(rows):
        if not name:
            raise InputError(
                f"{where} has an empty name in row {number}. Name that label, or remove the row."
            )
        if (key := label_key(name, numeric=is_number(name))) in first_at:
            raise InputError(
                f"{where} has the name {quoted(name)} twice, in rows {first_at[key]} and {number}. "
                "Remove one, or give them different names."
            )
        names[name], first_at[key] = description, number
    if not names:
        raise InputError(f"{where} has no names. Put the name of a label on each line.")
    return names


def _entries(rows: Rows) -> Iterable[tuple[int, str, str]]:
    """Yield each row's number, name and description."""
    table = [(number, [trimmed(cell_text(cell)) for cell in row]) for number, row in rows]
    titles = [name_key(cell) for cell in table[0][1]] if table else []
    named = [column for column, title in enumerate(titles) if title in _NAME_TITLES]
    described = [c for c, title in enumerate(titles) if title in _DESCRIPTION_TITLES and len(titles) > 1]
    name = named[0] if named else int(described == [0])
    # In a file, the first row holds titles only if they are the usual ones.
    has_titles = named or described or (table and table[0][0] == 0)
    for number, cells in table[bool(has_titles) :]:
        cells += [""] * (len(titles) - len(cells))
        # A description that was typed without quotes goes on past its commas.
        rest = (
            cells[name + 1 :]
            if not described
            else cells[described[0] : described[0] + 1] + cells[len(titles) :]
        )
        yield number, cells[name], ", ".join(filter(None, rest))


def _rows_of_values(source: Any) -> Rows:
    if hasattr(source, "columns"):  # A frame's rows are read as a file's are.
        columns = [list(source[name]) for name in source.columns]
        return list(enumerate([list(source.columns), *zip(*columns, strict=True)]))
    if not isinstance(source, Iterable):
        raise InputError("--labels takes a file, a list of names, or a dict of names and descriptions.")
    values: list[Any] = list(source.items() if isinstance(source, Mapping) else source)
    if values and all(isinstance(value, Mapping) for value in values):
        titles = list(dict.fromkeys(title for value in values for title in value))
        return [(0, titles), *((n, list(map(value.get, titles))) for n, value in enumerate(values, 1))]
    rows: list[Cells] = [value if isinstance(value, list | tuple) else [value] for value in values]
    return [(0, ["name"]), *enumerate(rows, 1)]


def _rows_of_file(path: Path) -> Rows:
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xls", ".ods") and path.is_file():
        with sheets.native_errors(str(path)), path.open("rb") as file:
            if zipfile.is_zipfile(file):
                sheets.check_extent(zipfile.ZipFile(file), str(path))
            rows: Iterable[Cells] = sheets.read_grid(file, Reading(str(path), ReadOptions(), labelled=False))
    else:
        chunks = open_inputs(path, ReadOptions(format="lines")).chunks()
        lines = [item.text for chunk in chunks for item in chunk.items]
        if ending in (".json", ".jsonl"):
            try:
                values = [json.loads(line) for line in lines if line] if ending == ".jsonl" else None
                return _rows_of_values(values or json.loads("\n".join(lines)))
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{path} is not valid JSON: {error.msg}. Mend it, or list a name a line."
                ) from None
        # A name may hold a comma, so only a file that is called a table is split at one.
        first = next(filter(None, lines), "")
        marks = [mark for mark in first if mark in "\t;,"] if ending == ".csv" else []
        quoting: Any = csv.QUOTE_MINIMAL if ending in (".csv", ".tsv") else csv.QUOTE_NONE
        delimiter = marks[0] if marks else "," if ending == ".csv" else "\t"
        rows = csv.reader(
            (f"{line}\n" for line in lines), delimiter=delimiter, quoting=quoting, skipinitialspace=True
        )
    return [(n, row) for n, row in enumerate(rows, 1) if any(trimmed(cell_text(cell)) for cell in row)]

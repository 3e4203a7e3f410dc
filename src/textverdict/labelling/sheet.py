"""The sheet, `labels.csv`, is the input with a label column. It comes from the record, and may be edited."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from textverdict.data.dataset import Columns, Dataset
from textverdict.data.loading import RECORD, SHEET
from textverdict.data.readers import ReadOptions, read_dataset
from textverdict.data.writers import open_writer
from textverdict.data.writers.delimited import unescape_formulas
from textverdict.errors import InputError
from textverdict.labelling.record import Answer, Event, Header, Record, State, key_of
from textverdict.labelling.rows import Rows, labels_in
from textverdict.storage.manifest import hash_file

_FEW_TEST_ROWS = 100

log = logging.getLogger(__name__)


def write_sheet(path: Path, rows: Rows, header: Header, answers: Mapping[str, Answer]) -> None:
    columns, cells = _with_labels(rows, header, answers)
    with open_writer(path, columns, overwrite=True) as writer:
        writer.write(cells)


def is_edited(folder: Path, record: Record) -> bool:
    path = folder / SHEET
    return path.exists() and hash_file(path) not in {event.sha256 for event in record.events}


def edits(sheet: Rows, record: Record) -> Event:
    """Return the labels in `sheet` that are not those it was written with.

    A blank cell is no edit, as a spreadsheet that stayed open knows nothing of the answers given meanwhile.
    """
    covers = next((event.covers for event in reversed(record.events) if event.covers), 0)
    written, now = State([event for event in record.events if event.number < covers]), record.state
    header, answers = record.header, {}
    cells = list(map(unescape_formulas, sheet.column(header.label_column)))
    found = labels_in(cells, header.label_column, sheet.source.name, header.task)[1]
    for key, text, labels in zip(sheet.keys, sheet.texts, found, strict=True):
        if key and labels is not None and tuple(map(written.current, labels)) != written.labels_of(key):
            earlier = now.answers.get(key, Answer(unescape_formulas(text)))
            answers[key] = replace(earlier, labels=tuple(dict.fromkeys(map(now.current, labels))))
    return Event("edit", tuple(answers.values()))


def read_sheet(folder: Path, record: Record, *, edited: bool) -> Rows:
    header, path = record.header, folder / SHEET
    if not path.exists():
        raise InputError(f"{path} is missing. Run the label command again, which writes it from {RECORD}.")
    known = Columns(header.text_columns, (header.label_column,))
    # A spreadsheet may have saved it in any encoding.
    reading = ReadOptions(header.text_columns, encoding=None if edited else "utf-8-sig", remembered=known)
    sheet = Rows.read(path, reading)
    if header.label_column not in sheet.columns:
        raise InputError(
            f"{path} has lost its column '{header.label_column}'. Put it back, or move the file away and run "
            f"the label command again, which writes it from {RECORD}."
        )
    return sheet


def read_labelled(folder: Path, reading: ReadOptions) -> Dataset:
    """Read a labelling folder as data, with the random rows as its test part.

    The labels come from the record, since a kill may have left the sheet some answers behind.
    """
    record = Record(folder)
    header, state, edited = record.header, record.state, is_edited(folder, record)
    sheet = read_sheet(folder, record, edited=edited)
    if edited:
        state.apply(edits(sheet, record))
    if not any(answer.labels is not None for answer in state.answers.values()):
        raise InputError(f"{folder} has no labels yet. Run the label command again, and label some texts.")
    columns, rows = _with_labels(sheet, header, state.answers)
    table = {
        name: [unescape_formulas(cell) if isinstance(cell, str) else cell for cell in cells]
        for name, cells in zip(columns, zip(*rows, strict=True), strict=True)
    }
    data = read_dataset(
        table,
        replace(
            reading,
            text_columns=reading.text_columns or header.text_columns,
            label_column=header.label_column,
            task=reading.task or header.task,
        ),
    )
    data = replace(data, source=replace(data.source, name=str(folder / SHEET), format="csv"))
    # In memory rows count from 1, and in the sheet from 2.
    data = replace(data, places=[int(place) + 1 for place in data.places or ()])
    drawn = {key for key, answer in state.answers.items() if answer.random}
    is_random = [key_of(sheet.texts[int(place) - 2]) in drawn for place in data.places or ()]
    if all(is_random) or not any(is_random):
        return data
    test = data.take(row for row, random in enumerate(is_random) if random)
    notice = f"The {len(test):,} rows that were drawn at random are the test set."
    if len(test) < _FEW_TEST_ROWS:
        notice += " So few give only a rough score; label more to narrow it."
    source = replace(data.source, name=f"{data.source.name} (random rows)", skipped=(), notices=(notice,))
    train = data.take(row for row, random in enumerate(is_random) if not random)
    return replace(train, test=replace(test, source=source), unlabelled=data.unlabelled)


def _with_labels(
    rows: Rows, header: Header, answers: Mapping[str, Answer]
) -> tuple[Sequence[str], list[tuple[object, ...]]]:
    columns = tuple(dict.fromkeys([*rows.columns, header.label_column]))
    at = columns.index(header.label_column)
    # A set of labels is written as a JSON list, which tells an empty set from no answer.
    cell_of: dict[str, object] = {
        key: answer.labels if header.task == "multilabel" else answer.labels[0]
        for key, answer in answers.items()
        if answer.labels is not None
    }
    # A row with no text cannot be asked about, and keeps what it has.
    return columns, [
        (*row[:at], cell_of.get(key) if key or at == len(row) else row[at], *row[at + 1 :])
        for row, key in zip(rows.cells, rows.keys, strict=True)
    ]

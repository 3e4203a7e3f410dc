"""Several files become one data set. Each may have all of its labels, some of them or none."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from textverdict.data.dataset import JOINER, Dataset, Skipped, concatenate
from textverdict.data.loading import as_dataset, as_input
from textverdict.data.readers import ReadOptions, align_labels, names, open_inputs
from textverdict.data.readers.cells import cell_text, is_number
from textverdict.data.readers.labels import label_key, split_cells
from textverdict.data.readers.reading import listed
from textverdict.data.wording import place
from textverdict.errors import InputError


def read_data(source: Any, reading: ReadOptions, known: Sequence[str] = ()) -> Dataset:
    """Read DATA, which is one source or a list of them. Given the `known` labels, it need not have any."""
    if not known and not is_several(source):
        return as_dataset(source, reading)
    with _rereadable(source if is_several(source) else [source]) as sources:
        attempts = [_attempt(each, reading) for each in sources]
        read = [attempt for attempt in attempts if isinstance(attempt, Dataset)]
        if not read and (not known or reading.label_column):
            raise next(attempt for attempt in attempts if isinstance(attempt, InputError))
        if not known:
            lead = min(read, key=_doubt_about_labels)
            known, reading = lead.labels, replace(reading, remembered=lead.source.columns)
        parts = [_settled(each, first, reading, known) for each, first in zip(sources, attempts, strict=True)]
        if any(part.task == "multilabel" for part in parts):
            # A file in which no row happens to have two labels reads as the text task.
            parts = [_as_sets(part) if part.task == "text" else part for part in parts]
    return parts[0] if len(parts) == 1 else _joined(parts, known)


def read_texts(source: Any, reading: ReadOptions) -> Dataset:
    """Read a source's texts as unlabelled rows, whatever labels it has."""
    if isinstance(source, str) and source.startswith("dataset:"):
        source = as_dataset(source, ReadOptions())
    if isinstance(source, Dataset):
        return replace(source.take([]), unlabelled=[*source.texts, *source.unlabelled])
    return _without_labels(source, reading)[0]


def is_several(source: Any) -> bool:
    """Tell a list of files or tables from a list of rows or texts."""
    if not isinstance(source, list | tuple) or not source:
        return False
    if all(isinstance(each, str) for each in source):
        # Unlike Path.exists, this takes a text that is too long for a path.
        return any(os.path.lexists(each) or each.startswith("dataset:") for each in source) or all(
            Path(each).suffix[1:].isalnum() and " " not in each for each in source
        )
    return all(isinstance(each, str | os.PathLike | Dataset) or hasattr(each, "columns") for each in source)


@contextmanager
def _rereadable(sources: Sequence[Any]) -> Iterator[list[Any]]:
    """Finding the labels may take two readings, which neither standard input nor an iterator allows."""
    with tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        kept = []
        for source in sources:
            if isinstance(source, str) and source == "-":
                source = Path(scratch, "standard input")
                with source.open("ab") as file:
                    shutil.copyfileobj(sys.stdin.buffer, file)
            kept.append(list(source) if isinstance(source, Iterator) else source)
        yield kept


def _attempt(source: Any, reading: ReadOptions) -> Dataset | InputError:
    try:
        return as_dataset(source, reading)
    except InputError as error:
        return error


def _doubt_about_labels(data: Dataset) -> int:
    """Rank how surely the column that was read holds the labels. A format such as fastText has no column."""
    keys = set(map(names.name_key, data.source.columns.label))
    return 0 if keys <= names.LABEL else 1 if keys <= names.LIKELY_LABEL else 2


def _key(label: str) -> str:
    return label_key(label, numeric=is_number(label))


def _settled(source: Any, first: Dataset | InputError, reading: ReadOptions, known: Sequence[str]) -> Dataset:
    """Keep the `first` reading if it found the labels. Another column, such as a channel, is not them."""
    keys = set(map(_key, known))
    usual = reading.remembered.label if reading.remembered else ()
    is_guess = isinstance(first, Dataset) and names.GUESS in map(names.name_key, first.source.columns.label)
    if isinstance(first, Dataset) and (
        reading.label_column
        or isinstance(source, Dataset)
        or first.source.columns.label == usual
        or not _doubt_about_labels(first)
        or (_share_known(first.labels, keys) >= 0.5 and not is_guess)
    ):
        texts = reading.remembered.text if reading.remembered else first.source.columns.text
        if first.source.columns.text == texts:
            return first
        return as_dataset(source, replace(reading, label_column=",".join(first.source.columns.label)))
    unlabelled, values = _without_labels(source, reading)
    sure = names.LABEL | {names.name_key(name) for name in (*usual, reading.label_column or "") if name}
    shares = {
        name: _share_known(cells, keys) + (names.name_key(name) in sure) for name, cells in values.items()
    }
    if (best := max(shares, key=shares.__getitem__, default=None)) and shares[best] >= 0.5:
        return as_dataset(source, replace(reading, label_column=best))
    notices = [*unlabelled.source.notices]
    if isinstance(first, Dataset) and all(name in values for name in first.source.columns.label):
        notices.append(
            f"{listed(first.source.columns.label)} in {first.source.name} holds other values than the "
            "labels, so its rows count as unlabelled. If it is the label, give --label-column."
        )
    return replace(unlabelled, source=replace(unlabelled.source, notices=tuple(notices)))


def _share_known(cells: Sequence[str], keys: set[str]) -> float:
    sets = split_cells(cells, None) or {}
    labels = {label for cell in cells for label in ([cell] if _key(cell) in keys else sets.get(cell, [cell]))}
    return sum(_key(label) in keys for label in labels) / max(len(labels), 1)


def _without_labels(source: Any, reading: ReadOptions) -> tuple[Dataset, dict[str, list[str]]]:
    """Read the texts alone. Also return the distinct values of each other column that could be the label."""
    inputs = open_inputs(as_input(source), replace(reading, label_column=None, group_column=None))
    texts: list[str] = []
    skipped: list[Skipped] = []
    cells: dict[str, set[str]] = {name: set() for name in inputs.columns}
    for chunk in inputs.chunks():
        for item, where in zip(chunk.items, chunk.places, strict=True):
            if item.text:
                texts.append(item.text)
            else:
                skipped.append(Skipped(where if isinstance(where, str) else f"row {where}", "no text"))
        for values, column in zip(cells.values(), zip(*chunk.rows, strict=False), strict=False):
            values.update(filter(None, (cell_text(cell).strip() for cell in column)))
    found = replace(inputs.source, skipped=(*inputs.source.skipped, *skipped))
    candidates = {
        name: sorted(values)
        for name, values in cells.items()
        if values and name not in found.columns.text and names.name_key(name) != names.GUESS
    }
    return Dataset(reading.task or "text", [], [], found, unlabelled=texts), candidates


def _as_sets(data: Dataset) -> Dataset:
    return replace(data, task="multilabel", targets=data.row_labels, test=data.test and _as_sets(data.test))


def _joined(parts: Sequence[Dataset], known: Sequence[str]) -> Dataset:
    labelled = [part for part in parts if len(part)]
    first, warnings = (labelled or parts)[0], []
    spellings = dict.fromkeys(known)
    for number, part in enumerate(labelled):
        if part.task != first.task:
            raise InputError(
                f"{part.source.name} is {part.task} data, and {first.source.name} is {first.task} data. "
                "Give files of one kind."
            )
        part = align_labels(part, list(spellings), allow_new=True)
        if new := [label for label in part.labels if label not in spellings]:
            warnings.append(f"{part.source.name} brings the new labels {listed(new)}. Check their spelling.")
        spellings |= dict.fromkeys(new)
        places = [f"{place(part, row)} of {part.source.name}" for row in range(len(part))]
        labelled[number] = replace(part, places=places)
    sources = [part.source for part in (*labelled, *(part for part in parts if not len(part)))]
    tests = [part.test for part in parts if part.test]
    source = replace(
        first.source,
        name=JOINER.join(part.source.name for part in parts),
        skipped=tuple(
            Skipped(f"{s.where} of {each.name}", s.reason) for each in sources for s in each.skipped
        ),
        warnings=(*(warning for each in sources for warning in each.warnings), *warnings),
        notices=tuple(f"{each.name}: {notice}" for each in sources for notice in each.notices),
    )
    return replace(
        concatenate(labelled or [first]),
        source=source,
        test=concatenate(tests) if tests else None,
        unlabelled=[text for part in parts for text in part.unlabelled],
    )

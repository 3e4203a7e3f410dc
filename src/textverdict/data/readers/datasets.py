"""This module reads a labelled source into a `Dataset`. Every row is kept or listed as skipped."""

import gc
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar, cast

from textverdict.data.dataset import NO_LABEL, NO_LABEL_SET, Dataset, Target, Task
from textverdict.data.giveaways import giveaway_columns
from textverdict.data.readers import limits, names
from textverdict.data.readers.aspects import gather_aspects
from textverdict.data.readers.cells import cell_text, column_text, is_number
from textverdict.data.readers.checks import align_labels
from textverdict.data.readers.columns import choose_columns
from textverdict.data.readers.opinions import with_opinions
from textverdict.data.readers.options import DEFAULT_OPTIONS, ReadOptions
from textverdict.data.readers.reading import Place, Reading, quoted
from textverdict.data.readers.sources import Opened, open_source
from textverdict.data.readers.surveys import without_survey_rows
from textverdict.data.readers.table import Roles, Table
from textverdict.data.readers.targets import column_targets, flag_targets
from textverdict.data.sampling import sample_rows
from textverdict.data.writers.delimited import unescape_formulas
from textverdict.errors import InputError

T = TypeVar("T")
_SAMPLE_CELLS = 200_000
_SAMPLE_ROWS = 5000
_COLUMNS_CHECKED = 50
_TOTAL = re.compile(r"\s*((grand )?total|summe?|gesamt|合计|合計|итого):?\s*", re.IGNORECASE)


def read_dataset(source: object, options: ReadOptions = DEFAULT_OPTIONS) -> Dataset:
    """Read a file, folder, archive, `-`, frame or list of dicts. Bad input raises `InputError`.

    >>> read_dataset([{"text": "Lovely.", "label": "good"}, {"text": "Broken.", "label": "bad"}]).labels
    ('bad', 'good')
    """
    with _collector_paused(), ExitStack() as stack:
        opened = open_source(source, options, stack, labelled=True)
        dataset = _build(opened)
        if opened.test is None:
            return dataset
        settled = replace(opened.reading.options, task=dataset.task, remembered=dataset.source.columns)
        try:
            test = _build(opened.test(settled))
        except InputError as error:
            # A competition's test file has no labels, which must not keep the rest from being read.
            opened.reading.warnings.append(f"The test part is not used: {error}")
            return replace(dataset, source=opened.reading.source())
        return replace(dataset, test=align_labels(test, dataset.labels))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, whose passes over the rows would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def joined_texts(columns: Sequence[Sequence[object]], places: Sequence[Place], reading: Reading) -> list[str]:
    """Return the text of each row, with each of its text columns on a line of its own."""
    parts = list(map(column_text, columns))
    texts = parts[0]
    if len(parts) > 1:
        texts = ["\n".join(part for part in row if part.strip()) for row in zip(*parts, strict=True)]
    if max(map(len, texts), default=0) > limits.TEXT_CHARACTERS:
        longest = max(range(len(texts)), key=lambda row: len(texts[row]))
        raise limits.text_too_long(f"{reading.name}, {reading.where(places[longest])},")
    return texts


def _build(opened: Opened) -> Dataset:
    reading = opened.reading
    table = without_survey_rows(opened.table, reading)
    columns, places = _load(table)
    if not places:
        raise _no_examples(reading)
    # Drawn from the whole file, which may be sorted by label.
    size = min(len(places), _SAMPLE_ROWS, max(50, _SAMPLE_CELLS // max(1, len(columns))))
    sample = sorted(random.Random(0).sample(range(len(places)), size))
    roles = choose_columns(table, [_pick(column, sample) for column in columns], reading)
    _check_task(roles, reading)
    texts = joined_texts([columns[index] for index in roles.text], places, reading)
    if roles.label and names.GUESS in map(names.name_key, table.names):
        texts = list(map(unescape_formulas, texts)) if reading.format in ("csv", "tsv") else texts
        reading.notices.append(
            "Rows that --next chose are hard, so a score on them is too low. Give random rows as --test."
        )
    rows = _usable_rows(texts, columns, places, table, roles, reading)

    task: Task = "aspect"
    unlabelled: list[str] = []
    targets: Sequence[Target | None]
    if roles.has_aspects:
        rows, targets = gather_aspects(texts, columns, places, rows, roles, reading)
    else:
        cells = [column_text(_pick(columns[index], rows)) for index in roles.label]
        titles = [table.names[index] for index in roles.label]
        task, targets = (
            flag_targets(cells, titles, reading)
            if len(cells) > 1
            else column_targets(cells[0], titles[0], reading)
        )
        if None in targets:
            for row in (row for row, target in zip(rows, targets, strict=True) if target is None):
                reading.skip(places[row], NO_LABEL if task == "text" else NO_LABEL_SET)
                unlabelled.append(texts[row])
            rows = [row for row, target in zip(rows, targets, strict=True) if target is not None]
            targets = [target for target in targets if target is not None]
    if not rows:
        raise _no_examples(reading)
    kept_places = _pick(places, rows)
    if not roles.has_aspects:
        reading.warnings += _giveaways(table, columns, roles, rows, cast(Sequence[Target], targets))
    data = Dataset(
        task=task,
        texts=_pick(texts, rows),
        targets=cast(Sequence[Target], targets),
        places=cast(Any, kept_places),
        groups=None
        if roles.group is None
        else _groups(_pick(columns[roles.group], rows), kept_places, reading),
        times=None
        if roles.time is None
        else _times(_pick(columns[roles.time], rows), table, roles.time, reading),
        source=reading.source(),
        unlabelled=unlabelled,
    )
    return with_opinions(data, columns, rows, roles, reading)


def _giveaways(
    table: Table,
    columns: Sequence[list[object]],
    roles: Roles,
    rows: Sequence[int],
    targets: Sequence[Target],
) -> list[str]:
    """Warn of unused columns that give the label away. A `Dataset` no longer has those columns."""
    sample = sample_rows(len(rows))
    chosen = [rows[index] for index in sample]
    unused = (
        index for index in range(len(columns) - table.added) if index not in (*roles.text, *roles.label)
    )
    cells = {
        table.names[index]: column_text(_pick(columns[index], chosen))
        for index in islice(unused, _COLUMNS_CHECKED)
    }
    return giveaway_columns(cells, [targets[index] for index in sample], of_rows=len(rows)) if cells else []


def _load(table: Table) -> tuple[list[list[object]], list[Place]]:
    columns: list[list[object]] = [[] for _ in table.header]
    places: list[Place] = []
    for batch in table.batches:
        places += batch.places
        for index, column in enumerate(columns):
            column += map(itemgetter(index), batch.rows)
    return columns, places


def _pick(column: list[T], rows: Sequence[int]) -> list[T]:
    return column if rows == range(len(column)) else list(map(column.__getitem__, rows))


def _check_task(roles: Roles, reading: Reading) -> None:
    task = reading.options.task
    if task == "aspect" and not roles.has_aspects:
        raise InputError(
            f"{reading.name} has no aspects, but the task is aspect. Name the column of terms with "
            "--aspect-column, or use a file that marks them."
        )
    if task not in (None, "aspect") and roles.has_aspects:
        raise InputError(
            f"{reading.name} labels aspects, but the task is {task}. Use --task aspect, or another file."
        )
    if roles.has_aspects and len(roles.label) > 1:
        raise InputError(f"An aspect has one label. Give --label-column one column of {reading.name}.")


def _usable_rows(
    texts: list[str],
    columns: Sequence[Sequence[object]],
    places: Sequence[Place],
    table: Table,
    roles: Roles,
    reading: Reading,
) -> Sequence[int]:
    reasons: dict[int, str] = {}
    if not all(map(str.strip, texts)):
        reasons = {row: "no text" for row, text in enumerate(texts) if not text.strip()}
    # Files that were joined end to end repeat their header.
    used = (*roles.text, *roles.label)
    title = table.header[used[0]]
    if title and not table.roles and title in columns[used[0]]:
        for row in range(len(texts)):
            if all(columns[index][row] == table.header[index] for index in used):
                reasons[row] = "repeats the header"
    if roles.label and _TOTAL.fullmatch(texts[-1]):
        labels = columns[roles.label[0]]
        if is_number(cell_text(labels[-1])) and labels.count(labels[-1]) == 1:
            reasons[len(texts) - 1] = "a spreadsheet's total, not an example"
    if roles.time is not None:
        undated = (row for row, cell in enumerate(columns[roles.time]) if not cell_text(cell).strip())
        reasons = dict.fromkeys(undated, "no time") | reasons
    for row, reason in reasons.items():
        reading.skip(places[row], reason)
    return [row for row in range(len(texts)) if row not in reasons] if reasons else range(len(texts))


def _groups(cells: Sequence[object], places: Sequence[Place], reading: Reading) -> list[str]:
    """Return each row's group. A row without one is a group by itself."""
    names = zip(column_text(cells), places, strict=True)
    return [name.strip() or f"({reading.where(place)})" for name, place in names]


def _times(cells: Sequence[object], table: Table, index: int, reading: Reading) -> list[float]:
    from textverdict.data.readers.times import parse_times

    values = [value.strip() for value in column_text(cells)]
    return parse_times(values, f"The column {quoted(table.names[index])} of {reading.name}")


def _no_examples(reading: Reading) -> InputError:
    if not reading.skipped:
        return InputError(f"{reading.name} has no rows of data. It needs rows with a text and a label.")
    reason, _ = Counter(reason for _, reason in reading.skipped).most_common(1)[0]
    place = next(place for place, other in reading.skipped if other == reason)
    return InputError(
        f"{reading.name} has no usable rows ({reading.where(place)}: {reason}). "
        "Check --text-column, --label-column and --format."
        + " To train from the names of the labels alone, give --labels."
        * (reason == NO_LABEL)
    )

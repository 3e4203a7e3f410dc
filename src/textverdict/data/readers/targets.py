"""This module turns label cells into a label, or a set of labels, for each row."""

from collections import Counter
from collections.abc import Sequence

from textverdict.data.dataset import Target, Task
from textverdict.data.readers.cells import flag
from textverdict.data.readers.labels import (
    are_joined_by_blanks,
    are_vectors,
    common_spellings,
    split_cells,
    trimmed,
)
from textverdict.data.readers.names import LABEL, LIKELY_LABEL, name_key
from textverdict.data.readers.reading import Reading, listed, quoted
from textverdict.errors import InputError

# A row without a label has None.
Targets = tuple[Task, Sequence[Target | None]]


def column_targets(cells: Sequence[str], name: str, reading: Reading) -> Targets:
    """Read one column of labels. Each distinct cell is read once, which keeps a million rows quick."""
    written = Counter(cells)
    counts: Counter[str] = Counter()
    for cell, count in written.items():
        counts[trimmed(cell)] += count
    del counts[""]
    task = reading.options.task
    if are_vectors(counts):
        raise InputError(
            f"{reading.name} has lists of 0s and 1s, such as {quoted(max(counts, key=len))}, in the column "
            f'{quoted(name)}, so its labels have no names. Write the names, as in ["billing", "refund"], '
            "or give each label a 0/1 column of its own."
        )
    sets = split_cells(counts, task)
    meaning: dict[str, Target] = {}
    if sets is None:
        if task is None and are_joined_by_blanks(counts):
            reading.warnings.append(
                f"Labels such as {quoted(next(cell for cell in counts if ' ' in cell))} look like several "
                "joined by blanks, but were read as one. --task multilabel splits them."
            )
        task = "text"
        meaning.update(common_spellings(counts, reading.warnings))
    else:
        parts: Counter[str] = Counter()
        for cell, labels in sets.items():
            parts.update(dict.fromkeys(labels, counts[cell]))
        spellings = common_spellings(parts, reading.warnings)
        several = next((cell for cell, labels in sets.items() if len(labels) > 1), None)
        if several and task == "text":
            raise _not_single(f"{quoted(several)} in the column {quoted(name)}", reading)
        # Annotation tools wrap a single label in a list too; only a plural name says that there may be more.
        task = task or ("multilabel" if several or name.casefold() in ("labels", "tags") else "text")
        for cell, labels in sets.items():
            if task == "multilabel":
                meaning[cell] = tuple(dict.fromkeys(spellings[label] for label in labels))
            elif labels:
                meaning[cell] = spellings[labels[0]]
    targets = {cell: meaning.get(trimmed(cell)) for cell in written}
    return task, list(map(targets.__getitem__, cells))


def flag_targets(columns: Sequence[Sequence[str]], names: Sequence[str], reading: Reading) -> Targets:
    """Read a 0/1 column for each label. An empty cell is a 0, unless the whole row is empty."""
    # Columns that come from a nested field, such as `cats.good`, carry its name in front of their own.
    parent = names[0].partition(".")[0]
    if name_key(parent) in LABEL | LIKELY_LABEL | {"cats"} and all(n.startswith(f"{parent}.") for n in names):
        names = [name.partition(".")[2] for name in names]
    rows = list(zip(*columns, strict=True))
    sets: dict[tuple[str, ...], tuple[str, ...]] = {}
    odd: dict[tuple[str, ...], str] = {}
    for row in dict.fromkeys(rows):
        if strange := [cell for cell in row if cell.strip() and flag(cell) is None]:
            odd[row] = strange[0]
        elif any(map(str.strip, row)):
            sets[row] = tuple(name for name, cell in zip(names, row, strict=True) if flag(cell))
    if sum(row in odd for row in rows) > len(rows) / 2:
        raise InputError(
            f"{reading.name} has {quoted(next(iter(odd.values())))} in the columns {listed(names)}. "
            "Give --label-column one column, or several that hold only 0 and 1."
        )
    is_one_hot = all(len(labels) == 1 for labels in sets.values())
    task = reading.options.task or ("text" if is_one_hot else "multilabel")
    if task == "multilabel":
        return task, [sets.get(row) for row in rows]
    if any(len(labels) > 1 for labels in sets.values()):
        raise _not_single(f"several 1s in the columns {listed(names)}", reading)
    return task, [labels[0] if (labels := sets.get(row)) else None for row in rows]


def _not_single(what: str, reading: Reading) -> InputError:
    return InputError(
        f"{reading.name} has {what}, but the task is text, with one label a row. "
        "Train with --task multilabel, or give another --label-column."
    )

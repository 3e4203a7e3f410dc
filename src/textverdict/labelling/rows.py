"""This module reads the rows to label, and puts their distinct texts in a seeded random order."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, cast

from textverdict.data.dataset import Source, Task
from textverdict.data.readers import ReadOptions, open_inputs
from textverdict.data.readers.cells import column_text
from textverdict.data.readers.names import LABEL, LIKELY_LABEL, name_key
from textverdict.data.readers.reading import Reading, quoted
from textverdict.data.readers.targets import column_targets
from textverdict.data.writers.cells import distinct_names
from textverdict.errors import InputError
from textverdict.labelling.record import key_of

ONE_IN = 5  # One text in so many is drawn at random.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rows:
    """These are a table's rows as they were read, with the text of each."""

    source: Source
    columns: tuple[str, ...]
    cells: list[tuple[object, ...]]
    texts: list[str]

    @classmethod
    def read(cls, data: Any, reading: ReadOptions) -> "Rows":
        inputs = open_inputs(data, reading)
        cells: list[tuple[object, ...]] = []
        texts: list[str] = []
        for chunk in inputs.chunks():
            cells += map(tuple, chunk.rows)
            texts += (item.text for item in chunk.items)
        if not any(texts):
            raise InputError(f"{inputs.source.name} has no texts to label. Check --text-column and --format.")
        return cls(inputs.source, tuple(distinct_names([c.strip() for c in inputs.columns])), cells, texts)

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key_of, self.texts))

    @cached_property
    def text_columns(self) -> tuple[str, ...]:
        """A format such as a text a line names no columns, so there the one with the texts is looked for."""
        named = tuple(self.named(column) or column for column in self.source.columns.text)
        stripped = list(map(str.strip, self.texts))
        holding = (name for name in self.columns if list(map(str.strip, self.column(name))) == stripped)
        return named or tuple(islice(holding, 1))

    def column(self, name: str) -> list[str]:
        index = self.columns.index(name)
        return column_text([row[index] for row in self.cells])

    def named(self, column: str) -> str | None:
        """Return the column that has this name, however it is spelt, or this number from 1."""
        alike = (name for name in self.columns if name_key(name) and name_key(name) == name_key(column))
        numbered = dict(zip(map(str, range(1, len(self.columns) + 1)), self.columns, strict=True))
        return column if column in self.columns else next(alike, numbered.get(column))

    def choose_label_column(self, asked: str | None) -> str:
        """Carry on in a label column that has blank cells, or else name a new one."""
        texts = self.text_columns
        if asked:
            if (name := self.named(asked) or asked) in texts:
                raise InputError(f"{quoted(name)} holds the texts. Give --label-column another column.")
            return name
        for names in (LABEL, LIKELY_LABEL):
            for name in self.columns:
                if name_key(name) in names and name not in texts and self._has_blanks(name):
                    return name
        if taken := self.named("label"):
            log.info(
                f"{quoted(taken)} has no blank cells, and is left as it is. The answers get a new column."
            )
        return distinct_names([*self.columns, "new_label" if taken else "label"])[-1]

    def _has_blanks(self, column: str) -> bool:
        return any(
            text and not cell.strip() for text, cell in zip(self.texts, self.column(column), strict=True)
        )


def labels_in(
    cells: Sequence[str], column: str, name: str, task: Task | None
) -> tuple[Task, list[tuple[str, ...] | None]]:
    """Read a label column as training would. A blank cell gives None."""
    if not any(map(str.strip, cells)):
        return task or "text", [None] * len(cells)
    reading = Reading(name, ReadOptions(task=task))
    task, targets = column_targets(cells, column, reading)
    for warning in reading.warnings:
        log.warning(warning)
    return task, [(t,) if isinstance(t, str) else cast(tuple[str, ...] | None, t) for t in targets]


class Texts:
    """These are the distinct texts, ordered by a seeded hash. The first `reserved` are the random ones.

    They are set aside before any model chooses. Drawn later, from what the model had left, they would be too
    easy. A text's hash is its own, so it keeps its side when the file grows or is sorted.
    """

    def __init__(self, rows: Rows, seed: int) -> None:
        distinct = dict(zip(reversed(rows.keys), reversed(rows.texts), strict=True))
        distinct.pop("", None)
        hashed = sorted(
            (hashlib.blake2b(f"{seed} {key}".encode(), digest_size=8).hexdigest(), key) for key in distinct
        )
        self.ids = [digest for digest, _ in hashed]
        self.keys = [key for _, key in hashed]
        self.texts = [distinct[key] for key in self.keys]
        self.index_of = {key: index for index, key in enumerate(self.keys)}
        limit = f"{2**64 // ONE_IN:016x}"
        self.reserved = sum(digest < limit for digest in self.ids)

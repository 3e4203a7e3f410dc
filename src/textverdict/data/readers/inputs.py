"""This module reads unlabelled input for prediction, a chunk at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

from textverdict.data.dataset import Aspect, Item, Source
from textverdict.data.readers.aspects import OFFSETS_CORRECTED, row_mentions
from textverdict.data.readers.cells import cell_text
from textverdict.data.readers.columns import choose_columns
from textverdict.data.readers.datasets import joined_texts
from textverdict.data.readers.options import DEFAULT_OPTIONS, ReadOptions
from textverdict.data.readers.reading import Place
from textverdict.data.readers.sources import Opened, open_source
from textverdict.data.readers.spans import locate, matches
from textverdict.data.readers.surveys import without_survey_rows
from textverdict.data.readers.table import BATCH_ROWS, Batch, Roles, Row
from textverdict.language.words import occurrences

_FIRST_CHUNK_ROWS = 64
_CHUNK_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Chunk:
    """A chunk holds some of the input's rows, untouched, and an item for each row."""

    rows: Sequence[Sequence[object]]
    items: Sequence[Item]
    places: Sequence[Place]
    groups: Sequence[str]  # blank without a group column

    def part(self, start: int, end: int) -> "Chunk":
        return Chunk(
            self.rows[start:end], self.items[start:end], self.places[start:end], self.groups[start:end]
        )


class Inputs:
    """An opened input yields its chunks once, and then closes."""

    def __init__(self, opened: Opened, stack: ExitStack) -> None:
        table, self._reading = without_survey_rows(opened.table, opened.reading), opened.reading
        self._stack = stack
        batches = (batch for batch in table.batches if batch.rows)
        first = next(batches, Batch([], []))
        self._batches = chain([first], batches)
        self._own = slice(len(table.header) - table.added) if table.added else None
        names = _distinct(table.header if any(table.header) else table.names)
        self.columns: tuple[str, ...] = names[self._own] if self._own else names
        samples = [[row[index] for row in first.rows[:_SAMPLE_ROWS]] for index in range(len(table.header))]
        self._roles = choose_columns(table, samples, self._reading) if first.rows else Roles(text=())

    @property
    def source(self) -> Source:
        """Describe how the input was read so far. The warnings are complete after the last chunk."""
        return self._reading.source()

    def close(self) -> None:
        self._stack.close()

    def chunks(self) -> Iterator[Chunk]:
        most_rows = _FIRST_CHUNK_ROWS
        with self._stack:
            for batch in self._batches:
                if not batch.rows:
                    continue
                items = self._items(batch)
                rows = [row[self._own] for row in batch.rows] if self._own else list(batch.rows)
                group = self._roles.group
                groups = (
                    [""] * len(rows)
                    if group is None
                    else [cell_text(row[group]).strip() for row in batch.rows]
                )
                whole = Chunk(rows, items, batch.places, groups)
                start = characters = 0
                for end, item in enumerate(items, 1):
                    characters += len(item.text)
                    if end == len(items) or end - start == most_rows or characters >= _CHUNK_CHARACTERS:
                        yield whole.part(start, end)
                        start, characters, most_rows = end, 0, BATCH_ROWS

    def _items(self, batch: Batch) -> list[Item]:
        columns = [[row[index] for row in batch.rows] for index in self._roles.text]
        texts = joined_texts(columns, batch.places, self._reading)
        if self._reading.options.task != "aspect" or not self._roles.has_aspects:
            return [Item(text if text.strip() else "") for text in texts]
        return [
            Item(text, self._aspects(text, row, place)) if text.strip() else Item("")
            for text, row, place in zip(texts, batch.rows, batch.places, strict=True)
        ]

    def _aspects(self, text: str, row: Row, place: Place) -> tuple[Aspect, ...] | None:
        mentions = row_mentions(row.__getitem__, self._roles)
        if mentions is None:
            return None
        aspects: list[Aspect] = []
        for mention in mentions:
            if mention and mention.is_implicit(text):
                continue
            term = mention.term.strip() if mention else ""
            spans = list(occurrences(text, term, any_case=True)) or matches(text, term)
            if mention and mention.has_offsets:
                span, corrected = locate(text, mention)
                spans = [span] if span else []
                if corrected:
                    self._reading.warn_at(place, OFFSETS_CORRECTED)
            if not spans:
                self._reading.warn_at(place, "Aspects that are not in their text get no prediction")
            aspects += (Aspect(*span) for span in spans)
        return tuple(aspects)


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Make names fit to be the keys of a record, by adding its column's number to a repeated one."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        while name in taken:
            name = f"{name or 'column'} {number}"
        taken[name] = None
    return tuple(taken)


def open_inputs(source: object, options: ReadOptions = DEFAULT_OPTIONS) -> Inputs:
    """Open anything that `read_dataset` reads, or a text a line, without needing labels."""
    stack = ExitStack()
    try:
        return Inputs(open_source(source, options, stack, labelled=False), stack)
    except BaseException:
        stack.close()
        raise

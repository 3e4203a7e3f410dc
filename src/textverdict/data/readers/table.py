"""This module defines the table that every format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from textverdict.data.readers.reading import Place

Row = Sequence[object]
BATCH_ROWS = 4096


@dataclass(frozen=True)
class Batch:
    """A batch holds rows of the table's width, and the place of each in the source."""

    rows: Sequence[Row]
    places: Sequence[Place]


@dataclass(frozen=True)
class Roles:
    """The roles give the position of each column that is used."""

    text: tuple[int, ...]
    label: tuple[int, ...] = ()
    # A term a row, perhaps with its offsets; or all of a text's aspects as a list in one cell.
    term: int | None = None
    offsets: tuple[int, int] | None = None
    spans: int | None = None
    # Spans that are marked but have no label, beside `spans`.
    unrated: int | None = None
    group: int | None = None
    time: int | None = None
    # The words that judge those spans, as a list in one cell.
    opinions: int | None = None

    @property
    def has_aspects(self) -> bool:
        return (self.term, self.offsets, self.spans) != (None, None, None)


@dataclass(frozen=True)
class Table:
    # As the source spells them; a column without a name has an empty one.
    header: tuple[str, ...]
    batches: Iterator[Batch]
    # Set by formats that leave nothing to infer.
    roles: Roles | None = None
    # How many columns at the right are the reader's own, and not the source's.
    added: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name.strip() or f"column {number}" for number, name in enumerate(self.header, 1))


def in_batches(placed_rows: Iterable[tuple[Place, Row]]) -> Iterator[Batch]:
    rows: list[Row] = []
    places: list[Place] = []
    for place, row in placed_rows:
        rows.append(row)
        places.append(place)
        if len(rows) == BATCH_ROWS:
            yield Batch(rows, places)
            rows, places = [], []
    if rows:
        yield Batch(rows, places)

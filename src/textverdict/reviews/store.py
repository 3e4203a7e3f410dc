"""The reviews wait in SQLite on disk, so that memory stays flat however many there are."""

import pickle
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any

from textverdict.data.readers import Chunk
from textverdict.data.readers.cells import cell_text

# This order scatters the reviews for a sample, where a stride could keep in step with the file.
SCATTERED = "review * 2654435761 % 4294967296"
_LONGEST_GROUP_NAME = 200
_ROWS_A_CHUNK = 64


class ReviewStore:
    """The database is in a temporary folder, which lasts as long as this object does."""

    def __init__(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="textverdict-"))
        # A result may be read, or collected, on another thread than the one that made it.
        self.database = sqlite3.connect(folder / "reviews.sqlite", check_same_thread=False)
        weakref.finalize(self, _discard, self.database, folder)
        self.database.executescript("""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp_store = FILE;
            CREATE TABLE reviews (review INTEGER PRIMARY KEY, row, grp TEXT, day TEXT, rating REAL);
            CREATE TABLE inputs (review INTEGER PRIMARY KEY, item BLOB, cells BLOB);
        """)
        self.reviews = self.blank_rows = 0

    def rows(self, query: str, *values: object) -> sqlite3.Cursor:
        return self.database.execute(query, values)

    def value(self, query: str, *values: object) -> Any:
        return self.rows(query, *values).fetchone()[0]

    def add(self, chunk: Chunk) -> None:
        """Store the rows that have a text, numbered from 1, and count the others."""
        for cells, item, place, group in zip(
            chunk.rows, chunk.items, chunk.places, chunk.groups, strict=True
        ):
            if not item.text:
                self.blank_rows += 1
                continue
            self.reviews += 1
            row = storable(place) if isinstance(place, str) else place
            name = storable(group[:_LONGEST_GROUP_NAME]) or "(blank)"
            self.rows("INSERT INTO reviews VALUES (?, ?, ?, NULL, NULL)", self.reviews, row, name)
            stored = pickle.dumps(item), pickle.dumps([_plain(cell) for cell in cells])
            self.rows("INSERT INTO inputs VALUES (?, ?, ?)", self.reviews, *stored)

    def chunks(self) -> Iterator[Chunk]:
        """Yield the reviews for a model to read. Their places are their numbers in the store."""
        cursor = self.rows("SELECT review, item FROM inputs")
        while some := cursor.fetchmany(_ROWS_A_CHUNK):
            numbers, items = zip(*some, strict=True)
            yield Chunk([()] * len(some), list(map(pickle.loads, items)), numbers, [""] * len(some))

    def sample(self, size: int) -> tuple[list[str], list[list[object]]]:
        """Return the texts and the cells of up to `size` reviews from all through the file."""
        rows = self.rows(
            "SELECT item, cells FROM inputs WHERE review IN "
            f"(SELECT review FROM reviews ORDER BY {SCATTERED} LIMIT ?)",
            size,
        ).fetchall()
        return [pickle.loads(item).text for item, _ in rows], [pickle.loads(cells) for _, cells in rows]

    def column(self, index: int) -> Iterator[tuple[int, int | str, str]]:
        """Yield each review's number, its row in the file, and one of its cells as text."""
        for review, row, cells in self.rows(
            "SELECT review, row, cells FROM inputs JOIN reviews USING (review)"
        ):
            yield review, row, cell_text(pickle.loads(cells)[index]).strip()


def storable(text: str) -> str:
    """SQLite takes no lone surrogates. Each becomes one question mark, which keeps the offsets."""
    return text.encode("utf-8", "replace").decode()


def cells_of(stored: bytes) -> Sequence[object]:
    cells: list[object] = pickle.loads(stored)
    return cells


def _plain(cell: object) -> object:
    """A frame may hold any object, and only plain values are sure to survive pickling."""
    if isinstance(cell, str | int | float | date | time):
        return cell if cell == cell else None
    return cell_text(cell) or None


def _discard(database: sqlite3.Connection, folder: Path) -> None:
    database.close()
    shutil.rmtree(folder, ignore_errors=True)

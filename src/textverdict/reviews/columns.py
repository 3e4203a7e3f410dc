"""The date column and the rating column are each named by the user, or inferred where one plainly is."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from textverdict.data.readers.cells import cell_text
from textverdict.data.readers.names import name_key
from textverdict.data.readers.reading import listed, quoted
from textverdict.errors import InputError

# This share of a column's filled cells must be readable to infer it, and to use it if it is named.
_TO_INFER, _TO_USE = 0.8, 0.5
_ROWS_NAMED = 5
_MISSING = {"", "-", "–", "?", "na", "n/a", "nan", "nat", "null", "none", "unknown"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Role:
    """A role says how to recognise one kind of column."""

    noun: str
    flag: str
    spellings: str
    # This gives None for a cell that cannot be read.
    read: Callable[[str], object]
    # This gives 2 for a name that can only mean this role, 1 for a name that may, and otherwise 0.
    promise: Callable[[str], int]
    # This says whether a cell shows its role by itself, as "4 stars" does and "4" does not.
    is_plain: Callable[[str], bool]


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    is_named: bool


@dataclass(frozen=True)
class Columns:
    """These are the columns of a file of reviews, with a sample of its rows."""

    file: str
    names: Sequence[str]
    sample: Sequence[Sequence[object]]
    # The text and the group are never inferred to be anything else.
    taken: Sequence[str]
    warn: Callable[[str], None]

    def choose(self, role: Role, asked: str | int | None) -> Column | None:
        """Return the column for a role, if there is one, and say which it is."""
        column = self._infer(role) if asked is None else self._named(role, str(asked))
        if column and not column.is_named:
            log.info(f"The {role.noun}s are in {quoted(column.name)}. {role.flag} names another, or none.")
        return column

    def reject(self, column: Column, problem: str) -> None:
        """A column that cannot be used stops the run if the user named it, and is otherwise left out."""
        message = f"Column {quoted(column.name)} of {self.file} {problem}"
        if column.is_named:
            raise InputError(message)
        self.warn(f"{message} It was not used.")

    def report_unread(self, role: Role, column: Column, cells: Iterable[tuple[int | str, str]]) -> None:
        """Warn of the cells that could not be read, each given as its row and its text."""
        unread = ((row, cell) for row, cell in cells if is_filled(cell))
        if first := list(islice(unread, _ROWS_NAMED)):
            count = len(first) + sum(1 for _ in unread)
            rows = ", ".join(str(row) for row, _ in first) + (", …" if count > len(first) else "")
            self.warn(
                f"Column {quoted(column.name)} has no readable {role.noun} in {count:,} of its rows "
                f"({rows}), such as {quoted(first[0][1])}. "
                f"Those reviews count wherever no {role.noun} is needed."
            )

    def _named(self, role: Role, asked: str) -> Column | None:
        matches = (
            index
            for spell in (str.strip, name_key)
            for index, name in enumerate(self.names)
            if spell(asked) and spell(name) == spell(asked)
        )
        numbers = {str(index + 1): index for index in range(len(self.names))}
        if (index := next(matches, numbers.get(asked.strip()))) is None:
            if asked.lower() == "none":
                return None
            raise InputError(
                f"{self.file} has no column {quoted(asked)}; it has {listed(self.names, 30)}. "
                f"Give {role.flag} one of these, or its number."
            )
        column, cells = Column(index, self.names[index], True), self._filled(index)
        if cells and _share(role.read, cells) < _TO_USE:
            self._reject_unreadable(role, column)
        return column

    def _infer(self, role: Role) -> Column | None:
        candidates: dict[int, list[int]] = {}
        unreadable = []
        for index, name in enumerate(self.names):
            if name.strip() in self.taken or not (cells := self._filled(index)):
                continue
            promise = role.promise(name)
            if promise or sum(map(role.is_plain, cells)) >= _TO_INFER * len(cells):
                if _share(role.read, cells) >= _TO_INFER:
                    candidates.setdefault(promise, []).append(index)
                elif promise == 2:
                    unreadable.append(index)
        if not candidates:
            for index in unreadable[:1]:
                self._reject_unreadable(role, Column(index, self.names[index], False))
            return None
        best = candidates[max(candidates)]
        if len(best) > 1:
            self.warn(
                f"The {role.noun}s could be in any of {listed(self.names[index] for index in best)}, "
                f"so none was used. Name one with {role.flag}."
            )
            return None
        return Column(best[0], self.names[best[0]], False)

    def _reject_unreadable(self, role: Role, column: Column) -> None:
        bad = next(cell for cell in self._filled(column.index) if role.read(cell) is None)
        self.reject(
            column,
            f"has {quoted(bad)}, which is not a {role.noun}. "
            f"Write {role.noun}s as {role.spellings}, or give another {role.flag}.",
        )

    def _filled(self, index: int) -> list[str]:
        return list(filter(is_filled, (cell_text(row[index]).strip() for row in self.sample)))


def is_filled(cell: str) -> bool:
    return cell.lower() not in _MISSING


def _share(read: Callable[[str], object], cells: Sequence[str]) -> float:
    return sum(read(cell) is not None for cell in cells) / len(cells)

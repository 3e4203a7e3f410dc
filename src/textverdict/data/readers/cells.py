"""This module turns cells into text, and tells what kind of values a column holds."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import countOf
from typing import cast

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = (
    r"\d{4}[-/.年]\d\d?([-/.月]\d\d?日?)?(?<!\d{4}\.\d)|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    r"|(19|20)\d\d[01]\d[0-3]\d"
    rf"|([a-z]{{3,9}},? )?(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?)(,?[- ]\d{{2,4}})?"
    rf"|{_MONTH}[- ]\d{{4}}"
)
_CLOCK = r"\d\d?:\d\d[\d:.,]*( ?[ap]m)?( ?[a-z]{1,4})?( ?[-+][\d:]+)?( \d{4})?"
_DATE = re.compile(rf"({_DAY})(,?[ T]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_CODE = re.compile(r"(https?://|www\.)\S+|\S+@\S+\.\w+|(?=[^\d]*\d)[-\w#/.:{}]+", re.ASCII)
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_FLAGS = {
    "0": False,
    "0.0": False,
    "0,0": False,
    "false": False,
    "no": False,
    "1": True,
    "1.0": True,
    "1,0": True,
    "true": True,
    "yes": True,
}
# Enough of a cell to tell its kind.
_PREFIX = 100


def is_missing(cell: object) -> bool:
    """Say whether a cell is None, NaN, NaT or pandas' NA, without importing pandas."""
    if cell is None or type(cell).__name__ == "NAType":
        return True
    # NaN and NaT differ from themselves. An array would compare element by element.
    return not hasattr(cell, "__len__") and bool(cell != cell)


def cell_text(cell: object) -> str:
    """Return a cell as its user sees it: nothing for a missing value, and `1` for a numeric 1.0."""
    if isinstance(cell, str):
        return str(cell)
    if is_missing(cell):
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else str(cell)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    if isinstance(cell, set | frozenset):
        return cell_text(sorted(cell, key=str))
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str, skipkeys=True)
    return str(cell)


def column_text(cells: Sequence[object]) -> list[str]:
    if isinstance(cells, list) and countOf(map(type, cells), str) == len(cells):
        return cast(list[str], cells)
    return list(map(cell_text, cells))


def is_blank(row: Iterable[object]) -> bool:
    return not any(cell_text(cell).strip() for cell in row)


def flag(value: str) -> bool | None:
    """Return the truth value of a cell in a 0/1 column, or None if it holds something else."""
    return _FLAGS.get(value.strip().lower())


def is_number(value: str) -> bool:
    return len(value) < _PREFIX and bool(NUMBER.fullmatch(value))


def is_date(value: str) -> bool:
    return len(value) < _PREFIX and bool(_DATE.fullmatch(value))


def count_words(value: str) -> float:
    return max(len(value.split()), len(_UNSPACED.findall(value)) / 2)


class Profile:
    """A profile summarises a sample of one column's cells."""

    def __init__(self, cells: Iterable[object]) -> None:
        self.values = [cell_text(cell).strip() for cell in cells]
        self.counts = Counter(value.casefold() for value in self.values if value)
        self.filled = self.counts.total()
        self.fill = self.filled / max(1, len(self.values))
        self.variety = len(self.counts) / max(1, self.filled)
        present = [value for value in self.values if value]
        self._some = present[:: len(present) // 200 + 1]

    def _mean(self, values: Iterable[float]) -> float:
        return sum(values) / max(1, len(self._some))

    @cached_property
    def length(self) -> float:
        return self._mean(map(len, self._some))

    @cached_property
    def words(self) -> float:
        return self._mean(count_words(value[: 10 * _PREFIX]) for value in self._some)

    @cached_property
    def is_numeric(self) -> bool:
        return self._mean(map(is_number, self._some)) >= 0.9

    @cached_property
    def is_dates(self) -> bool:
        return self._mean(map(is_date, self._some)) >= 0.8

    @cached_property
    def is_codes(self) -> bool:
        """Say whether the values are ids, row numbers, links or addresses, which seldom recur."""
        codes = self._mean(bool(_CODE.fullmatch(value[:_PREFIX])) for value in self._some)
        return self.filled > 3 and self.variety > 0.9 and codes >= 0.6

    @cached_property
    def is_flags(self) -> bool:
        """Say whether the values are 0 and 1, allowing for a rare typing error."""
        odd = {value: count for value, count in self.counts.items() if flag(value) is None}
        is_scale = any(value.isdecimal() and count > 1 for value, count in odd.items())
        return (
            bool(self.counts)
            and not is_scale
            and sum(odd.values()) <= min(self.filled / 8, 1 + self.filled / 200)
        )

    @cached_property
    def is_lists(self) -> bool:
        return self._mean(value[0] + value[-1] in ("[]", "{}") for value in self._some) >= 0.9

    @property
    def is_categories(self) -> bool:
        """Say whether values recur as labels do. In a few rows, any recurrence counts."""
        return bool(self.filled) and self.variety <= (0.5 if self.filled > 50 else 0.8)

    @property
    def is_prose(self) -> bool:
        return self.words >= 3 and self.variety > 0.5 and not (self.is_dates or self.is_lists)

"""A column of dates or numbers as seconds, by the one spelling that fits all of it."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import pairwise

from textverdict.data.readers.cells import is_number
from textverdict.data.readers.reading import quoted
from textverdict.errors import InputError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?$")


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _number(value: str) -> float:
    if not is_number(value) or not math.isfinite(number := float(value.replace(",", "."))):
        raise ValueError(value)
    return number


def _in_order(order: str, value: str) -> float:
    """A date whose year, month and day come in `order`. `strptime` reads month names by the locale."""
    value = value.lower()
    hour = minute = second = 0
    if clock := _CLOCK.search(value):
        hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
        hour = hour % 12 + 12 * (clock[4] == "pm") if clock[4] else hour
        value = value[: clock.start()]
    words = [word for word in re.findall(r"\d+|[a-z]{3,}", value) if word.isdigit() or word[:3] in _MONTHS]
    fields = dict(zip(order, words, strict=True))
    month = int(fields["m"]) if fields["m"].isdigit() else _MONTHS.index(fields["m"][:3]) + 1
    year = int(fields["y"])
    if len(fields["y"]) < 4:
        if order[0] == "y":
            raise ValueError(value)
        year += 2000 if year < 69 else 1900
    return _seconds(datetime(year, month, int(fields.get("d", 1)), hour, minute, second))


_SPELLINGS: tuple[tuple[Callable[[str], float], ...], ...] = (
    (_number,),
    (lambda value: _seconds(datetime.fromisoformat(value)),),
    (partial(_in_order, "ymd"),),
    (partial(_in_order, "dmy"), partial(_in_order, "mdy")),
    (partial(_in_order, "ym"), partial(_in_order, "my")),
    (lambda value: _seconds(parsedate_to_datetime(value)),),
)


def parse_times(values: Sequence[str], where: str) -> list[float]:
    distinct = list(dict.fromkeys(values))
    furthest = 0
    for rivals in _SPELLINGS:
        readings = []
        for parse in rivals:
            seconds: dict[str, float] = {}
            try:
                for value in distinct:
                    seconds[value] = parse(value)
                readings.append(seconds)
            except (ValueError, OverflowError):
                furthest = max(furthest, len(seconds))
        if readings:
            _refuse_if_orders_differ(readings[0], readings[-1], where)
            return [readings[0][value] for value in values]
    raise InputError(
        f"{where} has {quoted(distinct[furthest])}, which is not a date or number like the others. "
        "Write dates as 2024-03-31, or give another --time-column."
    )


def _refuse_if_orders_differ(one: dict[str, float], other: dict[str, float], where: str) -> None:
    for earlier, later in pairwise(sorted(one, key=one.__getitem__)):
        if other[earlier] > other[later]:
            raise InputError(
                f"{where} has dates such as {quoted(later)} that could have the day or the month first. "
                "Write the --time-column as 2024-03-31."
            )

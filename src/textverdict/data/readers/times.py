"""This module reads a column of dates or numbers as seconds, in the one way that fits all of its cells."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from itertools import pairwise

from dateutil import parser

from textverdict.data.readers.cells import is_number
from textverdict.data.readers.reading import quoted
from textverdict.errors import InputError

# The zones that mail headers may name, in hours from UTC.
_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_NO_YEAR = datetime(4, 1, 1)


def parse_times(values: Sequence[str], where: str) -> list[float]:
    distinct = list(dict.fromkeys(values))
    furthest = 0
    either_order = [partial(_date, day_first=True), partial(_date, day_first=False)]
    # ISO dates are tried by themselves first, because dateutil is a hundred times slower.
    for parsers in ([_number], [_iso_date], either_order):
        attempts = [_parse_until_failure(parse, distinct) for parse in parsers]
        if complete := [seconds for seconds in attempts if len(seconds) == len(distinct)]:
            _refuse_if_orders_differ(complete[0], complete[-1], where)
            return [complete[0][value] for value in values]
        furthest = max(furthest, *map(len, attempts))
    raise InputError(
        f"{where} has {quoted(distinct[furthest])}, which is not a date or number like the others. "
        "Write dates as 2024-03-31, or give another --time-column."
    )


def date_readings(value: str) -> tuple[date | None, date | None]:
    """Return the day that `value` names if the day comes first, and if the month does. None is a misfit."""
    with suppress(ValueError):
        return (datetime.fromisoformat(value).date(),) * 2

    def day(day_first: bool) -> date | None:
        with suppress(ValueError, ArithmeticError):
            return _moment(value, day_first).date()
        return None

    return day(True), day(False)


def _parse_until_failure(parse: Callable[[str], float], values: Sequence[str]) -> dict[str, float]:
    seconds = {}
    with suppress(ValueError, ArithmeticError):
        for value in values:
            seconds[value] = parse(value)
    return seconds


def _number(value: str) -> float:
    if not is_number(value) or not math.isfinite(number := float(value.replace(",", "."))):
        raise ValueError(value)
    return number


def _iso_date(value: str) -> float:
    moment = datetime.fromisoformat(value)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _date(value: str, *, day_first: bool) -> float:
    return _moment(value, day_first).timestamp()


def _moment(value: str, day_first: bool) -> datetime:
    leading = re.match(r"\D*(\d\d?)[-/. ]+\d\d?[-/. ]+\d", value)
    moment: datetime = parser.parse(
        re.sub("[年月日]", " ", value),
        default=_NO_YEAR,
        dayfirst=day_first and bool(leading),
        tzinfos=lambda name, offset: offset or 3600 * _ZONES.get(name, 0),
    )
    # dateutil swaps the day and the month where it must, but a column has to keep to one order.
    if moment.year == _NO_YEAR.year or (
        leading and int(leading[1]) != (moment.day if day_first else moment.month)
    ):
        raise ValueError(value)
    return moment


def _refuse_if_orders_differ(one: dict[str, float], other: dict[str, float], where: str) -> None:
    for earlier, later in pairwise(sorted(one, key=one.__getitem__)):
        if other[earlier] > other[later]:
            raise InputError(
                f"{where} has dates such as {quoted(later)} that could have the day or the month first. "
                "Write the --time-column as 2024-03-31."
            )

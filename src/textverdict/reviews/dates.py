"""Each review gets its day, and the days are gathered into weeks, months or quarters."""

import re
from collections import Counter
from datetime import date, timedelta
from functools import lru_cache

from textverdict.data.readers import names
from textverdict.data.readers.cells import is_date
from textverdict.data.readers.reading import quoted
from textverdict.data.readers.times import date_readings
from textverdict.reviews.columns import Column, Columns, Role
from textverdict.reviews.results import Period, Timeline
from textverdict.reviews.store import ReviewStore

_NAMES = {"date", "reviewdate", "datereviewed", "reviewed", "reviewedat", "dateofreview", "reviewtime"}
_WORDS = names.TIME | {"posted", "published", "submitted", "written", "data", "tarih", "at"}
_OTHER_EVENTS = {"reply", "replied", "response", "updated", "modified", "scraped", "order", "version"}
# Shops write "Reviewed in Canada on 3 May 2024".
_PREAMBLE = re.compile(r"^\D+ on (?=\w)")
_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
# A number is a date only where it falls in these years, counted as Excel's days or as Unix time.
_FIRST, _LAST = date(1990, 1, 1), date(2060, 1, 1)
_EPOCHS = ((date(1899, 12, 30), 1), (date(1970, 1, 1), 86_400), (date(1970, 1, 1), 86_400_000))
_LONGEST_CELL = 100
_MOST_DAYS: dict[Period, int] = {"week": 26 * 7, "month": 5 * 366}


@lru_cache(maxsize=4096)
def read_date(cell: str) -> tuple[date | None, date | None] | None:
    """Return a cell's date with the day first and with the month first, or None if it is no date.

    >>> read_date("13/02/2024"), read_date("45335")[0]
    ((datetime.date(2024, 2, 13), None), datetime.date(2024, 2, 13))
    """
    if len(cell) > _LONGEST_CELL:
        return None
    if _NUMBER.fullmatch(cell) and not re.fullmatch(r"(19|20)\d{6}", cell):
        for epoch, a_day in _EPOCHS:
            if (_FIRST - epoch).days <= (days := float(cell) // a_day) < (_LAST - epoch).days:
                return (epoch + timedelta(days),) * 2
        return None
    readings = date_readings(_PREAMBLE.sub("", cell))
    return readings if any(readings) else None


def _promise(name: str) -> int:
    if names.name_key(name) in _NAMES:
        return 2
    words = names.name_words(name)
    return int(not _WORDS.isdisjoint(words) and _OTHER_EVENTS.isdisjoint(words))


def _is_plain(cell: str) -> bool:
    return is_date(cell) and not cell.isdigit()


DATES = Role("date", "--time-column", "2024-03-31", read_date, _promise, _is_plain)


def store_dates(store: ReviewStore, columns: Columns, asked: str | int | None) -> Column | None:
    """Give each review its day. The whole column decides whether the day or the month comes first."""
    if (column := columns.choose(DATES, asked)) is None:
        return None
    fits, doubtful = [0, 0], None
    for _, _, cell in store.column(column.index):
        day_first, month_first = read_date(cell) or (None, None)
        fits = [fits[0] + bool(day_first), fits[1] + bool(month_first)]
        if day_first and month_first and day_first != month_first:
            doubtful = doubtful or cell
    if not any(fits):
        columns.reject(column, "holds no dates. Give another --time-column.")
        return None
    # A slip or two in the other order leaves no doubt, but a column in both orders does.
    either = (
        sum(all(read_date(cell) or [None]) for _, _, cell in store.column(column.index)) if doubtful else 0
    )
    if doubtful and 10 * (min(fits) - either) >= max(fits) - either:
        problem = f"has dates such as {quoted(doubtful)}, which could have the day or the month first."
        columns.reject(column, f"{problem} Write them as 2024-03-31.")
        return None
    order = fits.index(max(fits))

    def day_of(cell: str) -> date | None:
        return (read_date(cell) or (None, None))[order]

    for review, _, cell in store.column(column.index):
        if day := day_of(cell):
            store.rows("UPDATE reviews SET day = ? WHERE review = ?", day.isoformat(), review)
    cells = store.column(column.index)
    columns.report_unread(DATES, column, ((row, cell) for _, row, cell in cells if not day_of(cell)))
    return column


def count_by_period(store: ReviewStore, column: str) -> tuple[Timeline, dict[str, list[int]]]:
    """Return the timeline, and for each theme the number of reviews that fault it in each period."""
    period = _period_for(store)
    reviews: Counter[str] = Counter()
    for day, count in store.rows("SELECT day, count(*) FROM reviews WHERE day NOTNULL GROUP BY day"):
        reviews[_start_of(period, day)] += count
    places = {start: place for place, start in enumerate(sorted(reviews))}
    faulted: dict[str, list[int]] = {}
    query = """SELECT theme, day, sum(faulted) FROM stances JOIN reviews USING (review)
        WHERE day NOTNULL GROUP BY theme, day"""
    for theme, day, count in store.rows(query):
        faulted.setdefault(theme, [0] * len(places))[places[_start_of(period, day)]] += count
    return Timeline(column, period, tuple(places), tuple(reviews[start] for start in places)), faulted


def period_name(period: Period, start: str, *, short: bool = False) -> str:
    """Name the period that starts on a day, in English whatever the locale.

    >>> period_name("month", "2024-04-01"), period_name("quarter", "2024-04-01")
    ('April 2024', 'Q2 2024')
    """
    day = date.fromisoformat(start)
    month = _MONTHS[day.month - 1][: 3 if short else None]
    if period == "week":
        return f"{'' if short else 'the week of '}{day.day} {month} {day.year}"
    return f"{month} {day.year}" if period == "month" else f"Q{(day.month + 2) // 3} {day.year}"


_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def _period_for(store: ReviewStore) -> Period:
    """The span leaves out the oldest and newest fiftieth, so that a stray date decides nothing."""
    dated = store.value("SELECT count(day) FROM reviews")
    query = "SELECT day FROM reviews WHERE day NOTNULL ORDER BY day LIMIT 1 OFFSET ?"
    first, last = (
        date.fromisoformat(store.value(query, at)) for at in (dated // 50, dated - 1 - dated // 50)
    )
    # Dates that give only the month all fall on its first day.
    if not store.value("SELECT count(*) FROM reviews WHERE day NOT LIKE '%-01'"):
        return "month" if (last - first).days <= _MOST_DAYS["month"] else "quarter"
    return next((period for period, most in _MOST_DAYS.items() if (last - first).days <= most), "quarter")


def _start_of(period: Period, written: str) -> str:
    day = date.fromisoformat(written)
    if period == "week":
        return (day - timedelta(day.weekday())).isoformat()
    return day.replace(month=day.month - (day.month - 1) % (1 if period == "month" else 3), day=1).isoformat()

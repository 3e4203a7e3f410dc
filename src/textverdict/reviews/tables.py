"""The same tables go into the CSV files, the workbook and the frames."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textverdict.data.writers import open_writer
from textverdict.data.writers.cells import Row, distinct_names
from textverdict.data.writers.xlsx import MAX_CELL_LENGTH, write_workbook
from textverdict.reviews.results import Opinions, Tally
from textverdict.reviews.store import ReviewStore, cells_of
from textverdict.reviews.tallies import Tallies

if TYPE_CHECKING:
    import polars

WORKBOOK = "opinions.xlsx"
_CSV_FILES = ("mentions", "themes", "themes-by-group", "topics", "topics-by-group")
_COUNTS = ("mentions", "reviews", "positive", "neutral", "negative")
_TALLY = (*_COUNTS, "net", "net_low", "net_high")
# Longer sheets are slow to write and to open.
_SHEET_ROWS = 100_000


@dataclass(frozen=True)
class Table:
    """A table makes its rows each time that they are asked for, so a long one is never in memory."""

    columns: Sequence[str]
    rows: Callable[[], Iterable[Row]]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle takes the rows with it, as the store on disk does not outlast the process."""
        return Table, (self.columns, partial(iter, list(self.rows())))

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows()]

    def frame(self) -> "polars.DataFrame":
        import polars

        # The Parquet writer finds the one type that holds each of the input's own columns.
        with tempfile.TemporaryDirectory(prefix="textverdict-") as folder:
            self.write(path := Path(folder, "table.parquet"))
            return polars.read_parquet(path.read_bytes())

    def write(self, path: Path) -> None:
        with open_writer(path, self.columns, overwrite=False) as writer:
            writer.write(self.rows())


def tables_of(found: Opinions, store: ReviewStore, input_columns: Sequence[str]) -> dict[str, Table]:
    """Return the tables that apply to these reviews, by name."""
    grouped = bool(found.groups)
    tallies = Tallies(store)
    own = ["row", *["group"] * grouped, "topic", "term", "start", "end", "label", "confidence", "sentence"]
    stances = ["praised_in", "faulted_in"]
    themes = [
        [
            *(theme.name, *_cells(theme), theme.praised_in, theme.faulted_in),
            *("; ".join(islice(words, 10)) for words in (theme.topics, theme.praise, theme.complaints)),
        ]
        for theme in found.themes
    ]
    tables = {
        "themes": _fixed(["theme", *_TALLY, *stances, "topics", "praise", "complaints"], themes),
        **_tables_of_time(found),
        **_tables_of_ratings(found),
        "topics": Table(
            ["topic", *_TALLY, "theme"],
            lambda: (
                [topic, *_cells(t), theme] for (topic, theme), t in tallies.by("topic, home", "topic NOTNULL")
            ),
        ),
    }
    if grouped:
        tables["differences"] = _fixed(
            ["group", "theme", "side", "share", "rest", "difference_low", "difference_high"],
            [[d.group, d.theme, d.side, *_rounded(d.share, d.rest, *d.interval)] for d in found.differences],
        )
        tables["themes-by-group"] = Table(
            ["theme", "group", *_TALLY, *stances],
            lambda: (
                [*names, *_cells(t), *more.values()] for names, t, more in tallies.with_stances("theme, grp")
            ),
        )
        tables["topics-by-group"] = Table(
            ["topic", "group", *_TALLY],
            lambda: ([*names, *_cells(t)] for names, t in tallies.by("topic, grp", "topic NOTNULL")),
        )
    columns = distinct_names([*own, "theme", "opinion", *input_columns])
    return tables | {"mentions": Table(columns, partial(_mentions, store, grouped))}


def file_names(tables: dict[str, Table]) -> list[str]:
    return [WORKBOOK, *(f"{name}.csv" for name in _CSV_FILES if name in tables)]


def write_tables(folder: Path, tables: dict[str, Table], summary: Sequence[str]) -> None:
    for name in _CSV_FILES:
        if name in tables:
            tables[name].write(folder / f"{name}.csv")
    sheets = {"summary": _fixed(["summary"], [[sentence] for sentence in summary])} | tables
    write_workbook(
        folder / WORKBOOK, {name: (table.columns, _sheet_rows(name, table)) for name, table in sheets.items()}
    )


def _tables_of_time(found: Opinions) -> dict[str, Table]:
    if not (timeline := found.timeline):
        return {}
    changes = [
        [c.theme, date.fromisoformat(c.since), *_rounded(c.before, c.after, *c.interval)]
        for c in found.changes
    ]
    periods = [
        [theme.name, date.fromisoformat(start), reviews, faulted, *_rounded(faulted / reviews)]
        for theme in found.themes
        for start, reviews, faulted in zip(
            timeline.starts, timeline.reviews, theme.faulted_by_period, strict=True
        )
    ]
    return {
        "changes": _fixed(["theme", "since", "before", "after", "rise_low", "rise_high"], changes),
        "timeline": _fixed(["theme", timeline.period, "reviews", "faulted_in", "share"], periods),
    }


def _tables_of_ratings(found: Opinions) -> dict[str, Table]:
    if not found.ratings:
        return {}
    drivers = [[d.theme, *_rounded(d.stars, *d.interval, d.share, d.cost)] for d in found.drivers]
    readings = [[each.rating, each.positive, each.neither, each.negative] for each in found.ratings.readings]
    return {
        "drivers": _fixed(["theme", "stars", "stars_low", "stars_high", "share", "cost"], drivers),
        "agreement": _fixed(["rating", "read_as_positive", "read_as_neither", "read_as_negative"], readings),
    }


def _mentions(store: ReviewStore, grouped: bool) -> Iterator[Row]:
    for *own, cells in store.rows(
        f"SELECT row, {'grp, ' * grouped} topic, term, start, stop, label, confidence, sentence, "
        "theme, opinion, cells FROM mentions CROSS JOIN inputs USING (review) ORDER BY mentions.rowid"
    ):
        yield [*own, *cells_of(cells)]


def _sheet_rows(name: str, table: Table) -> Iterator[Row]:
    """Yield the rows that a sheet has room for. Whatever is cut says so, and is whole in the CSV file."""
    rows, most = iter(table.rows()), MAX_CELL_LENGTH // 2 - 50
    more = ([f"The sheet ends at {_SHEET_ROWS:,} rows. {name}.csv has them all."] for _ in islice(rows, 1))
    for row in chain(islice(rows, _SHEET_ROWS), more):
        yield [
            f"{cell[:most]}… (whole in {name}.csv)" if isinstance(cell, str) and len(cell) > most else cell
            for cell in row
        ]


def _fixed(columns: Sequence[str], rows: Sequence[Row]) -> Table:
    return Table(columns, lambda: rows)


def _cells(tally: Tally) -> list[float]:
    return [*(getattr(tally, count) for count in _COUNTS), *_rounded(tally.net, *tally.interval)]


def _rounded(*numbers: float) -> list[float]:
    return [round(number, 3) for number in numbers]

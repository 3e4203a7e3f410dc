"""This module tracks a source while it is read: its options, skipped rows, warnings and notices."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from textverdict.data.dataset import Columns, Skipped, Source
from textverdict.data.readers.options import ReadOptions

Place = int | str
_PLACES_SHOWN = 3


@dataclass
class Reading:
    name: str
    options: ReadOptions
    # False for prediction, which needs no labels, keeps every row's place and holds nothing in memory.
    labelled: bool = True
    format: str = "memory"
    encoding: str | None = None
    columns: Columns = field(default_factory=Columns)
    # What a numbered place counts.
    unit: str = "row"
    skipped: list[tuple[Place, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _tallies: dict[str, tuple[int, list[Place]]] = field(default_factory=dict)

    def where(self, place: Place) -> str:
        return place if isinstance(place, str) else f"{self.unit} {place}"

    def skip(self, place: Place, reason: str) -> None:
        self.skipped.append((place, reason))

    def warn_at(self, place: Place, message: str) -> None:
        """Count one more place for a warning that is given once."""
        count, places = self._tallies.get(message, (0, []))
        self._tallies[message] = (count + 1, [*places, place][:_PLACES_SHOWN])

    def source(self) -> Source:
        tallied = []
        for message, (count, places) in self._tallies.items():
            more = f" and {count - len(places):,} more" if count > len(places) else ""
            tallied.append(f"{message} ({', '.join(map(self.where, places))}{more}).")
        in_order = sorted(self.skipped, key=lambda entry: entry[0] if isinstance(entry[0], int) else 0)
        return Source(
            name=self.name,
            format=self.format,
            encoding=self.encoding,
            columns=self.columns,
            skipped=tuple(Skipped(self.where(place), reason) for place, reason in in_order),
            warnings=(*self.warnings, *tallied),
            notices=tuple(self.notices),
        )


def quoted(value: str) -> str:
    """Quote a user's value for a message, shortened and with control characters escaped."""
    return repr(value if len(value) <= 60 else value[:59] + "…")


def listed(values: Iterable[str], most: int = 12) -> str:
    names = list(values)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more

"""These records are what `opinions` reports. Their fields are the keys of `--json` and `results.json`."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from textverdict.errors import InputError
from textverdict.records import to_json
from textverdict.storage.manifest import Origin

if TYPE_CHECKING:
    import polars

    from textverdict.reviews.tables import Table

# One theme holds the verdicts that give no reason, and another holds what fits no theme.
OVERALL, OTHER = "overall", "other"
Period = Literal["week", "month", "quarter"]


@dataclass(frozen=True, kw_only=True)
class Tally:
    """A tally counts mentions. `net` is the share that are positive, less the share that are negative."""

    mentions: int
    reviews: int
    positive: int
    neutral: int
    negative: int
    net: float
    interval: tuple[float, float]

    @property
    def clear_side(self) -> int:
        """This is 1 or -1 where the whole interval is on that side of zero, and otherwise 0."""
        return (self.interval[0] > 0) - (self.interval[1] < 0)


@dataclass(frozen=True)
class Example:
    """An example is a sentence, with the offsets of a mention within it."""

    row: int | str
    sentence: str
    start: int
    end: int
    polarity: int


@dataclass(frozen=True)
class Quote(Example):
    """A quote is an example with the offsets of its opinion words, and what is known of its review."""

    opinion: tuple[int, int] | None = None
    date: str | None = None
    rating: float | None = None
    group: str | None = None


@dataclass(frozen=True, kw_only=True)
class Topic(Tally):
    name: str
    terms: dict[str, int]  # its commonest spellings
    examples: tuple[Example, ...]
    groups: dict[str, Tally]
    theme: str = OTHER


@dataclass(frozen=True)
class Stances:
    """These are the numbers of reviews that praise a theme, and that fault it. A review may do both."""

    praised_in: int
    faulted_in: int


@dataclass(frozen=True, kw_only=True)
class ThemeInGroup(Tally, Stances):
    pass


@dataclass(frozen=True, kw_only=True)
class Theme(Tally, Stances):
    """A theme joins topics, and opinions that name no aspect, by their meaning."""

    name: str
    topics: tuple[str, ...]
    # These map the commonest opinion words to their counts.
    praise: dict[str, int]
    complaints: dict[str, int]
    examples: tuple[Quote, ...]
    groups: dict[str, ThemeInGroup]
    # This counts the reviews that fault it in each period of the timeline.
    faulted_by_period: tuple[int, ...]

    @property
    def is_specific(self) -> bool:
        return self.name not in (OVERALL, OTHER)


@dataclass(frozen=True)
class Group:
    name: str
    reviews: int
    overall: Tally


@dataclass(frozen=True)
class Timeline:
    """A timeline lists the first day of each period that has reviews, and how many it has."""

    column: str
    period: Period
    starts: tuple[str, ...]
    reviews: tuple[int, ...]


@dataclass(frozen=True)
class Change:
    """The share of reviews that fault a theme went from `before` to `after`. `interval` is for the rise."""

    theme: str
    since: str
    before: float
    after: float
    interval: tuple[float, float]
    # This is the start of the theme's next change, if it has one.
    until: str | None = None
    examples: tuple[Quote, ...] = ()


@dataclass(frozen=True)
class Driver:
    """Reviews that fault a theme give `stars` fewer. They are `share` of all, and `cost` is the product."""

    theme: str
    stars: float
    interval: tuple[float, float]
    share: float
    cost: float


@dataclass(frozen=True)
class Difference:
    """A larger `share` of one group's reviews takes this side on a theme than of the `rest`."""

    group: str
    theme: str
    side: Literal["complaints", "praise"]
    share: float
    rest: float
    interval: tuple[float, float]
    examples: tuple[Quote, ...] = ()


@dataclass(frozen=True)
class Readings:
    """These count the reviews with one rating, by which side most of their mentions are on."""

    rating: int
    positive: int
    neither: int
    negative: int


@dataclass(frozen=True)
class Ratings:
    column: str
    scale: int
    reviews: int
    mean: float
    # `agreement` is a share of the `compared` reviews. Always naming the commoner side scores `baseline`.
    compared: int
    baseline: float | None
    readings: tuple[Readings, ...]
    # These are from reviews that the model read the other way than their rating.
    disagreements: tuple[Quote, ...]

    @property
    def unit(self) -> str:
        return "stars" if self.scale == 5 else "points"


@dataclass(frozen=True)
class Written:
    outputs: tuple[str, ...]
    textverdict_version: str


@dataclass(frozen=True, kw_only=True)
class Opinions:
    """`opinions` returns this. It holds the largest topics and groups; its tables list them all."""

    schema_version: int
    name: str
    model: str
    learnt_from: Origin
    polarity: dict[str, int]
    reviews: int
    blank_rows: int
    reviews_without_mentions: int
    overall: Tally
    topic_count: int
    topics: tuple[Topic, ...]
    group_count: int
    groups: tuple[Group, ...]
    warnings: tuple[str, ...]
    run: Written
    # The defaults let a result that version 0.1.0 pickled be opened.
    summary: tuple[str, ...] = ()
    themes: tuple[Theme, ...] = ()
    # This names the encoder that joined the themes. Without one they are joined by spelling.
    theme_encoder: str | None = None
    differences: tuple[Difference, ...] = ()
    timeline: Timeline | None = None
    changes: tuple[Change, ...] = ()
    ratings: Ratings | None = None
    drivers: tuple[Driver, ...] = ()
    agreement: float | None = None
    examples_without_mentions: tuple[Example, ...] = ()

    def to_dict(self, *, mentions: bool = False) -> dict[str, Any]:
        """Return what `--json` prints, and with `mentions` every row of mentions.csv as well."""
        return dict(to_json(self)) | ({"mentions": self._table("mentions").records()} if mentions else {})

    def to_frame(self, table: str = "mentions") -> "polars.DataFrame":
        """Return a table as a Polars frame. The tables are the sheets of opinions.xlsx, such as `themes`."""
        return self._table(table).frame()

    def keep_tables(self, tables: "dict[str, Table]") -> None:
        """The tables read from the disk when asked. They are not fields, so they stay out of the JSON."""
        vars(self)["_tables"] = tables

    def _table(self, name: str) -> "Table":
        tables: dict[str, Table] = vars(self).get("_tables", {})
        if name not in tables:
            raise InputError(
                f"These opinions have no table '{name}'. They have: {', '.join(tables) or 'none'}."
            )
        return tables[name]


def tally(reviews: int, mentions: int, positive: int, negative: int, nn: int, ns: int, ss: int) -> Tally:
    """Make a tally with its interval.

    With n a review's mentions and s their summed polarity, `nn`, `ns` and `ss` sum those products.
    A review's mentions are not independent, so the 95% interval takes reviews as its units. It adds one
    imagined review for and one against, which keeps three happy ones from looking certain.
    """
    centre = (positive - negative) / (mentions + 2)
    margin = 1.96 * math.sqrt(max(ss + 2 - 2 * centre * ns + centre**2 * (nn + 2), 0)) / (mentions + 2)
    net = (positive - negative) / max(mentions, 1)
    return Tally(
        mentions=mentions,
        reviews=reviews,
        positive=positive,
        neutral=mentions - positive - negative,
        negative=negative,
        net=net,
        interval=(max(min(centre - margin, net), -1.0), min(max(centre + margin, net), 1.0)),
    )

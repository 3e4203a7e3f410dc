"""These records are what `opinions` reports. Their fields are the keys of `--json` and `results.json`."""

import math
from dataclasses import dataclass

from textverdict.storage.manifest import Origin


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
    row: int | str
    sentence: str
    start: int  # of the mention, within `sentence`
    end: int
    polarity: int


@dataclass(frozen=True, kw_only=True)
class Topic(Tally):
    name: str
    terms: dict[str, int]  # its commonest spellings
    examples: tuple[Example, ...]
    groups: dict[str, Tally]


@dataclass(frozen=True)
class Group:
    name: str
    reviews: int
    overall: Tally


@dataclass(frozen=True)
class Written:
    outputs: tuple[str, ...]
    textverdict_version: str


@dataclass(frozen=True, kw_only=True)
class Opinions:
    """`opinions` returns this. It holds the largest topics and groups; the CSV files list them all."""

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

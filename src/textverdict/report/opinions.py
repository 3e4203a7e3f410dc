"""This module shows the result of `opinions` as a page, and as tables for the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markupsafe import Markup

from textverdict.report.cells import percent, signed
from textverdict.report.pages import render
from textverdict.reviews.dates import period_name
from textverdict.reviews.results import OTHER, Opinions, Quote, Theme, Timeline, Topic
from textverdict.reviews.summary import Wording, share, telling_words

_LEADERS, _THEMES_IN_THE_TERMINAL, _WORDS_IN_THE_TERMINAL = 5, 12, 45
_PERIODS_DRAWN = 60
# A period with fewer reviews than this is drawn faintly, and does not set the scale.
_FEW_REVIEWS = 10


@dataclass(frozen=True)
class Bar:
    """A bar is one period. Its `height` and its stretch's mean `level` are fractions of the chart."""

    height: float
    level: float | None
    is_faint: bool
    title: str


@dataclass(frozen=True)
class Trend:
    """A trend draws the share of reviews that fault one theme, from 0 up to `top`."""

    bars: list[Bar]
    top: float
    first: str
    last: str


def render_opinions(found: Opinions) -> str:
    anchors = {theme.name: f"theme-{number}" for number, theme in enumerate(found.themes, 1)}

    def link(name: str) -> Markup:
        return Markup('<a href="#{}"><bdi>{}</bdi></a>').format(anchors[name], name)

    themes = by_complaints(found.themes)
    return render(
        "opinions.html",
        found=found,
        themes=themes,
        anchors=anchors,
        link=link,
        wording=Wording(found, Markup, link),
        coverage=coverage(found),
        trends={theme.name: trend(found, found.timeline, theme) for theme in themes}
        if found.timeline and len(found.timeline.starts) > 1
        else {},
        praised=leaders(found, 1),
        faulted=leaders(found, -1),
        share=share,
        period_name=period_name,
        quote_parts=quote_parts,
        telling_words=telling_words,
    )


def by_complaints(themes: Sequence[Theme]) -> list[Theme]:
    """Put the most faulted themes first, and `overall` and `other` last."""
    return sorted(themes, key=lambda theme: (not theme.is_specific, theme.name == OTHER, -theme.faulted_in))


def leaders(found: Opinions, sign: int) -> list[Topic]:
    """Rank the topics that lean to one side by their margin, with the statistically clear ones first."""

    def rank(topic: Topic) -> tuple[bool, int]:
        return topic.clear_side != sign, sign * (topic.negative - topic.positive)

    return sorted((topic for topic in found.topics if sign * topic.net > 0), key=rank)[:_LEADERS]


def trend(found: Opinions, timeline: Timeline, theme: Theme) -> Trend:
    levels: dict[str, float] = {}
    for change in sorted((each for each in found.changes if each.theme == theme.name), key=lambda c: c.since):
        levels = levels or dict.fromkeys(timeline.starts, change.before)
        levels |= {start: change.after for start in timeline.starts if start >= change.since}
    periods = list(zip(timeline.starts, theme.faulted_by_period, timeline.reviews, strict=True))[
        -_PERIODS_DRAWN:
    ]
    steady = [count / size for _, count, size in periods if size >= _FEW_REVIEWS]
    highest = max([*(steady or (count / size for _, count, size in periods)), *levels.values()])
    top = next(top for top in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0) if top >= highest)
    names = [period_name(timeline.period, start, short=True) for start, _, _ in periods]
    bars = [
        Bar(
            min(count / size / top, 1),
            levels[start] / top if levels else None,
            size < _FEW_REVIEWS,
            f"{name}: {count:,} of {size:,} reviews",
        )
        for name, (start, count, size) in zip(names, periods, strict=True)
    ]
    return Trend(bars, top, names[0], names[-1])


def quote_parts(quote: Quote) -> Iterator[tuple[str, bool, bool]]:
    """Cut a quote into parts, and say of each whether it is the aspect, and whether it is the opinion."""
    first, last = quote.opinion or (0, 0)
    for start, end in pairwise(sorted({0, quote.start, quote.end, first, last, len(quote.sentence)})):
        yield quote.sentence[start:end], quote.start <= start < quote.end, first <= start < last


def coverage(found: Opinions) -> str:
    silent = percent(found.reviews_without_mentions / found.reviews)
    blank = f" {found.blank_rows:,} more rows had no text." if found.blank_rows else ""
    other = next((theme.mentions for theme in found.themes if theme.name == OTHER), 0)
    unplaced = f", and {share(other / found.overall.mentions)} of the mentions fit no theme" if other else ""
    return (
        f"{found.overall.mentions:,} mentions were found in {found.reviews:,} reviews. "
        f"In {silent} of the reviews nothing was found{unplaced}.{blank}"
    )


def trust(found: Opinions) -> str:
    origin = found.learnt_from
    agreement = (
        ""
        if found.agreement is None
        else f" Its reading agrees with a review's own rating {share(found.agreement)} of the time."
    )
    return f"The model ({found.model}) learnt from {origin.examples:,} examples of {origin.name}.{agreement}"


def theme_table(found: Opinions) -> dict[str, list[str]]:
    shown = by_complaints([theme for theme in found.themes if theme.is_specific] or found.themes)
    shown = shown[:_THEMES_IN_THE_TERMINAL]
    lost = {driver.theme: f"{driver.stars:.1f}" for driver in found.drivers if driver.interval[0] > 0}
    table = {
        "theme": [theme.name for theme in shown],
        "complaints such as": [_first_words(telling_words(theme.complaints, theme.name)) for theme in shown],
        "faulted in": [share(theme.faulted_in / found.reviews) for theme in shown],
        "praised in": [share(theme.praised_in / found.reviews) for theme in shown],
        "mentions": [f"{theme.mentions:,}" for theme in shown],
        "net": [signed(theme.net) for theme in shown],
    }
    if found.ratings:
        table[f"{found.ratings.unit} lost"] = [lost.get(theme.name, "") for theme in shown]
    return {name: cells for name, cells in table.items() if any(cells)}


def _first_words(phrases: Sequence[str]) -> str:
    lists = (", ".join(phrases[:count]) for count in (3, 2))
    return next((each for each in lists if len(each) <= _WORDS_IN_THE_TERMINAL), "".join(phrases[:1]))

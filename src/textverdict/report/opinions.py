"""This module shows the result of `opinions` as a page, and as a table for the terminal."""

from collections.abc import Sequence

from textverdict.report.cells import percent, signed
from textverdict.report.pages import render
from textverdict.reviews.results import Opinions, Topic

_LEADERS, _TOPICS_IN_THE_TERMINAL = 5, 15


def render_opinions(found: Opinions) -> str:
    return render(
        "opinions.html",
        found=found,
        summary=summary(found),
        praised=leaders(found, 1),
        faulted=leaders(found, -1),
    )


def leaders(found: Opinions, sign: int) -> list[Topic]:
    """Rank the topics that lean to one side by their margin, with the statistically clear ones first."""

    def rank(topic: Topic) -> tuple[bool, int]:
        return topic.clear_side != sign, sign * (topic.negative - topic.positive)

    return sorted((topic for topic in found.topics if sign * topic.net > 0), key=rank)[:_LEADERS]


def summary(found: Opinions) -> str:
    silent, origin = percent(found.reviews_without_mentions / found.reviews), found.learnt_from
    blank = f" {found.blank_rows:,} more rows had no text." if found.blank_rows else ""
    return (
        f"{found.overall.mentions:,} mentions of {found.topic_count:,} things in {found.reviews:,} reviews. "
        f"In {silent} of the reviews nothing was found.{blank} "
        f"The model ({found.model}) learnt from {origin.examples:,} examples of {origin.name}."
    )


def topic_table(topics: Sequence[Topic]) -> dict[str, list[str]]:
    shown = topics[:_TOPICS_IN_THE_TERMINAL]
    return {
        "topic": [topic.name for topic in shown],
        **{
            name: [f"{getattr(topic, name):,}" for topic in shown]
            for name in ("mentions", "positive", "neutral", "negative")
        },
        "net": [signed(topic.net) for topic in shown],
        "95% interval": [" to ".join(map(signed, topic.interval)) for topic in shown],
    }

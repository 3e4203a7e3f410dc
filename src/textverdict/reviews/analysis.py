"""Stored mentions become themes, tallies, changes and costs. No model that reads reviews is needed here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from textverdict.reviews.dates import count_by_period
from textverdict.reviews.drivers import compare_with_ratings, find_drivers
from textverdict.reviews.mentions import MentionStore
from textverdict.reviews.quotes import Quotes
from textverdict.reviews.results import OTHER, OVERALL
from textverdict.reviews.shares import find_changes, find_differences
from textverdict.reviews.store import ReviewStore
from textverdict.reviews.subjects import SUBJECTS
from textverdict.reviews.tallies import Tallies
from textverdict.reviews.terms import term_key
from textverdict.reviews.themes import PHRASES_CLUSTERED, Embed, discover_themes, follow_themes

_TOPICS_KEPT, _GROUPS_KEPT = 100, 24


@dataclass(frozen=True)
class Questions:
    """These say what can be asked of the reviews, by the columns that they have."""

    grouped: bool
    date_column: str | None
    # This is the column's name, and the top of its scale.
    rating_column: tuple[str, int] | None
    own_themes: Sequence[str]
    examples: bool


def form_themes(
    mentions: MentionStore, own: Mapping[str, Sequence[str]], embed: Embed, terms: Sequence[str] = ()
) -> None:
    """Give every mention its theme. A word that the user asks about is never the thing reviewed."""
    asked = [*terms, *own, *chain(*own.values()), *chain(*(subject.examples for subject in SUBJECTS))]
    aspects = {term_key(word) + ending for word in asked for ending in ("", "s")}
    things = [topic for topic in mentions.things_reviewed() if term_key(topic) not in aspects]
    mentions.set_aside(things, OTHER if own else OVERALL)
    if phrases := mentions.commonest_phrases(PHRASES_CLUSTERED):
        themer = follow_themes(own, phrases, embed) if own else discover_themes(phrases, embed)
        mentions.assign_themes(themer.themes_of)
    else:
        mentions.assign_themes(lambda some: [OTHER] * len(some))


def answer(store: ReviewStore, asked: Questions) -> dict[str, Any]:
    """Return the fields of `Opinions` that are worked out from the mentions."""
    tallies, quotes = Tallies(store), Quotes(store, grouped=asked.grouped, wanted=asked.examples)
    overall = tallies.overall()
    groups = tallies.largest_groups(_GROUPS_KEPT) if asked.grouped else ()
    group_names = [group.name for group in groups]
    expected = [*asked.own_themes, OTHER] if overall.mentions else []
    fields: dict[str, Any] = {}
    faulted: dict[str, list[int]] = {}
    if asked.date_column is not None:
        timeline, faulted = count_by_period(store, asked.date_column)
        fields["timeline"] = timeline
        fields["changes"] = tuple(
            replace(change, examples=quotes.of_stretch(change.theme, change.since, change.until))
            for change in find_changes(timeline, faulted)
        )
        every = [*expected, *(theme for (theme,) in store.rows("SELECT DISTINCT theme FROM themes"))]
        faulted = dict.fromkeys(every, [0] * len(timeline.starts)) | faulted
    if asked.rating_column is not None:
        fields["ratings"], fields["agreement"] = compare_with_ratings(store, *asked.rating_column, quotes)
        fields["drivers"] = tuple(find_drivers(store))
    themes = tallies.themes(expected, group_names, faulted, quotes)
    return fields | {
        "reviews": store.reviews,
        "blank_rows": store.blank_rows,
        "reviews_without_mentions": store.reviews - overall.reviews,
        "overall": overall,
        "topic_count": store.value("SELECT count(*) FROM names"),
        "topics": tallies.largest_topics(_TOPICS_KEPT, group_names, quotes),
        "group_count": store.value("SELECT count(DISTINCT grp) FROM reviews") if asked.grouped else 0,
        "groups": groups,
        "themes": themes,
        "differences": tuple(
            replace(
                each, examples=quotes.of_group(each.theme, 1 if each.side == "praise" else -1, each.group)
            )
            for each in find_differences(themes, groups, store.reviews)
        ),
        "examples_without_mentions": quotes.without_mentions(),
    }

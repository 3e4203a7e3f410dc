"""The stored mentions are counted by topic, by theme and by group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from textverdict.reviews.quotes import Quotes
from textverdict.reviews.results import OTHER, Group, Tally, Theme, ThemeInGroup, Topic, tally
from textverdict.reviews.store import ReviewStore

_TERMS_LISTED, _TOPICS_LISTED, _WORDS_LISTED = 8, 100, 20
_NOTHING = tally(0, 0, 0, 0, 0, 0, 0)


class Tallies:
    def __init__(self, store: ReviewStore) -> None:
        self._store = store

    def overall(self) -> Tally:
        return next((found for _, found in self.by("'all'")), _NOTHING)

    def by(self, columns: str, where: str = "true", *values: object) -> Iterator[tuple[list[str], Tally]]:
        """Yield each combination of the columns' values with its tally, the most mentioned first."""
        return ((names, found) for names, found, _ in self.with_stances(columns, where, *values))

    def with_stances(
        self, columns: str, where: str = "true", *values: object
    ) -> Iterator[tuple[list[str], Tally, dict[str, Any]]]:
        """Yield what `by` does, and the numbers of reviews that praise and that fault."""
        for *names, praised, faulted, reviews, mentions, up, down, nn, ns, ss in self._store.rows(
            f"""SELECT {columns}, sum(up > 0), sum(down > 0),
                count(*), sum(n), sum(up), sum(down), sum(n * n), sum(n * s), sum(s * s)
            FROM (
                SELECT {columns}, count(*) AS n, sum(polarity) AS s,
                    sum(polarity > 0) AS up, sum(polarity < 0) AS down
                FROM mentions WHERE {where} GROUP BY {columns}, review
            ) GROUP BY {columns} ORDER BY sum(n) DESC, {columns}""",
            *values,
        ):
            counted = tally(reviews, mentions, up, down, nn, ns, ss)
            yield names, counted, {"praised_in": praised, "faulted_in": faulted}

    def largest_groups(self, count: int) -> tuple[Group, ...]:
        """Return the groups with the most reviews, sorted by name so that months are in order."""
        query = "SELECT grp, count(*) FROM reviews GROUP BY grp ORDER BY 2 DESC, grp LIMIT ?"
        sizes = dict(sorted(self._store.rows(query, count)))
        found = {name: each for (name,), each in self.by("grp") if name in sizes}
        return tuple(Group(name, size, found.get(name, _NOTHING)) for name, size in sizes.items())

    def largest_topics(self, count: int, groups: Sequence[str], quotes: Quotes) -> tuple[Topic, ...]:
        topics = []
        every = self.by("topic, home", "topic NOTNULL")
        for _, ((name, theme), total) in zip(range(count), every, strict=False):
            by_group = self.by("grp", "topic = ?", name) if groups else ()
            topics.append(
                Topic(
                    **asdict(total),
                    name=name,
                    terms=self._commonest("spelling", "mentions WHERE topic = ?", _TERMS_LISTED, name),
                    examples=quotes.of_topic(name),
                    groups=dict(sorted((group, found) for (group,), found in by_group if group in groups)),
                    theme=theme,
                )
            )
        return tuple(topics)

    def themes(
        self,
        expected: Sequence[str],
        groups: Sequence[str],
        faulted_by_period: Mapping[str, Sequence[int]],
        quotes: Quotes,
    ) -> tuple[Theme, ...]:
        """Return the themes, the most mentioned first and `other` last. Those `expected` may be empty."""
        counted = {name: asdict(found) | stances for (name,), found, stances in self.with_stances("theme")}
        for name in expected:
            counted.setdefault(name, asdict(_NOTHING) | {"praised_in": 0, "faulted_in": 0})
        return tuple(
            self._theme(name, counted[name], groups, faulted_by_period.get(name, ()), quotes)
            for name in sorted(counted, key=lambda name: name == OTHER)
        )

    def _theme(
        self,
        name: str,
        counts: dict[str, Any],
        groups: Sequence[str],
        faulted_by_period: Sequence[int],
        quotes: Quotes,
    ) -> Theme:
        topics = self._commonest("topic", "mentions WHERE home = ? AND topic NOTNULL", _TOPICS_LISTED, name)
        # Words that only one review uses are a quotation, so they go with the examples.
        least = 1 if quotes.wanted else 2
        by_group = {
            group: ThemeInGroup(**asdict(found), **stances)
            for (group,), found, stances in (self.with_stances("grp", "theme = ?", name) if groups else ())
            if group in groups
        }
        return Theme(
            **counts,
            name=name,
            topics=tuple(topics),
            praise=self._opinion_words(name, 1, least),
            complaints=self._opinion_words(name, -1, least),
            examples=quotes.of_theme(name),
            groups=dict(sorted(by_group.items())),
            faulted_by_period=tuple(faulted_by_period),
        )

    def _opinion_words(self, theme: str, side: int, least: int) -> dict[str, int]:
        query = f"""SELECT words, count(*) AS uses FROM mentions JOIN opinions USING (mention)
            WHERE theme = ? AND side = ? GROUP BY words HAVING uses >= ?
            ORDER BY uses DESC, max(confidence) DESC, words LIMIT {_WORDS_LISTED}"""
        return dict(self._store.rows(query, theme, side, least))

    def _commonest(self, column: str, source: str, count: int, *values: object) -> dict[str, int]:
        query = f"SELECT {column}, count(*) FROM {source} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {count}"
        return dict(self._store.rows(query, *values))

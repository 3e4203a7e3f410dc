"""Mentions are kept in SQLite on disk, so that memory stays flat however many reviews there are."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from textverdict.reviews.results import Example, Group, Tally, Topic, tally
from textverdict.reviews.terms import Joiner, term_key

_TERMS_LISTED, _EXAMPLES_A_SIDE = 8, 2
# The best examples are sure of their label, and read as a sentence.
_GOOD_LENGTH = "length(sentence) BETWEEN 30 AND 200"


class Mention(NamedTuple):
    row: int | str
    group: str
    term: str
    start: int
    end: int
    label: str
    polarity: int
    confidence: float
    sentence: str
    sentence_start: int


class MentionStore:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript("""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp_store = FILE;
            CREATE TABLE mentions
                (row, grp, term, start, stop, label, polarity, confidence, sentence, shift, key TEXT);
            CREATE TABLE groups (grp PRIMARY KEY, reviews);
        """)

    def close(self) -> None:
        self._database.close()

    def add(self, groups: Iterable[str], mentions: Iterable[Mention]) -> None:
        """Store a batch of reviews: `groups` names the group of each, and `mentions` holds what they say."""
        self._database.executemany(
            "INSERT INTO groups VALUES (?, 1) ON CONFLICT DO UPDATE SET reviews = reviews + 1", zip(groups)
        )
        self._database.executemany(
            "INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((*m, term_key(m.term)) for m in mentions),
        )

    def join_terms(self, same: Sequence[str]) -> None:
        """Join terms into topics, each named by its commonest spelling. Call this after the last `add`."""
        joiner = Joiner(
            same, lambda key: bool(self._rows("SELECT 1 FROM mentions WHERE key = ?", key).fetchone())
        )
        self._database.create_function("topic_of", 1, joiner.topic_of)
        self._database.create_function("lowered", 1, lambda term: " ".join(term.lower().split()))
        self._database.executescript("""
            CREATE INDEX by_key ON mentions (key);
            CREATE TABLE keys (key TEXT PRIMARY KEY, topic TEXT);
            INSERT INTO keys SELECT key, topic_of(key) FROM (SELECT DISTINCT key FROM mentions);
            CREATE INDEX by_topic ON keys (topic);
            CREATE VIEW joined AS SELECT mentions.rowid AS number, * FROM mentions JOIN keys USING (key);
            CREATE TABLE spellings AS
                SELECT topic, lowered(term) AS term, count(*) AS uses FROM joined GROUP BY 1, 2;
            CREATE INDEX by_uses ON spellings (topic, uses DESC, term);
            CREATE TABLE names (topic TEXT PRIMARY KEY, name);
            INSERT OR IGNORE INTO names SELECT topic, term FROM spellings ORDER BY topic, uses DESC, term;
        """)

    def mentions(self) -> Iterator[tuple[Any, ...]]:
        """Yield each mention's row, group, topic, term, offsets, label, confidence and sentence."""
        return self._rows(
            "SELECT row, grp, name, term, start, stop, label, confidence, sentence "
            "FROM joined JOIN names USING (topic) ORDER BY number"
        )

    def count(self, table: str) -> int:
        return int(self._rows(f"SELECT count(*) FROM {table}").fetchone()[0])

    def overall(self) -> Tally:
        return next((found for _, found in self._tallies("'all'")), tally(0, 0, 0, 0, 0, 0, 0))

    def every_topic(self, *, by_group: bool) -> Iterator[tuple[list[str], Tally]]:
        """Yield each topic's name (and group) with its tally, the most mentioned first."""
        return self._tallies("name, grp" if by_group else "name")

    def largest_groups(self, count: int) -> tuple[Group, ...]:
        """Return the groups with the most reviews, sorted by name so that months are in order."""
        largest = self._rows(
            "SELECT grp, reviews FROM groups ORDER BY reviews DESC, grp LIMIT ?", count
        ).fetchall()
        sizes = dict(sorted(largest))
        found = {name: each for (name,), each in self._tallies("grp") if name in sizes}
        return tuple(
            Group(name, size, found.get(name, tally(0, 0, 0, 0, 0, 0, 0))) for name, size in sizes.items()
        )

    def largest_topics(self, count: int, groups: Sequence[str], *, examples: bool) -> tuple[Topic, ...]:
        topics = []
        for _, ((key, name), total) in zip(range(count), self._tallies("topic, name"), strict=False):
            terms = self._rows(
                "SELECT term, uses FROM spellings WHERE topic = ? ORDER BY uses DESC, term LIMIT ?",
                key,
                _TERMS_LISTED,
            )
            by_group = (
                {group: found for (group,), found in self._tallies("grp", key) if group in groups}
                if groups
                else {}
            )
            topics.append(
                Topic(
                    **asdict(total),
                    name=name,
                    terms=dict(terms.fetchall()),
                    examples=tuple(self._examples(key)) if examples else (),
                    groups=dict(sorted(by_group.items())),
                )
            )
        return tuple(topics)

    def _examples(self, topic: str) -> Iterator[Example]:
        found = False
        for polarity in (1, -1, 0):
            if polarity or not found:
                for row, sentence, start, end, _ in self._rows(
                    "SELECT row, sentence, start - shift, stop - shift, max(confidence) AS best FROM joined "
                    f"WHERE topic = ? AND polarity = ? GROUP BY sentence "
                    f"ORDER BY {_GOOD_LENGTH} DESC, best DESC, row LIMIT ?",
                    topic,
                    polarity,
                    _EXAMPLES_A_SIDE,
                ):
                    found = True
                    yield Example(row, sentence, start, end, polarity)

    def _tallies(self, columns: str, topic: str | None = None) -> Iterator[tuple[list[str], Tally]]:
        rows = self._rows(
            f"""SELECT {columns}, count(*), sum(n), sum(up), sum(down), sum(n * n), sum(n * s), sum(s * s)
            FROM (
                SELECT {columns}, count(*) AS n, sum(polarity) AS s,
                    sum(polarity > 0) AS up, sum(polarity < 0) AS down
                FROM joined JOIN names USING (topic) {"" if topic is None else "WHERE topic = ?"}
                GROUP BY {columns}, row
            ) GROUP BY {columns} ORDER BY sum(n) DESC, {columns}""",
            *([] if topic is None else [topic]),
        )
        return ((list(row[:-7]), tally(*row[-7:])) for row in rows)

    def _rows(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(query, values)

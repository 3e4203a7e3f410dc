"""A mention is an aspect with the opinion words that judge it, or an opinion that names no aspect."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from textverdict.evaluation.confidence import rounded_confidence
from textverdict.language.sentences import sentence_around, sentence_starts
from textverdict.language.words import Span
from textverdict.reviews.results import OTHER, OVERALL
from textverdict.reviews.store import ReviewStore, storable
from textverdict.reviews.terms import Joiner, term_key
from textverdict.reviews.theme_names import Phrase
from textverdict.runtime.prediction import AspectPrediction, OpinionPrediction, Prediction

# This much of a sentence is kept on each side of the mention.
_CHARACTERS_KEPT = 300
_PHRASES_AT_ONCE = 1024
# People write "this app" of what they review, and "the login" of its parts.
_POINTING = re.compile(
    r"(\b(this|these|es[st][aeo]s?|ce|cet|cette|ces|diese[mnrs]?|quest[aeio]|deze|dit) |这[个家款本]?|この)$",
    re.IGNORECASE,
)
_LONGEST_POINTING = 8
# What is reviewed is judged in this share of the reviews, and pointed at in this share of its mentions.
_THING_SHARE, _POINTED_SHARE, _FEWEST_MENTIONS_OF_A_THING = 0.05, 0.2, 5


class Mention(NamedTuple):
    """An opinion that names no aspect has an empty term, at the place where its own words start."""

    term: str
    start: int
    end: int
    label: str
    polarity: int
    confidence: float
    sentence: str
    sentence_start: int
    # This says whether a word such as "this" comes before the term.
    pointed: bool
    # Each opinion has its words and its own polarity, and those that agree with the label come first.
    # `opinion_span` is where the first one in the sentence stands.
    opinions: tuple[tuple[str, int], ...] = ()
    opinion_span: Span | None = None


def mentions_in(
    text: str, prediction: Prediction, signs: Mapping[str, int], *, unnamed: bool
) -> list[Mention]:
    """Return a review's mentions in order. `unnamed` lets in the opinions that name no aspect."""
    opinions = prediction.opinions or ()
    starts = sentence_starts(text) if prediction.aspects or opinions else []

    def mention(
        found: AspectPrediction | OpinionPrediction, judged_by: Sequence[OpinionPrediction]
    ) -> Mention:
        first, last = sentence_around(text, starts, (found.start, found.end))
        first, last = max(first, found.start - _CHARACTERS_KEPT), min(last, found.end + _CHARACTERS_KEPT)
        end = found.end if isinstance(found, AspectPrediction) else found.start
        judged_by = sorted(judged_by, key=lambda opinion: opinion.label != found.label)
        return Mention(
            storable(text[found.start : end]),
            found.start,
            end,
            storable(found.label),
            signs[found.label],
            rounded_confidence(found.confidence),
            storable(text[first:last]),
            first,
            bool(_POINTING.search(text, max(found.start - _LONGEST_POINTING, 0), found.start)),
            tuple((storable(opinion.term), signs[opinion.label]) for opinion in judged_by),
            next(((o.start, o.end) for o in judged_by if first <= o.start and o.end <= last), None),
        )

    mentions = [
        mention(aspect, [opinion for opinion in opinions if opinion.aspect == index])
        for index, aspect in enumerate(prediction.aspects or ())
    ]
    mentions += [mention(opinion, [opinion]) for opinion in opinions if unnamed and opinion.aspect is None]
    return sorted(mentions, key=lambda each: each.start)


class MentionStore:
    """Call `add` for every review, then `join_terms`, then `assign_themes`.

    A mention's `phrase` is its topic, or else its opinion's words. Its `reason` is always those words.
    """

    def __init__(self, store: ReviewStore) -> None:
        self._store = store
        store.database.executescript("""
            CREATE TABLE found (
                mention INTEGER PRIMARY KEY, review INTEGER, term, start, stop, label, polarity, confidence,
                sentence, shift, pointed, opinion, opinion_start, opinion_stop,
                spelling TEXT, key TEXT, reason TEXT
            );
            CREATE TABLE opinions (mention INTEGER, words TEXT, side);
        """)

    def add(self, review: int | str, mentions: Sequence[Mention]) -> None:
        for each in mentions:
            reason = _lowered(each.opinions[0][0]) if each.opinions else None
            number = self._store.rows(
                f"INSERT INTO found VALUES (NULL{', ?' * 16})",
                review,
                *each[:9],
                "; ".join(words for words, _ in each.opinions),
                *(each.opinion_span or (None, None)),
                _lowered(each.term) or reason or "",
                term_key(each.term) if each.term else None,
                reason,
            ).lastrowid
            for words, polarity in each.opinions:
                self._store.rows("INSERT INTO opinions VALUES (?, ?, ?)", number, _lowered(words), polarity)

    def join_terms(self, same: Sequence[str]) -> None:
        """Join terms into topics, each named by its commonest spelling."""
        # The function must not refer to the store, or the database would keep its owner alive.
        database, query = self._store.database, "SELECT 1 FROM found WHERE key = ?"
        joiner = Joiner(same, lambda key: bool(database.execute(query, (key,)).fetchone()))
        database.create_function("family_of", 1, joiner.topic_of)
        database.executescript("""
            CREATE INDEX by_key ON found (key);
            CREATE TABLE keys (key TEXT PRIMARY KEY, family TEXT);
            INSERT INTO keys SELECT key, family_of(key)
                FROM (SELECT DISTINCT key FROM found WHERE key NOTNULL);
            CREATE TABLE names (family TEXT PRIMARY KEY, topic TEXT);
            INSERT OR IGNORE INTO names SELECT family, spelling FROM found JOIN keys USING (key)
                GROUP BY family, spelling ORDER BY family, count(*) DESC, spelling;
            CREATE VIEW named AS SELECT found.*, topic, coalesce(topic, spelling) AS phrase
                FROM found LEFT JOIN keys USING (key) LEFT JOIN names USING (family);
            CREATE TABLE themes (phrase TEXT PRIMARY KEY, theme TEXT);
        """)

    def things_reviewed(self) -> list[str]:
        """Return the topics that name what is reviewed, as "this app" does, and not one of its aspects."""
        query = """SELECT topic FROM named WHERE topic NOTNULL GROUP BY topic
            HAVING count(reason) >= ? AND avg(pointed) >= ?"""
        least = max(_FEWEST_MENTIONS_OF_A_THING, _THING_SHARE * self._store.reviews)
        return [topic for (topic,) in self._store.rows(query, least, _POINTED_SHARE)]

    def set_aside(self, topics: Sequence[str], theme: str) -> None:
        """Give these topics a theme now. Their opinions then form themes in their place."""
        self._store.database.executemany("INSERT INTO themes VALUES (?, ?)", [(t, theme) for t in topics])

    def commonest_phrases(self, count: int) -> list[Phrase]:
        # Among equally rare phrases the short ones come first, as they make better names.
        rows = self._store.rows(
            """SELECT CASE WHEN theme ISNULL THEN phrase ELSE reason END AS words, count(*) AS uses,
                sum(polarity < 0), max(topic NOTNULL AND theme ISNULL) AS is_topic
            FROM named LEFT JOIN themes USING (phrase) WHERE words NOTNULL
            GROUP BY words ORDER BY uses DESC, is_topic DESC, length(words), words LIMIT ?""",
            count,
        )
        return [Phrase(text, uses, complaints, bool(is_topic)) for text, uses, complaints, is_topic in rows]

    def assign_themes(self, themes_of: Callable[[Sequence[str]], Sequence[str]]) -> None:
        """Give every mention its theme, and make the tables that all figures are read from.

        A mention takes its phrase's theme, which is its `home`. Where that says nothing, it takes its
        reason's: "the product broke" and "the hinge broke" are then both about quality.
        """
        vague = f"('{OVERALL}', '{OTHER}')"
        self._add_themes("SELECT phrase FROM named", themes_of)
        self._add_themes(
            f"SELECT reason FROM named JOIN themes USING (phrase) WHERE theme IN {vague}", themes_of
        )
        self._store.database.executescript(f"""
            CREATE TABLE mentions AS SELECT named.*, row, grp, day, rating, own.theme AS home,
                    CASE WHEN own.theme IN {vague} AND given.theme NOT IN {vague}
                        THEN given.theme ELSE own.theme END AS theme
                FROM named JOIN reviews USING (review) JOIN themes AS own ON own.phrase = named.phrase
                LEFT JOIN themes AS given ON given.phrase = reason ORDER BY mention;
            DROP VIEW named; DROP TABLE found;
            CREATE INDEX by_topic ON mentions (topic);
            CREATE INDEX by_theme ON mentions (theme, polarity);
            CREATE INDEX by_mention ON opinions (mention);
            CREATE TABLE stances AS
                SELECT review, theme, max(polarity > 0) AS praised, max(polarity < 0) AS faulted,
                    sum(polarity) AS lean
                FROM mentions GROUP BY review, theme;
            CREATE INDEX by_review ON stances (review);
        """)

    def _add_themes(self, phrases: str, themes_of: Callable[[Sequence[str]], Sequence[str]]) -> None:
        """Find the theme of each phrase that the query `phrases` selects, unless it has one."""
        database = self._store.database
        database.execute(
            f"CREATE TABLE waiting AS {phrases} EXCEPT SELECT phrase FROM themes EXCEPT SELECT NULL"
        )
        cursor = database.execute("SELECT * FROM waiting")
        while some := [phrase for (phrase,) in cursor.fetchmany(_PHRASES_AT_ONCE)]:
            database.executemany("INSERT INTO themes VALUES (?, ?)", zip(some, themes_of(some), strict=True))
        database.execute("DROP TABLE waiting")


def _lowered(words: str) -> str:
    return " ".join(words.lower().split())

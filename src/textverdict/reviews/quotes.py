"""Each figure comes with some of the sentences behind it."""

import pickle
from collections.abc import Iterator
from typing import Any

from textverdict.reviews.results import Example, Quote
from textverdict.reviews.store import SCATTERED, ReviewStore, storable
from textverdict.reviews.subjects import is_verdict

_EXAMPLES_A_SIDE, _QUOTES, _QUOTES_OF_A_THEME = 2, 4, 12
_LONGEST_REVIEW = 300
# The best examples are sure of their label, and read as a sentence.
_GOOD_LENGTH = "length(sentence) BETWEEN 30 AND 200"


class Quotes:
    """Where the user wants no examples, every method returns none."""

    def __init__(self, store: ReviewStore, *, grouped: bool, wanted: bool) -> None:
        self._store, self._grouped, self.wanted = store, grouped, wanted
        store.database.create_function("is_verdict", 1, is_verdict)

    def of_topic(self, topic: str) -> tuple[Example, ...]:
        def side(polarity: int) -> Iterator[Example]:
            for row, sentence, start, end, _ in self._rows(
                f"""SELECT row, sentence, start - shift, stop - shift, max(confidence) AS best
                FROM mentions WHERE topic = ? AND polarity = ? GROUP BY sentence
                ORDER BY {_GOOD_LENGTH} DESC, best DESC, review LIMIT {_EXAMPLES_A_SIDE}""",
                *(topic, polarity),
            ):
                yield Example(row, sentence, start, end, polarity)

        return (*side(1), *side(-1)) or tuple(side(0))

    def of_theme(self, theme: str) -> tuple[Quote, ...]:
        def side(polarity: int) -> tuple[Quote, ...]:
            return self._clearest(_QUOTES_OF_A_THEME, "theme = ? AND polarity = ?", theme, polarity)

        return side(1) + side(-1) or side(0)

    def of_stretch(self, theme: str, since: str, until: str | None) -> tuple[Quote, ...]:
        """Return complaints about a theme from one day up to another, or to the end."""
        where = "theme = ? AND polarity = -1 AND day >= ? AND day < coalesce(?, 'end')"
        return self._clearest(_QUOTES, where, theme, since, until)

    def of_group(self, theme: str, polarity: int, group: str) -> tuple[Quote, ...]:
        return self._clearest(_QUOTES, "theme = ? AND polarity = ? AND grp = ?", theme, polarity, group)

    def against_ratings(self, low: float, high: float) -> tuple[Quote, ...]:
        """Return a fair sample of the reviews whose mentions lean against a rating beyond these limits."""
        return self._quotes(
            f"""SELECT * FROM mentions JOIN (
                SELECT review, sum(polarity) AS lean FROM mentions GROUP BY review
                HAVING (lean > 0 AND rating <= ?) OR (lean < 0 AND rating >= ?)
                ORDER BY {SCATTERED} LIMIT {_QUOTES}
            ) USING (review) WHERE polarity * lean > 0 GROUP BY review""",
            *(low, high),
        )

    def without_mentions(self) -> tuple[Example, ...]:
        """Return the beginnings of a fair sample of the reviews in which nothing was found."""
        rows = self._rows(
            f"""SELECT row, item FROM reviews JOIN inputs USING (review)
            WHERE review NOT IN (SELECT review FROM stances) ORDER BY {SCATTERED} LIMIT {_QUOTES}"""
        )
        texts = ((row, storable(pickle.loads(item).text)) for row, item in rows)
        return tuple(
            Example(row, text[:_LONGEST_REVIEW] + "…" * (len(text) > _LONGEST_REVIEW), 0, 0, 0)
            for row, text in texts
        )

    def _clearest(self, count: int, where: str, *values: object) -> tuple[Quote, ...]:
        """Return the sentences that best show a finding. Different opinion words take turns.

        A common phrase is the least likely to be in its theme by mistake, and a reason beats a verdict.
        """
        return self._quotes(
            f"""SELECT *,
                row_number() OVER (PARTITION BY reason ORDER BY fits DESC, merit DESC, review) AS turn
            FROM (
                SELECT *, max(merit) FROM (
                    SELECT *, {_GOOD_LENGTH} AS fits, confidence
                        + min(count(*) OVER (PARTITION BY phrase), 4) * (theme = home)
                        + min(count(*) OVER (PARTITION BY reason), 3) * (reason NOTNULL)
                        - 3 * is_verdict(coalesce(reason, '')) AS merit
                    FROM mentions WHERE {where}
                ) GROUP BY sentence
            ) ORDER BY fits DESC, turn, merit DESC, review LIMIT {count}""",
            *values,
        )

    def _quotes(self, mentions: str, *values: object) -> tuple[Quote, ...]:
        rows = self._rows(
            f"""SELECT row, sentence, start - shift, stop - shift, polarity,
                opinion_start - shift, opinion_stop - shift, day, rating, grp FROM ({mentions})""",
            *values,
        )
        return tuple(
            Quote(
                *(row, sentence, start, end, polarity),
                opinion=None if first is None else (first, last),
                date=day,
                rating=rating,
                group=group if self._grouped else None,
            )
            for row, sentence, start, end, polarity, first, last, day, rating, group in rows
        )

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._store.rows(query, *values).fetchall() if self.wanted else []

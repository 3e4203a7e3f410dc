"""Each review gets its rating, however the file spells it."""

import re
from collections import Counter

from textverdict.data.readers import names
from textverdict.reviews.columns import Column, Columns, Role
from textverdict.reviews.store import ReviewStore

_WORDS = {
    names.name_key(word)
    for word in (
        *("rating", "ratings", "stars", "star", "score", "overall", "nota", "note", "estrellas", "estrelas"),
        *("puntuación", "valoración", "calificación", "avaliação", "étoiles", "sterne", "bewertung", "voto"),
        *("stelle", "sterren", "ocena", "puan", "оценка", "评分", "星级", "評価", "평점"),
    )
}
_WHOLE_NAMES = {"starrating", "overallrating", "reviewrating", "reviewscore", "overallscore"}
# "Note" is French for a rating, and English for a remark.
_UNSURE_NAMES = {"note", "score", "overall"}
_NOT_RATINGS = {"helpful", "helpfulness", "votes", "count", "average", "avg", "sentiment", "confidence"}
_STARS = r"(?:stars?|★|⭐\ufe0f?|sterne?n?|sterren|étoiles?|estrel+as?|stell[ae]|星|分)"
_RATING = re.compile(
    rf"(?:rated\s*)?(?P<value>\d{{1,3}}(?:[.,]\d+)?)[\s-]*(?P<unit>{_STARS})?"
    rf"(?:\s*(?:/|out of|of|von|sur|de|su|van)\s*(?P<scale>5|10|20|100)(?:[.,]0)?\s*{_STARS}?)?",
    re.IGNORECASE,
)
_DRAWN = re.compile(r"(?P<filled>(?:[★⭐]\ufe0f?\s?){1,10})[☆✩\s]*")
_SCALES = (1, 5, 10, 100)
# The scale is the smallest that holds this share of the ratings, so that a stray 55 does not set it.
_WITHIN_SCALE = 0.98


def read_rating(cell: str) -> tuple[float, int | None] | None:
    """Return a cell's rating and the scale that it states, or None if it is no rating.

    >>> read_rating("4,5"), read_rating("4.0 out of 5 stars"), read_rating("★★★☆☆")
    ((4.5, None), (4.0, 5), (3.0, None))
    """
    if drawn := _DRAWN.fullmatch(cell):
        return float(len(re.findall("[★⭐]", drawn["filled"]))), None
    if (match := _RATING.fullmatch(cell)) is None:
        return None
    value, scale = float(match["value"].replace(",", ".")), int(match["scale"] or 0) or None
    return (value, scale) if value <= (scale or _SCALES[-1]) else None


def _promise(name: str) -> int:
    key, words = names.name_key(name), names.name_words(name)
    if key in (_WORDS | _WHOLE_NAMES) - _UNSURE_NAMES:
        return 2
    return int(not _WORDS.isdisjoint(words) and _NOT_RATINGS.isdisjoint(words))


def _is_plain(cell: str) -> bool:
    match = _RATING.fullmatch(cell)
    return bool(_DRAWN.fullmatch(cell) or (match and (match["unit"] or match["scale"])))


RATINGS = Role("rating", "--rating-column", "4, 4.0, 4 stars or 4/5", read_rating, _promise, _is_plain)


def store_ratings(store: ReviewStore, columns: Columns, asked: str | int | None) -> tuple[Column, int] | None:
    """Give each review its rating, and return the column with the top of its scale."""
    if (column := columns.choose(RATINGS, asked)) is None:
        return None
    stated: Counter[int] = Counter()
    needed: Counter[int] = Counter()
    for _, _, cell in store.column(column.index):
        if rating := read_rating(cell):
            needed[next(scale for scale in _SCALES if rating[0] <= scale)] += 1
            stated.update([rating[1]] if rating[1] else [])
    if not needed:
        columns.reject(column, "holds no ratings. Give another --rating-column.")
        return None
    if stated:
        scale = stated.most_common(1)[0][0]
    else:
        held = ((top, sum(needed[each] for each in _SCALES if each <= top)) for top in _SCALES)
        scale = next(top for top, count in held if count >= _WITHIN_SCALE * needed.total())
        # A file of nothing but one-star reviews is not on a scale of 0 to 1.
        if scale == 1 and all(
            (read_rating(cell) or [1])[0] >= 1 for _, _, cell in store.column(column.index)
        ):
            scale = 5

    def rating_of(cell: str) -> float | None:
        """A rating that states another scale, such as 8/10 among fifths, is brought to the usual one."""
        if (rating := read_rating(cell)) is None or rating[0] > (rating[1] or scale):
            return None
        return rating[0] * scale / (rating[1] or scale)

    for review, _, cell in store.column(column.index):
        store.rows("UPDATE reviews SET rating = ? WHERE review = ?", rating_of(cell), review)
    cells = store.column(column.index)
    columns.report_unread(RATINGS, column, ((row, cell) for _, row, cell in cells if rating_of(cell) is None))
    return column, scale

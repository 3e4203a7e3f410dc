"""The reviews' own ratings show what each complaint costs, and whether the model reads them rightly."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
from scipy.stats import t as student

from textverdict.arrays import Floats
from textverdict.reviews.quotes import Quotes
from textverdict.reviews.results import OTHER, OVERALL, Driver, Ratings, Readings
from textverdict.reviews.store import ReviewStore

# A stance that fewer rated reviews take is left out of the regression.
_FEWEST_REVIEWS = 5
_SPARE_REVIEWS = 10
_REVIEWS_AT_ONCE = 4096
# These parts of the scale are plainly bad and good: 1 or 2 stars, and 4 or 5.
_LOW, _HIGH = 0.3, 0.7

Batches = Callable[[], Iterator[tuple[Floats, Floats]]]


def find_drivers(store: ReviewStore) -> list[Driver]:
    """Regress the rating on which themes a review faults and praises, and rank the faults by their cost.

    Bare verdicts stay out. "Disappointed" restates the rating, and would take the blame from its causes.
    """
    rated = store.value("SELECT count(rating) FROM reviews")
    counts = {
        (theme, side): count
        for theme, *sums in store.rows(
            "SELECT theme, sum(faulted), sum(praised) FROM stances JOIN reviews USING (review) "
            "WHERE rating NOTNULL AND theme != ? GROUP BY theme",
            OVERALL,
        )
        for side, count in zip((-1, 1), sums, strict=True)
        if _FEWEST_REVIEWS <= count <= rated - _FEWEST_REVIEWS
    }
    if rated < len(counts) + _SPARE_REVIEWS or store.value("SELECT min(rating) = max(rating) FROM reviews"):
        return []
    effects, margins = _regress(lambda: _batches(store, list(counts)), rated)
    drivers = [
        Driver(theme, -effect, (-effect - margin, -effect + margin), count / rated, -effect * count / rated)
        for ((theme, side), count), effect, margin in zip(counts.items(), effects, margins, strict=True)
        if side < 0 and theme != OTHER and np.isfinite(margin)
    ]
    return sorted(drivers, key=lambda driver: -driver.cost)


def compare_with_ratings(
    store: ReviewStore, column: str, scale: int, quotes: Quotes
) -> tuple[Ratings, float | None]:
    """Describe the ratings, and return how often a review's mentions lean the way that its rating does."""
    rated, mean, lowest = store.rows("SELECT count(rating), avg(rating), min(rating) FROM reviews").fetchone()
    bottom = 0 if lowest < 1 or scale == 1 else 1
    low, high = (bottom + part * (scale - bottom) for part in (_LOW, _HIGH))
    readings: Counter[tuple[int, int]] = Counter()
    sides: Counter[tuple[int, int]] = Counter()
    for rating, lean in store.rows(
        "SELECT rating, total(lean) FROM reviews LEFT JOIN stances USING (review) "
        "WHERE rating NOTNULL GROUP BY review"
    ):
        read = (lean > 0) - (lean < 0)
        # A scale of 100 is shown in tens.
        step = max(scale // 10, 1)
        readings[int(rating / step + 0.5) * step, read] += 1
        if read and (given := (rating >= high) - (rating <= low)):
            sides[given, read] += 1
    compared, happy = sides.total(), sides[1, 1] + sides[1, -1]
    by_rating = tuple(
        Readings(rating, *(readings[rating, read] for read in (1, 0, -1)))
        for rating in sorted({rating for rating, _ in readings}, reverse=True)
    )
    baseline = max(happy, compared - happy) / compared if compared else None
    agreement = (sides[1, 1] + sides[-1, -1]) / compared if compared else None
    disagreements = quotes.against_ratings(low, high)
    return Ratings(column, scale, rated, mean, compared, baseline, by_rating, disagreements), agreement


def _batches(store: ReviewStore, stances: Sequence[tuple[str, int]]) -> Iterator[tuple[Floats, Floats]]:
    """Yield ratings with their design matrix, (reviews, stances + 1), whose last column is the intercept."""
    columns = {stance: index for index, stance in enumerate(stances)}
    rows = store.rows(
        "SELECT review, rating, theme, faulted, praised FROM reviews LEFT JOIN stances USING (review) "
        "WHERE rating NOTNULL ORDER BY review"
    )
    reviews = (list(own) for _, own in groupby(rows, itemgetter(0)))
    while some := list(islice(reviews, _REVIEWS_AT_ONCE)):
        design = np.zeros((len(some), len(columns) + 1))
        design[:, -1] = 1
        for number, own in enumerate(some):
            for _, _, theme, *taken in own:
                for side, is_taken in zip((-1, 1), taken, strict=True):
                    if is_taken and (theme, side) in columns:
                        design[number, columns[theme, side]] = 1
        yield design, np.array([own[0][1] for own in some])


def _regress(batches: Batches, reviews: int) -> tuple[list[float], list[float]]:
    """Return least-squares effects and their 95% margins, without the intercept.

    The errors are HC3, because ratings vary far more among unhappy reviews than among happy ones.
    """
    products = sum(np.c_[design, ratings].T @ np.c_[design, ratings] for design, ratings in batches())
    gram, moments = np.asarray(products)[:-1, :-1], np.asarray(products)[:-1, -1]
    inverse = np.linalg.pinv(gram, rtol=1e-10, hermitian=True)
    effects, spread = inverse @ moments, np.zeros_like(gram)
    for design, ratings in batches():
        leverage = ((design @ inverse) * design).sum(axis=1)
        scaled = design * ((ratings - design @ effects) / np.maximum(1 - leverage, 1e-3))[:, None]
        spread += scaled.T @ scaled
    errors = np.sqrt(np.maximum(np.diag(inverse @ spread @ inverse), 0))
    # An effect is known from the few reviews that take its stance, so they set the degrees of freedom.
    freedom = np.maximum(np.minimum(np.diag(gram) - 1, reviews - len(gram)), 1)
    # Stances that only ever occur together cannot be told apart, and get no margin.
    separable = np.isclose(np.diag(inverse @ gram), 1)
    margins = np.where(separable, student.ppf(0.975, freedom) * errors, np.inf)
    return effects[:-1].tolist(), margins[:-1].tolist()

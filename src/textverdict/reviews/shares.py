"""Shares of reviews are compared across time and across groups, with Fisher's exact test.

Many themes, dates and groups are tried at once. Each test's level is divided by their number (Bonferroni),
so that at most one file in twenty with nothing to find has anything called out.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy.special import softmax, xlogy
from scipy.stats import hypergeom

from textverdict.arrays import Floats
from textverdict.reviews.results import OTHER, OVERALL, Change, Difference, Group, Theme, Timeline

_LEVEL, _Z = 0.05, 1.96
# A split with fewer reviews than this on one side is not tried, and so costs the others nothing.
_FEWEST_REVIEWS = 10


def find_changes(timeline: Timeline, faulted: Mapping[str, Sequence[int]]) -> list[Change]:
    """Return the steps in each theme's share of complaints, with the clearest theme first.

    `faulted` counts, for each theme and period, the reviews that fault it. After a step is found, the periods
    on each side of it are searched again, so a fault that came and went is reported as two changes.
    """
    reviews = np.array(timeline.reviews)
    level = _LEVEL / max(len(faulted) * len(_splits(reviews)), 1)
    ranked = []
    for theme, listed in faulted.items():
        counts = np.array(listed)
        steps = dict(_steps(reviews, counts, level, 0))
        edges = [0, *sorted(steps), len(reviews)]
        stretches = [(int(counts[a:b].sum()), int(reviews[a:b].sum())) for a, b in pairwise(edges)]
        for (before, after), (step, end) in zip(pairwise(stretches), pairwise(edges[1:]), strict=True):
            change = Change(
                theme,
                timeline.starts[step],
                before[0] / before[1],
                after[0] / after[1],
                _interval_of_difference(after, before),
                until=timeline.starts[end] if end < len(reviews) else None,
            )
            ranked.append(((theme in (OVERALL, OTHER), min(steps.values()), theme, -step), change))
    return [change for _, change in sorted(ranked, key=lambda entry: entry[0])]


def find_differences(themes: Sequence[Theme], groups: Sequence[Group], reviews: int) -> list[Difference]:
    """Return where a group has more complaints or more praise than the rest, with the clearest first."""
    themes = [theme for theme in themes if theme.name != OTHER]
    groups = [group for group in groups if min(group.reviews, reviews - group.reviews) >= _FEWEST_REVIEWS]
    sides: dict[Literal["complaints", "praise"], str] = {"complaints": "faulted_in", "praise": "praised_in"}
    ranked = []
    for theme in themes:
        for group in (group for group in groups if group.name in theme.groups):
            for side, field in sides.items():
                count, total = getattr(theme.groups[group.name], field), getattr(theme, field)
                chance = hypergeom.sf(count - 1, reviews, total, group.reviews)
                if chance < _LEVEL / (len(themes) * len(groups) * len(sides)):
                    own, rest = (count, group.reviews), (total - count, reviews - group.reviews)
                    shares = own[0] / own[1], rest[0] / rest[1]
                    difference = Difference(
                        group.name, theme.name, side, *shares, _interval_of_difference(own, rest)
                    )
                    ranked.append(((not theme.is_specific, side, chance), difference))
    return [difference for _, difference in sorted(ranked, key=lambda entry: entry[0])]


def _splits(reviews: Any) -> Any:
    """Return the periods that could start a new stretch."""
    before = reviews.cumsum()[:-1]
    return 1 + np.flatnonzero(np.minimum(before, reviews.sum() - before) >= _FEWEST_REVIEWS)


def _steps(reviews: Any, counts: Any, level: float, offset: int) -> Iterator[tuple[int, float]]:
    """Yield the period at which each step starts, and its p-value."""
    splits, total, hits = _splits(reviews), reviews.sum(), counts.sum()
    if not len(splits):
        return
    size, found = reviews.cumsum()[splits - 1], counts.cumsum()[splits - 1]
    tails = hypergeom.cdf(found, total, hits, size), hypergeom.sf(found - 1, total, hits, size)
    chance = 2 * float(np.minimum(*tails).min())
    if chance < level:
        # The median of the splits, weighted by their likelihood, misses the true date by less than the peak.
        weights = softmax(_log_likelihood(found, size) + _log_likelihood(hits - found, total - size))
        step = int(splits[np.searchsorted(weights.cumsum(), 0.5)])
        yield offset + step, chance
        yield from _steps(reviews[:step], counts[:step], level, offset)
        yield from _steps(reviews[step:], counts[step:], level, offset + step)


def _log_likelihood(hits: Any, size: Any) -> Floats:
    return np.asarray(xlogy(hits, hits / size) + xlogy(size - hits, 1 - hits / size))


def _interval_of_difference(one: tuple[int, int], other: tuple[int, int]) -> tuple[float, float]:
    """Return Agresti and Caffo's 95% interval for one share less the other. Each is (hits, reviews)."""
    shares = [(hits + 1) / (size + 2) for hits, size in (one, other)]
    variance = sum(
        share * (1 - share) / (size + 2) for share, (_, size) in zip(shares, (one, other), strict=True)
    )
    centre, margin = shares[0] - shares[1], _Z * variance**0.5
    return max(centre - margin, -1.0), min(centre + margin, 1.0)

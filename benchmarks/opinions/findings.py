"""Count false and missed findings, in simulated files of real reviews with random dates and ratings.

The reviews are read and given their themes once. A simulated review takes the stances of a real one, and of
any sentence that is planted in it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.opinions.reviews import analyse, real_reviews
from textverdict.arrays import Flags, Floats, Integers
from textverdict.reviews.dates import count_by_period
from textverdict.reviews.drivers import find_drivers
from textverdict.reviews.results import OTHER, OVERALL, Change
from textverdict.reviews.shares import find_changes
from textverdict.reviews.store import ReviewStore

_FILES, _REVIEWS, _MONTHS = 50, 3000, 18
# A theme is tripled only if this share of the reviews fault it. Sentences are planted in the second share.
_LEAST_SHARE, _PLANTED_SHARE = 0.02, 0.04
_COPIES_OF_A_SENTENCE = 20
# These complaints are model-written. Some name no aspect.
_PLANTED = {
    "delivery": (
        "The delivery was very late.",
        "Shipping took forever.",
        "It arrived two weeks late.",
        "The courier was careless and left it in the rain.",
        "My parcel turned up crushed.",
        "Slow shipping, and the tracking never updated.",
    ),
    "battery": (
        "The battery is terrible.",
        "Battery life is far too short.",
        "It won't hold a charge.",
        "The battery died after a day.",
        "Charging is painfully slow.",
        "The batteries drain overnight.",
    ),
    "service": (
        "Customer service was useless.",
        "Support never answered my emails.",
        "The seller was rude.",
        "They refused to give me a refund.",
        "Awful customer support.",
        "The staff were unhelpful when I called.",
    ),
}


@dataclass(frozen=True)
class Read:
    """Stances have the shape (texts, themes, 2), for whether a text faults and praises each theme."""

    themes: list[str]
    real: Flags
    planted: dict[str, Flags]

    def theme_of(self, subject: str) -> int:
        return int(self.planted[subject][:, :, 0].sum(axis=0).argmax())


# A simulation returns a file's stances and the theme that was tampered with, given which reviews come late.
Simulation = Callable[[Read, Flags, np.random.Generator], tuple[Flags, int]]


def measure() -> dict[str, Any]:
    read = _read()
    draws = [np.random.default_rng(seed) for seed in range(_FILES)]
    faulted = read.real[:, :, 0].mean(axis=0)
    return {
        "shares_faulted": dict(zip(read.themes, faulted.tolist(), strict=True)),
        "themes_of_planted": {subject: read.themes[read.theme_of(subject)] for subject in _PLANTED},
        "false_changes": sum(bool(_changes(read, read.real, _months(draw))) for draw in draws),
        "tripled": Counter(outcome for draw in draws for outcome in _change(read, _resampled, draw)),
        "planted": Counter(outcome for draw in draws for outcome in _change(read, _with_sentences, draw)),
        "cost": Counter(outcome for draw in draws for outcome in _cost(read, draw)),
    }


def table(figures: dict[str, Any]) -> Iterator[list[str]]:
    def counts(name: str, *outcomes: str) -> str:
        return ", ".join(f"{figures[name][outcome]} {outcome}" for outcome in outcomes)

    yield ["planted", f"of {_FILES} files"]
    yield ["Nothing", f"{figures['false_changes']} call out a change"]
    yield [
        f"Real complaints about one theme, faulted in {_LEAST_SHARE:.0%} of reviews or more, triple",
        counts("tripled", "name it first", "also date it within a month"),
    ]
    yield [
        f"Model-written complaints on one subject go from {_PLANTED_SHARE:.0%} to {3 * _PLANTED_SHARE:.0%}",
        counts("planted", "name it first", "also date it within a month"),
    ]
    yield [
        "Such a complaint costs one star, whether or not the model finds it",
        counts("cost", "rank it first", "have an interval that covers it"),
    ]


def _read() -> Read:
    sentences = [sentence for listed in _PLANTED.values() for sentence in listed]
    texts = [*real_reviews(_REVIEWS), *sentences * _COPIES_OF_A_SENTENCE]
    found = analyse([{"text": text, "number": number} for number, text in enumerate(texts)])
    themes = [theme.name for theme in found.themes]
    stances = np.zeros((len(texts), len(themes), 2), dtype=bool)
    for number, theme, label in found.to_frame().select("number", "theme", "label").rows():
        if sign := found.polarity[label]:
            stances[number, themes.index(theme), int(sign > 0)] = True
    planted = np.split(stances[_REVIEWS : _REVIEWS + len(sentences)], len(_PLANTED))
    return Read(themes, stances[:_REVIEWS], dict(zip(_PLANTED, planted, strict=True)))


def _months(draw: np.random.Generator) -> Integers:
    return draw.integers(_MONTHS, size=_REVIEWS)


def _resampled(read: Read, late: Flags, draw: np.random.Generator) -> tuple[Flags, int]:
    shares = read.real[:, :, 0].mean(axis=0)
    common = [
        n for n, name in enumerate(read.themes) if name not in (OTHER, OVERALL) and shares[n] >= _LEAST_SHARE
    ]
    theme = draw.choice(common)
    complains = draw.random(_REVIEWS) < shares[theme] * np.where(late, 3, 1)
    faulting = read.real[:, theme, 0]
    rows = np.where(
        complains, *(draw.choice(np.flatnonzero(side), _REVIEWS) for side in (faulting, ~faulting))
    )
    return read.real[rows], theme


def _with_sentences(read: Read, late: Flags, draw: np.random.Generator) -> tuple[Flags, int]:
    return _plant(read, draw.random(_REVIEWS) < _PLANTED_SHARE * np.where(late, 3, 1), draw)


def _plant(read: Read, chosen: Flags, draw: np.random.Generator) -> tuple[Flags, int]:
    subject = draw.choice(list(_PLANTED))
    return read.real | (draw.choice(read.planted[subject], _REVIEWS) & chosen[:, None, None]), read.theme_of(
        subject
    )


def _change(read: Read, simulate: Simulation, draw: np.random.Generator) -> Iterator[str]:
    months, start = _months(draw), draw.integers(4, _MONTHS - 3)
    stances, theme = simulate(read, months >= start, draw)
    changes = _changes(read, stances, months)
    if changes and changes[0].theme == read.themes[theme] and changes[0].after > changes[0].before:
        yield "name it first"
        if changes[0].since in (_day(month, 1) for month in range(start - 1, start + 2)):
            yield "also date it within a month"


def _cost(read: Read, draw: np.random.Generator) -> Iterator[str]:
    chosen = draw.random(_REVIEWS) < 2 * _PLANTED_SHARE
    stances, theme = _plant(read, chosen, draw)
    ratings = draw.choice([2, 3, 4, 5], _REVIEWS, p=[0.1, 0.15, 0.25, 0.5]) - (
        chosen | read.real[:, theme, 0]
    )
    first = find_drivers(_store(read.themes, stances, _months(draw), ratings))[0]
    if first.theme == read.themes[theme]:
        yield "rank it first"
        if first.interval[0] <= 1 <= first.interval[1]:
            yield "have an interval that covers it"


def _changes(read: Read, stances: Flags, months: Integers) -> list[Change]:
    return find_changes(*count_by_period(_store(read.themes, stances, months, np.ones(_REVIEWS)), "date"))


def _day(month: int, day: int) -> str:
    return f"{2024 + month // 12}-{month % 12 + 1:02}-{day:02}"


def _store(themes: Sequence[str], stances: Flags, months: Integers, ratings: Floats) -> ReviewStore:
    store = ReviewStore()
    store.database.executemany(
        "INSERT INTO reviews (review, day, rating) VALUES (?, ?, ?)",
        [(n, _day(month, n % 28 + 1), float(ratings[n])) for n, month in enumerate(months.tolist())],
    )
    store.rows("CREATE TABLE stances (review INTEGER, theme, faulted, praised)")
    store.database.executemany(
        "INSERT INTO stances VALUES (?, ?, ?, ?)",
        [
            (n, themes[theme], *stances[n, theme].tolist())
            for n, theme in np.argwhere(stances.any(axis=2)).tolist()
        ],
    )
    return store

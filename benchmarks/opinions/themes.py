"""Measure how many mentions get a theme, on each kind of DMASTE's test reviews."""

from collections.abc import Iterator
from typing import Any

from benchmarks.opinions.reviews import KINDS, analyse, test_reviews
from textverdict.reviews.results import OTHER, OVERALL


def measure() -> dict[str, Any]:
    kinds = {}
    for kind in KINDS:
        found = analyse([{"text": text} for text in test_reviews(kind)])
        kinds[kind] = {
            "reviews": found.reviews,
            "summary": found.summary,
            "shares": {theme.name: theme.mentions / found.overall.mentions for theme in found.themes},
        }
    return {"kinds": kinds}


def table(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield ["kind", "reviews", "themes", "in `other`", "in `overall`", "largest themes"]
    for kind, found in figures["kinds"].items():
        shares = found["shares"]
        largest = ", ".join([name for name in shares if name not in (OTHER, OVERALL)][:4])
        vague = (f"{shares[name]:.0%}" for name in (OTHER, OVERALL))
        yield [kind, str(found["reviews"]), str(len(shares)), *vague, largest]

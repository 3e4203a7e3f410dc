"""This module renders HTML pages. Each is one file that needs no network, and users' text is escaped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

import jinja2

from textverdict.evaluation.confidence import confidence_percent
from textverdict.language.words import Span
from textverdict.report.cells import percent, signed
from textverdict.report.parse_drawing import draw_stages
from textverdict.runtime.prediction import WordWeight

_LONGEST_SHOWN, _AROUND_A_MARK = 500, 60


@dataclass(frozen=True)
class Segment:
    text: str
    weight: float = 0.0  # This runs from -1 to 1, relative to the strongest word.
    is_aspect: bool = False


def render(template: str, **values: Any) -> str:
    page = _environment().get_template(template).render(**values)
    return page.encode("utf-8", "replace").decode()


def marked(
    text: str, words: Sequence[WordWeight] = (), aspect: Sequence[int] | None = None
) -> Iterator[Segment]:
    """Split a text into segments to highlight. A long text keeps only its ends and the marks' context."""
    inside: Span = (aspect[0], aspect[1]) if aspect else (0, 0)
    strongest = max((abs(word.weight) for word in words), default=1.0)
    weights = {word.start: word.weight / strongest for word in words}
    edges = {0, len(text), *inside, *(edge for word in words for edge in (word.start, word.end))}
    for start, end in pairwise(sorted(edges)):
        part, is_aspect = text[start:end], inside[0] <= start < inside[1]
        if len(text) > _LONGEST_SHOWN and len(part) > 3 * _AROUND_A_MARK:
            reach = _AROUND_A_MARK if len(edges) > 2 else _LONGEST_SHOWN // 2
            part = f"{part[:reach]} […] {part[-reach:]}"
        yield Segment(part, weights.get(start, 0.0), is_aspect)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("textverdict.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "confidence": partial(confidence_percent, digits=1),
        "thousands": "{:,}".format,
        "signed": lambda net: signed(net).replace("-", "−"),
        # A Windows path splits at both kinds of slash.
        "file_name": lambda name: PureWindowsPath(name).name or name,
    }
    environment.globals |= {"marked": marked, "draw_stages": draw_stages}
    return environment

"""What all pages share. Each is one file that needs no network, and a user's text in it stays text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

import jinja2

from textverdict.language.words import Span
from textverdict.report.cells import percent, signed
from textverdict.report.parse_drawing import draw_stages
from textverdict.runtime.prediction import WordWeight

_LONGEST_SHOWN, _AROUND_A_MARK = 500, 60


@dataclass(frozen=True)
class Stretch:
    text: str
    weight: float = 0.0  # from -1 to 1, beside the weightiest word
    is_aspect: bool = False


def render(template: str, **values: Any) -> str:
    page = _environment().get_template(template).render(**values)
    return page.encode("utf-8", "replace").decode()


def marked(
    text: str, words: Sequence[WordWeight] = (), aspect: Sequence[int] | None = None
) -> Iterator[Stretch]:
    """A text in stretches to mark. Of a long one, only its start and the surroundings of the marks."""
    inside: Span = (aspect[0], aspect[1]) if aspect else (0, 0)
    heaviest = max((abs(word.weight) for word in words), default=1.0)
    weights = {word.start: word.weight / heaviest for word in words}
    edges = {0, len(text), *inside, *(edge for word in words for edge in (word.start, word.end))}
    for start, end in pairwise(sorted(edges)):
        part, is_aspect = text[start:end], inside[0] <= start < inside[1]
        if len(text) > _LONGEST_SHOWN and len(part) > 3 * _AROUND_A_MARK:
            reach = _AROUND_A_MARK if len(edges) > 2 else _LONGEST_SHOWN // 2
            part = f"{part[:reach]} […] {part[-reach:]}"
        yield Stretch(part, weights.get(start, 0.0), is_aspect)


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
        "thousands": "{:,}".format,
        "signed": lambda net: signed(net).replace("-", "−"),
        # This class knows both kinds of separator.
        "file_name": lambda name: PureWindowsPath(name).name or name,
    }
    environment.globals |= {"marked": marked, "draw_stages": draw_stages}
    return environment

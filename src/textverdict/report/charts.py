"""This module places a chart's marks, as percentages of its width and height.

A plotting library's SVG has one size and fixed colours. These marks stretch with the page while text keeps
its size, and their colours follow the theme.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

Point = tuple[float, float]
# These are a label's height and a character's width, on the narrowest screen.
_LABEL_HEIGHT, _CHARACTER_WIDTH = 6.5, 2.4
_LONGEST_LABEL = 22


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def place(self, value: float) -> float:
        scale: Callable[[float], float] = math.log if self.logarithmic else float
        return round(100 * (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low)), 2)


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    to_the_left: bool


@dataclass
class Chart:
    about: str  # A screen reader reads this.
    x: Axis
    y: Axis
    # Each line and dot comes with its CSS class.
    lines: list[tuple[Point, Point, str]] = field(default_factory=list)
    dots: list[tuple[Point, str]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def at(self, x: float, y: float) -> Point:
        return self.x.place(x), round(100 - self.y.place(y), 2)

    def line(self, points: Sequence[Sequence[float]], kind: str, *, dotted: bool = True) -> "Chart":
        positions = [self.at(*point) for point in points]
        self.lines += [(start, end, kind) for start, end in pairwise(positions)]
        self.dots += [(place, kind) for place in positions if dotted]
        return self

    def label(self, text: str, x: float, y: float) -> None:
        """Place a label beside its point, or as near to it as the dots and the other labels allow."""
        text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
        left, top = self.at(x, y)
        positions = (
            Label(text, left, top + shift * _LABEL_HEIGHT, side)
            for shift in (0, *(sign * steps for steps in range(1, 15) for sign in (-1, 1)))
            for side in (left > 50, left <= 50)
        )
        free = (
            place
            for place in positions
            if _fits(place)
            and not any(_collide(place, other) for other in self.labels)
            and not any(_covers(place, dot) for dot, _ in self.dots)
        )
        self.labels.append(next(free, Label(text, left, top, left > 50)))
        if self.labels[-1].y != top:
            self.lines.append(
                ((left, top), (left + (-2 if self.labels[-1].to_the_left else 2), self.labels[-1].y), "guide")
            )


def linear_axis(title: str, values: Sequence[float], *, percent: bool = False) -> Axis:
    low, high = min(values), max(values)
    spread = max(high - low, 0.02)
    power = 10.0 ** math.floor(math.log10(spread / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if spread / (power * factor) <= 5)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    if percent and last * step > 1 + 1e-9:
        first, last = first - 1, last - 1
    ticks = [round(step * number, 9) for number in range(first, last + 1)]
    return Axis(
        title, ticks[0], ticks[-1], {tick: f"{100 * tick:g}%" if percent else f"{tick:,g}" for tick in ticks}
    )


def log_axis(title: str, values: Sequence[float]) -> Axis:
    first = math.floor(math.log10(min(values)))
    ticks = [10.0**power for power in range(first, max(math.ceil(math.log10(max(values))), first + 1) + 1)]
    return Axis(
        title,
        ticks[0],
        ticks[-1],
        {tick: f"{tick / 1000:,g}k" if tick >= 1000 else f"{tick:g}" for tick in ticks},
        True,
    )


def _extent(label: Label) -> Point:
    width = 3 + _CHARACTER_WIDTH * len(label.text)
    return (label.x - width, label.x) if label.to_the_left else (label.x, label.x + width)


def _fits(label: Label) -> bool:
    left, right = _extent(label)
    return left >= 0 and right <= 104 and -2 <= label.y <= 98


def _covers(label: Label, dot: Point) -> bool:
    left, right = _extent(label)
    return abs(label.y - dot[1]) < _LABEL_HEIGHT / 2 and left < dot[0] < right


def _collide(one: Label, other: Label) -> bool:
    (left, right), (other_left, other_right) = _extent(one), _extent(other)
    return abs(one.y - other.y) < _LABEL_HEIGHT - 0.01 and left < other_right and other_left < right

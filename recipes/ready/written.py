"""This module reads the model-written, model-labelled sentences in `sentences/`.

A line is a sentence, and a blank line starts another kind of review. `[battery]` is an aspect, and
`{-awful}` an opinion with its polarity: `+`, `-` or `=`. Either may end in `|` and letters that name groups,
and is otherwise in one group with all that name none. An opinion judges every aspect of its groups, and
has no named subject if they hold none. An aspect that nothing judges is neutral, unless it starts with a
polarity of its own:

    The [screen] is {+bright}, but it {-broke after two days|b} on the [stand|c].
"""

import re
from pathlib import Path

from recipes.ready.reviews import Review
from textverdict.data.dataset import Aspect, Opinion

_FOLDER = Path(__file__).with_name("sentences")
_MARK = re.compile(r"(\[[+=-]?|\{[+=-])([^][{}|]+)(?:\|([a-z]+))?[]}]")
_LABELS = {"-": "negative", "=": "neutral", "+": "positive"}


def written_reviews(name: str) -> list[list[Review]]:
    kinds = (_FOLDER / f"{name}.txt").read_text("utf-8").strip().split("\n\n")
    return [list(map(parse_sentence, kind.splitlines())) for kind in kinds]


def parse_sentence(line: str) -> Review:
    text = _MARK.sub(r"\2", line)
    if re.search(r"[][{}|]", text):
        raise ValueError(f"A mark is not closed, or lacks its polarity: {line}")
    named, judging = [], []
    for mark in _MARK.finditer(line):
        start = len(_MARK.sub(r"\2", line[: mark.start()]))
        found = (start, start + len(mark[2])), _LABELS.get(mark[1][1:]), set(mark[3] or "a")
        (named if mark[1][0] == "[" else judging).append(found)
    opinions = [
        Opinion(*span, label, subject)
        for span, label, groups in judging
        for subject in [aspect for aspect, _, its in named if its & groups] or [None]
    ]
    aspects = []
    for span, own, _ in named:
        labels = {opinion.label for opinion in opinions if opinion.aspect == span} or {"neutral"}
        aspects.append(Aspect(*span, own or (labels.pop() if len(labels) == 1 else None)))
    return Review(text, tuple(aspects), tuple(opinions))

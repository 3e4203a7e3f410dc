"""This module reads the triplet files of ASTE and DMASTE: `text####[([aspect], [opinion], 'POS')]`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from textverdict.data.readers.decoding import TextStream
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.spans import parse_list
from textverdict.data.readers.table import Batch, Roles, Row, Table
from textverdict.language.words import Span

# DMASTE adds the kind of product after the triplets.
_LINE = re.compile(r"(?P<text>.*)####(?P<triplets>\[[^#]*\])\s*(####[^#]*)?")
_LABELS = {"POS": "positive", "NEG": "negative", "NEU": "neutral"}
_UNNAMED: tuple[list[int], ...] = ([-1], [-1, -1], [])


def is_triplets(lines: Sequence[str]) -> bool:
    return sum("####[" in line and bool(_LINE.fullmatch(line)) for line in lines) > len(lines) / 2


def read_triplets(text: TextStream, reading: Reading) -> Table:
    def batches() -> Iterator[Batch]:
        for lines in text.numbered_lines():
            rows: dict[int, Row] = {}
            for number, line in lines:
                try:
                    rows[number] = _row(line)
                except ValueError as fault:
                    if line.strip() and reading.labelled:
                        reading.skip(number, str(fault))
                    elif line.strip():
                        rows[number] = (line.partition("####")[0], None, None)
            yield Batch(list(rows.values()), list(rows))

    return Table(("text", "aspects", "opinions"), batches(), Roles(text=(0,), spans=1, opinions=2))


def _row(line: str) -> Row:
    """Return a line's text, aspects and opinions. An aspect whose opinions disagree is a `conflict`."""
    parts = _LINE.fullmatch(line)
    entries = parse_list(parts["triplets"]) if parts else None
    if not parts or entries is None:
        raise ValueError("not a text, then ####, then a list of triplets")
    words = [word.span() for word in re.finditer(r"\S+", parts["text"])]
    triplets = [_triplet(entry, words) for entry in entries]
    labels: dict[Span, str] = {}
    for aspect, _, label in triplets:
        if aspect:
            labels[aspect] = label if labels.get(aspect, label) == label else "conflict"

    def record(span: Span, label: str) -> dict[str, Any]:
        return {"term": parts["text"][slice(*span)], "start": span[0], "end": span[1], "label": label}

    return (
        parts["text"],
        [record(span, label) for span, label in labels.items()],
        [
            record(opinion, label) | {"aspect": list(labels).index(aspect) if aspect else None}
            for aspect, opinion, label in triplets
        ],
    )


def _triplet(entry: object, words: Sequence[Span]) -> tuple[Span | None, Span, str]:
    match entry:
        case [list(aspect), list(opinion), str(label)]:
            named = None if aspect in _UNNAMED else _span(aspect, words)
            return named, _span(opinion, words), _LABELS.get(label.upper(), label)
    raise ValueError("a triplet that is not like ([0], [2, 3], 'POS')")


def _span(indices: Sequence[object], words: Sequence[Span]) -> Span:
    """ASTE lists every word of a span, and DMASTE only the first and the last."""
    valid = [index for index in indices if isinstance(index, int) and 0 <= index < len(words)]
    if not valid or len(valid) < len(indices):
        raise ValueError(f"a triplet that names words outside the text's {len(words)}")
    return words[min(valid)][0], words[max(valid)][1]

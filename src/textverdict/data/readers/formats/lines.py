"""This module reads plain lines: a text a line, fastText, three lines with `$T$`, and a token a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from textverdict.data.readers.decoding import TextStream
from textverdict.data.readers.reading import Reading, quoted
from textverdict.data.readers.spans import join_tokens
from textverdict.data.readers.table import Batch, Roles, Row, Table, in_batches
from textverdict.errors import InputError

_PLACEHOLDER = "$T$"
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")
_TAG = re.compile(r"O|([BIEST])(?:[-_](\S+))?")
# Tags that mark an aspect without rating it, and ratings that stand for none.
_BARE_TAGS = ("asp", "aspect", "term", "target", "a")
_NO_RATING = ("-100", "-999", "O", "_", "-")
_SPAN_HEADER = ("text", "term", "start", "end", "label")
_SPAN_ROLES = Roles(text=(0,), term=1, offsets=(2, 3), label=(4,))


def read_lines(text: TextStream, reading: Reading) -> Table:
    if reading.labelled:
        raise InputError(
            f"{reading.name} has no labels that can be found: its lines do not split into columns at a "
            "comma, semicolon, tab or pipe. Add a label column, or give --format."
        )
    batches = (
        Batch([(line,) for _, line in lines], [number for number, _ in lines])
        for lines in text.numbered_lines()
    )
    return Table(("text",), batches, Roles(text=(0,)))


def is_fasttext(lines: Sequence[str]) -> bool:
    starts = sum(bool(re.match(r"\s*__label__[^\s,;|]+(\s|$)", line)) for line in lines)
    ends = sum(bool(re.search(r"\s__label__\S+\s*$", line[-200:])) for line in lines)
    return max(starts, ends) > len(lines) / 2


def read_fasttext(text: TextStream, reading: Reading) -> Table:
    def row(line: str) -> Row:
        labels = _FASTTEXT_LABEL.findall(line)
        return _FASTTEXT_LABEL.sub("", line).strip(), labels or None

    def batches() -> Iterator[Batch]:
        for lines in text.numbered_lines():
            filled = [(number, line) for number, line in lines if line.strip()]
            yield Batch([row(line) for _, line in filled], [number for number, _ in filled])

    return Table(("text", "label"), batches(), Roles(text=(0,), label=(1,)))


def is_three_lines(lines: Sequence[str]) -> bool:
    marked = sum(_PLACEHOLDER in line for line in lines)
    return len(lines) / 4 <= marked <= len(lines) / 2 and any(_PLACEHOLDER in line for line in lines[:4])


def read_three_lines(text: TextStream, reading: Reading) -> Table:
    """Read a sentence with `$T$`, then its aspect and its label. Of several `$T$`, the first is rated."""

    def blocks() -> Iterator[list[tuple[int, str]]]:
        block: list[tuple[int, str]] = []
        for number, line in chain.from_iterable(text.numbered_lines()):
            if block and line.strip() and (_PLACEHOLDER in line or len(block) == 3):
                yield block
                block = []
            if line.strip():
                block.append((number, line.strip()))
        if block:
            yield block

    def rows() -> Iterator[tuple[int, Row]]:
        for (number, sentence), *rest in blocks():
            if _PLACEHOLDER in sentence and len(rest) >= (2 if reading.labelled else 1):
                term, start = rest[0][1], sentence.index(_PLACEHOLDER)
                label = rest[1][1] if len(rest) > 1 else ""
                yield number, (sentence.replace(_PLACEHOLDER, term), term, start, start + len(term), label)
            elif reading.labelled:
                reading.skip(number, "not a sentence with $T$, then an aspect, then a label")
            else:
                yield number, (sentence, None, None, None, None)

    return Table(_SPAN_HEADER, in_batches(rows()), _SPAN_ROLES)


def _tagged_token(line: str) -> tuple[str, str, str | None] | None:
    """Return a line's token, its place in a span (B, I, E, S, T or O) and its rating."""
    fields = line.split("\t" if "\t" in line else None)
    fields = [field.strip() for field in fields if field.strip()]
    for position in range(1, len(fields) if len(fields) <= 5 else 0):
        if len(fields) - position <= 2 and (tag := _TAG.fullmatch(fields[position])):
            rating = fields[-1] if position < len(fields) - 1 else tag[2]
            is_rated = rating and rating not in _NO_RATING and rating.lower() not in _BARE_TAGS
            return fields[0], tag[1] or "O", rating if is_rated else None
    return None


def is_token_lines(lines: Sequence[str]) -> bool:
    tokens = [token for token in map(_tagged_token, lines) if token and " " not in token[0]]
    places = [place for _, place, _ in tokens]
    return (
        len(tokens) >= 0.8 * len(lines) and "O" in places and any(re.search(r"\s[BST][-_]", x) for x in lines)
    )


def read_token_lines(text: TextStream, reading: Reading) -> Table:
    lines = (entry for entry in chain.from_iterable(text.numbered_lines()) if not _is_comment(entry[1]))
    rows: list[tuple[int, tuple[str, str | None, int | None, int | None, str | None]]] = []
    for is_filled, group in groupby(lines, key=lambda entry: bool(entry[1].strip())):
        if not is_filled:
            continue
        block = list(group)
        tokens = [token for _, line in block if (token := _tagged_token(line))]
        if len(tokens) < len(block):
            number, line = next(entry for entry in block if not _tagged_token(entry[1]))
            reading.skip(number, f"a sentence with a line that is not a token and a tag: {quoted(line)}")
            continue
        sentence, offsets = join_tokens([word for word, _, _ in tokens])
        spans = [(offsets[first][0], offsets[last][1], label) for first, last, label in _tagged_spans(tokens)]
        rows += [(block[0][0], (sentence, sentence[a:b], a, b, label)) for a, b, label in spans]
        if not spans:
            rows.append((block[0][0], (sentence, None, None, None, None)))
    # Some files repeat a sentence for each aspect, marking all of them and rating one.
    seen = {row[:4] for _, row in rows if row[4]}
    kept = []
    for number, row in rows:
        if row[4] or row[1] is None or row[:4] not in seen:
            kept.append((number, row))
            seen.add(row[:4])
    return Table(_SPAN_HEADER, in_batches(kept), _SPAN_ROLES)


def _is_comment(line: str) -> bool:
    return line.startswith("-DOCSTART-") or (line.startswith("# ") and not _tagged_token(line))


def _tagged_spans(tokens: Sequence[tuple[str, str, str | None]]) -> list[tuple[int, int, str | None]]:
    """Return the first token, the last token and the rating of each span."""
    spans: list[tuple[int, int, str | None]] = []
    for index, (_, place, rating) in enumerate(tokens):
        follows = index > 0 and tokens[index - 1][1] in "BIT"
        if follows and (place in "IE" or (place == "T" and rating == spans[-1][2])):
            spans[-1] = (spans[-1][0], index, spans[-1][2] or rating)
        elif place != "O":
            spans.append((index, index, rating))
    return spans

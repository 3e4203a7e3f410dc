"""This module locates aspects in their text, whether a file gives their terms, their offsets or both."""

import ast
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textverdict.data.dataset import text_key
from textverdict.data.readers.cells import cell_text
from textverdict.language.words import Span, is_unspaced, occurrences, word_spans

_TERM_KEYS = ("term", "aspect", "target", "text", "span")
_START_KEYS = ("start", "from", "start_offset", "begin")
_END_KEYS = ("end", "to", "end_offset")
_LABEL_KEYS = ("label", "labels", "polarity", "sentiment")


@dataclass(frozen=True)
class Mention:
    """A mention is an aspect that has not yet been located. Any part may be missing."""

    term: str = ""
    start: int | None = None
    end: int | None = None
    label: str = ""

    @classmethod
    def of(cls, term: object, start: object = None, end: object = None, label: object = None) -> "Mention":
        if isinstance(label, list) and len(label) <= 1:
            label = label[0] if label else None
        return cls(cell_text(term), whole_number(start), whole_number(end), cell_text(label).strip())

    @property
    def has_offsets(self) -> bool:
        return self.start is not None and self.end is not None

    def is_implicit(self, text: str) -> bool:
        """Say whether the term is `NULL`, by which SemEval marks an opinion on something unnamed."""
        return self.term.strip() == "NULL" and ("NULL" not in text or self.end == 0)


def whole_number(cell: object) -> int | None:
    digits = cell_text(cell).strip().removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() and len(digits) < 19 else None


def parse_list(cell: object) -> Sequence[Any] | None:
    """Return the list in a cell, even one written out in JSON or Python, or None if it holds no list."""
    if isinstance(cell, list | tuple):
        return cell
    if not isinstance(cell, str) or not cell.lstrip().startswith("["):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(cell.strip())
            # Escapes can spell half a character, which no file could be written with.
            json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list) else None
    return None


def to_mention(entry: object) -> Mention | None:
    """Read one entry of a list of aspects: a term, a record, `[start, end, label]` or `[term, label]`."""
    if isinstance(entry, str):
        return Mention(entry)
    if isinstance(entry, Mapping):
        keys = (_TERM_KEYS, _START_KEYS, _END_KEYS, _LABEL_KEYS)
        fields = {str(key).strip().lower(): value for key, value in entry.items() if value is not None}
        term, start, end, label = (next((fields[k] for k in names if k in fields), None) for names in keys)
        mention = Mention.of(term, start, end, label)
        return mention if mention.term or mention.has_offsets else None
    if isinstance(entry, list | tuple) and len(entry) in (2, 3):
        if whole_number(entry[0]) is not None and whole_number(entry[1]) is not None:
            return Mention.of(None, *entry)
        if len(entry) == 2 and isinstance(entry[0], str):
            return Mention.of(entry[0], label=entry[1])
    return None


def matches(text: str, term: str) -> list[Span]:
    """Return where `term` occurs, by the strictest rule that finds it at all."""
    text, term = text.replace("\xa0", " "), term.replace("\xa0", " ")
    return (
        list(occurrences(text, term))
        or list(occurrences(text, term, any_case=True))
        or list(occurrences(text, term, whole_word=False, any_case=True))
    )


def locate(text: str, mention: Mention, taken: Collection[Span] = ()) -> tuple[Span | None, bool]:
    """Return the span of `mention`, and whether its offsets had to be corrected."""
    term = mention.term.strip()
    if mention.start is None or mention.end is None:
        found = matches(text, term)
        if all(span in taken for span in found):
            found = [span for span in occurrences(text, term, any_case=True) if span not in taken] or found
        return next((span for span in found if span not in taken), found[0] if found else None), False
    start, end = mention.start, mention.end
    selected = text[start:end] if 0 <= start < end <= len(text) else ""
    if not term and (recounted := _from_utf16(text, start, end)):
        return recounted, True
    is_padded = selected != selected.strip() and selected != mention.term
    if selected.strip() and (not term or (text_key(selected) == text_key(term) and not is_padded)):
        return (start, end), False
    nearest = min(matches(text, term), key=lambda span: abs(span[0] - start), default=None)
    return nearest, nearest is not None


def _from_utf16(text: str, start: int, end: int) -> Span | None:
    """Convert offsets that count an emoji as two, as browsers do, if only then they select whole words."""
    if text.isascii() or not 0 <= start < end:
        return None
    units = text.encode("utf-16-le", "surrogatepass")
    first, last = (len(units[: 2 * offset].decode("utf-16-le", "ignore")) for offset in (start, end))
    if last == end or 2 * end > len(units) or first == last:
        return None
    words = word_spans(text)
    starts, ends = {word[0] for word in words}, {word[1] for word in words}
    return (
        (first, last) if first in starts and last in ends and not (start in starts and end in ends) else None
    )


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    """Join `tokens` into a text, and return it with their spans. Scripts without spaces get none."""
    text = ""
    spans = []
    for token in tokens:
        if text and token and not (is_unspaced(text[-1]) and is_unspaced(token[0])):
            text += " "
        spans.append((len(text), len(text) + len(token)))
        text += token
    return text, spans

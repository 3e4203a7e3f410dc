"""This module splits text into sentences, in any script that marks their ends."""

import re
from bisect import bisect_right

from textverdict.language.words import Span

_END = re.compile(
    r"""(?P<stop>[.!?…؟।۔]+)["'”’)\]]*(?P<gap>\s*)
      | [。！？]+[”’」』）]*\s*
      | (?P<line>[\n\r\u2028\u2029]\s*)
      | <br\s?/?>\s*""",
    re.VERBOSE,
)
# A full stop after one of these, or after a single letter, does not end a sentence.
_ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[^\W\d]|mrs?|ms|dr|st|vs|approx|incl|esp|sra?|bzw)$", re.IGNORECASE
)
_LONGEST_ABBREVIATION = 6


def sentence_starts(text: str) -> list[int]:
    """Return the offset at which each sentence starts. The first is always 0."""
    return [0, *(end.end() for end in _END.finditer(text) if end.end() < len(text) and _ends_sentence(end))]


def sentence_around(text: str, starts: list[int], span: Span) -> Span:
    """Return the span of the sentences that `span` touches, without the whitespace around them."""
    after = bisect_right(starts, span[1] - 1)
    start, end = (
        starts[bisect_right(starts, span[0]) - 1],
        starts[after] if after < len(starts) else len(text),
    )
    part = text[start:end]
    return min(end - len(part.lstrip()), span[0]), max(start + len(part.rstrip()), span[1])


def _ends_sentence(end: re.Match[str]) -> bool:
    text, following = end.string, end.string[end.end() : end.end() + 2]
    if end["line"]:
        # A line that goes on in lower case was only wrapped.
        return end["line"].count("\n") > 1 or not following[0].islower()
    if not end["stop"]:
        return True
    if not end["gap"] and not (following.istitle() and following.isalpha()):
        return False
    if end["stop"] == ".":
        return not _ABBREVIATION.search(text, max(end.start() - _LONGEST_ABBREVIATION, 0), end.start())
    return not (end["stop"][-1] in ".…" and following[0].islower())

"""Words with their offsets, in any script."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

Span = tuple[int, int]

# Every character is of one kind. A sign (punctuation, an emoji, an ideograph) is a word by itself.
BLANK, LETTER, MARK, SIGN = " ", "w", "m", "s"

# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, kana, and the blocks of Han.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x20000, 0x323AF),
)
_ROOM_PER_WORD = 30
_JOINERS = "\u200c\u200d"


def is_unspaced(character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in _UNSPACED)


def kind_of(character: str) -> str:
    category = unicodedata.category(character)
    if "\ufe00" <= character <= "\ufe0f":  # A variation selector only picks how an emoji is drawn.
        return BLANK
    if category[0] == "M" or character in _JOINERS:
        return MARK
    if character.isspace() or category in ("Cc", "Cf"):
        return BLANK
    return LETTER if (character.isalnum() or character == "_") and not is_unspaced(character) else SIGN


class _Kinds(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        self[code] = kind_of(chr(code))
        return self[code]


_KINDS = _Kinds({ord("'"): "'", ord("’"): "'"})
_WORD = re.compile(r"[wm]+(?:'[wm]+)*|[s']m*")


def word_spans(text: str, edges: Iterable[int] = ()) -> list[Span]:
    """The words of `text`. No word crosses one of `edges`."""
    kinds = text.translate(_KINDS)
    cuts = sorted({0, len(text), *edges})
    return [match.span() for start, end in pairwise(cuts) for match in _WORD.finditer(kinds, start, end)]


def words_around(text: str, start: int, end: int, reach: int) -> tuple[list[Span], int, int]:
    """A span's words with up to `reach` more on each side, and which of them (end exclusive) are its own."""
    # Looking only so far keeps the cost per aspect flat in a long text.
    low, high = max(start - _ROOM_PER_WORD * reach, 0), end + _ROOM_PER_WORD * reach

    def words(left: int, right: int) -> list[Span]:
        return [(left + a, left + b) for a, b in word_spans(text[left:right])]

    before, inside = words(low, start)[-reach:], words(start, end) or [(start, end)]
    return [*before, *inside, *words(end, high)[:reach]], len(before), len(before) + len(inside)


def splits_word(text: str, edge: int) -> bool:
    return 0 < edge < len(text) and text[edge - 1 : edge + 1].translate(_KINDS) in ("ww", "wm", "mw", "mm")


def occurrences(
    text: str, term: str, *, whole_word: bool = True, any_case: bool = False, plural: bool = False
) -> Iterator[Span]:
    """Yield the spans where `term` occurs. In a script without spaces, any match is a whole word.

    With `plural`, the term may also have a regular English plural ending.

    >>> list(occurrences("Batteries, battery", "battery", any_case=True, plural=True))
    [(0, 9), (11, 18)]
    """
    if not term:
        return
    forms = [*_plurals(term), term] if plural else [term]
    pattern = re.compile("|".join(map(re.escape, forms)), re.IGNORECASE if any_case else 0)
    position = 0
    while match := pattern.search(text, position):
        if whole_word and (splits_word(text, match.start()) or splits_word(text, match.end())):
            position = match.start() + 1
        else:
            yield match.span()
            position = match.end()


def _plurals(term: str) -> list[str]:
    """Return the plurals that the ending of `term` allows, so that "plan" does not match "planes"."""
    endings = {
        r"(?<=[^aeiou])y$": "ies",
        r"(?<=[sxzo])$|(?<=[cs]h)$": "es",
        r"(?<=[la])f$|(?<=i)fe$": "ves",
        r"(?<=[a-rt-z])$": "s",
    }
    forms = (re.sub(end, plural, term, flags=re.IGNORECASE) for end, plural in endings.items())
    return [form for form in forms if form != term]

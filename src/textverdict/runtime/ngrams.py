"""This module counts word and character n-grams, a few hundred thousand characters at a time.

No n-gram ever becomes a Python string. Each is a 48-bit hash, worked out with whole-array arithmetic,
which is several times faster than a dictionary and needs no compiler. Saved vocabularies hold these
hashes, so the arithmetic here is part of the model format.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from textverdict.arrays import Hashes, Integers
from textverdict.language.words import BLANK, LETTER, MARK, Span, kind_of

Unit = Literal["words", "characters"]

HASH_BITS = 48
_ROW_SHIFT, _HASH_SHIFT = np.uint64(HASH_BITS), np.uint64(64 - HASH_BITS)
_HASH_MASK = np.uint64((1 << HASH_BITS) - 1)
# A chunk's arrays stay in the CPU's cache, and its row numbers fit in the bits above a hash.
_CHUNK_CHARACTERS, _CHUNK_ROWS = 1 << 17, 1 << 15
_BASE, _MIXER = 0x9E3779B97F4A7C15, np.uint64(0xD6E8FEB86659FD93)
_BLANK, _LETTER, _MARK = ord(BLANK), ord(LETTER), ord(MARK)
# This caches the kind of each code point once it is met. A 0 means that it is not yet known.
_KINDS = np.zeros(0x110000, dtype=np.uint8)


@dataclass(frozen=True)
class Counts:
    """This holds the distinct n-grams of some texts, text by text and sorted by hash within each text."""

    sizes: Integers  # (texts,): how many entries below belong to each
    hashes: Hashes
    counts: Integers


def count_ngrams(texts: Sequence[str], unit: Unit, shortest: int, longest: int) -> Iterator[Counts]:
    """Yield the n-gram counts for each chunk of `texts`, in order."""
    for chunk in _chunks(texts):
        folded = list(map(fold, chunk))
        units, sizes = _words(folded)[:2] if unit == "words" else _characters(folded)
        rows = np.repeat(np.arange(len(chunk), dtype=np.uint64) << _ROW_SHIFT, sizes)
        keys = []
        for length, grams in _ngrams(units, shortest, longest):
            first_rows = rows[: len(grams)]
            keys.append((first_rows | grams)[first_rows == rows[length - 1 :]])
        yield _tally(np.concatenate(keys), len(chunk))


def located_ngrams(folded: str, unit: Unit, shortest: int, longest: int) -> tuple[Hashes, list[Span]]:
    """Return the hash and span of every n-gram in a folded text. Padding spaces lie just outside the text."""
    if unit == "words":
        units, _, *edges = _words([folded])
        starts, ends = (edge.tolist() for edge in edges)
    else:
        units = _characters([folded])[0]
        starts = [
            -1,
            *(place for run in re.finditer(r"\S+", folded) for place in range(run.start(), run.end() + 1)),
        ]
        ends = [start + 1 for start in starts]
    hashes: list[Hashes] = []
    spans: list[Span] = []
    for length, grams in _ngrams(units[: len(starts)], shortest, longest):
        hashes.append(grams)
        spans += zip(starts, ends[length - 1 :], strict=False)
    return np.concatenate(hashes), spans


def fold(text: str) -> str:
    """Normalise a text to NFKC and lower case."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).lower()


def _ngrams(units: Hashes, shortest: int, longest: int) -> Iterator[tuple[int, Hashes]]:
    grams = units
    for length in range(1, longest + 1):
        if length > 1:
            grams = _mix(grams[:-1] * np.uint64(_BASE) + units[length - 1 :])
        if length >= shortest:
            yield length, grams >> _HASH_SHIFT


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text)
        if characters >= _CHUNK_CHARACTERS or end - start == _CHUNK_ROWS or end == len(texts):
            yield texts[start:end]
            start, characters = end, 0


def _code_points(text: str) -> Integers:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


def _characters(texts: Sequence[str]) -> tuple[Hashes, Integers]:
    padded = [f" {' '.join(text.split())} " for text in texts]
    return _mix(_code_points("".join(padded)).astype(np.uint64)), np.array([len(text) for text in padded])


def _words(texts: Sequence[str]) -> tuple[Hashes, Integers, Integers, Integers]:
    """Return each word's hash, each text's word count, and each word's start and end in the joined texts."""
    codes = _code_points(f" {' '.join(texts)} ")
    kinds = _KINDS.take(codes)
    if not kinds.all():
        for code in np.unique(codes[kinds == 0]).tolist():
            _KINDS[code] = ord(kind_of(chr(code)))
        kinds = _KINDS.take(codes)
    before, after = kinds[:-1], kinds[1:]
    joined = (after == _LETTER) & ((before == _LETTER) | (before == _MARK)) | (after == _MARK) & (
        before != _BLANK
    )
    # Both are one less than the index of the character that they name.
    starts = np.flatnonzero((after != _BLANK) & ~joined)
    ends = np.flatnonzero((before != _BLANK) & ~joined)

    # A word is a polynomial in its code points: a difference of running sums, shifted back to power 0.
    powers, inverse_powers = _powers(max(len(codes), 2 * _CHUNK_CHARACTERS).bit_length())
    sums = np.cumsum(codes * powers[: len(codes)])
    hashes = _mix((sums.take(ends) - sums.take(starts)) * inverse_powers.take(starts))
    offsets = np.cumsum([0] + [len(text) + 1 for text in texts])
    return hashes, np.diff(np.searchsorted(starts, offsets)), starts, ends


@lru_cache(maxsize=1)
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """Return the powers of the base and of its inverse, modulo 2**64."""
    forward, backward = (
        np.full(1 << bits, base, dtype=np.uint64) for base in (_BASE, pow(_BASE, -1, 1 << 64))
    )
    return np.cumprod(forward), np.cumprod(backward)


def _mix(values: Hashes) -> Hashes:
    values = values * _MIXER
    values ^= values >> np.uint64(32)
    values *= _MIXER
    return values


def _tally(keys: Hashes, texts: int) -> Counts:
    keys.sort()
    is_first = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    firsts = np.flatnonzero(is_first)
    distinct = keys.take(firsts)
    offsets = np.searchsorted(distinct, np.arange(texts + 1, dtype=np.uint64) << _ROW_SHIFT)
    return Counts(np.diff(offsets), distinct & _HASH_MASK, np.diff(firsts, append=len(keys)).astype(np.int32))

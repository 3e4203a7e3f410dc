"""This module finds the texts that are equal by `text_key`, quickly enough for a million rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from textverdict.data.dataset import Dataset, text_key

Rows = NDArray[np.intp]
Hashes = NDArray[np.int64]

# Small enough for a chunk to stay in the processor's cache.
_CHUNK_TEXTS = 1000
# No other character folds to these, unlike the "ss" of "ß". NUL parts the texts.
_OUTLINE = b"bcdegmopqruvxzBCDEGMOPQRUVXZ0123456789\0"
_OTHERS = bytes(set(range(256)) - set(_OUTLINE))
_LOWER = bytes(range(256)).lower()


def key_hashes(texts: Sequence[str]) -> Hashes:
    """Return a number per text, equal where `text_key` is. The numbers mean nothing outside this call.

    Making a key takes microseconds, so only texts that differ and yet share an outline get one.
    """
    _, firsts, copy_of = np.unique(_hashes(texts, len(texts)), return_index=True, return_inverse=True)
    # In the order of the file, which is also their order in memory.
    rows = np.sort(firsts)
    distinct = texts if len(rows) == len(texts) else [texts[row] for row in rows.tolist()]
    chunks = (distinct[start : start + _CHUNK_TEXTS] for start in range(0, len(rows), _CHUNK_TEXTS))
    hashes = _hashes(chain.from_iterable(map(_outlines, chunks)), len(rows))
    ordered = np.sort(hashes)
    doubtful = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).tolist()
    # In a tuple, a key hashes unlike an outline of the same letters.
    hashes[doubtful] = _hashes(((text_key(distinct[index]),) for index in doubtful), len(doubtful))
    by_row = np.empty(len(texts), np.int64)
    by_row[rows] = hashes
    return by_row[firsts[copy_of]]


def _hashes(values: Iterable[Hashable], count: int) -> Hashes:
    return np.fromiter(map(hash, values), np.int64, count)


def _outlines(texts: Sequence[str]) -> list[bytes]:
    """Reduce texts in bulk to some of their letters, so that texts with equal keys have equal outlines."""
    outlines = "\0".join(texts).encode("ascii", "ignore").translate(_LOWER, _OTHERS).split(b"\0")
    return outlines if len(outlines) == len(texts) else _outlines([text.replace("\0", "") for text in texts])


def first_rows(hashes: Hashes) -> Rows:
    """Return, for each row, the first row that has the same text."""
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first[inverse]


def conflicts(dataset: Dataset, first: Rows) -> dict[int, int]:
    """Map the first row of each text that is labelled in two ways to a row that disagrees with it."""
    repeats = np.flatnonzero(first != np.arange(len(first)))
    if dataset.task == "aspect":
        return _aspect_conflicts(dataset, first, repeats)
    targets = dataset.targets
    found: dict[int, int] = {}
    for original, row in zip(first[repeats].tolist(), repeats.tolist(), strict=True):
        if targets[row] != targets[original] and (
            dataset.task == "text" or set(targets[row]) != set(targets[original])
        ):
            found.setdefault(original, row)
    return found


def _aspect_conflicts(dataset: Dataset, first: Rows, repeats: Rows) -> dict[int, int]:
    """Find spans with two labels. Copies of a sentence that rate different spans do not conflict."""
    suspects = {*repeats.tolist(), *first[repeats].tolist()}
    suspects.update(
        row for row, aspects in enumerate(dataset.aspects) if len({a.start for a in aspects}) < len(aspects)
    )
    labels: dict[int, dict[tuple[int, str], str]] = defaultdict(dict)
    found: dict[int, int] = {}
    for row in sorted(suspects):
        text, original = dataset.texts[row], int(first[row])
        for aspect in dataset.aspects[row]:
            # Offsets into the key, since copies may differ in their blanks.
            span = len(text_key(text[: aspect.end])), text_key(text[aspect.start : aspect.end])
            if aspect.label is not None and labels[original].setdefault(span, aspect.label) != aspect.label:
                found.setdefault(original, row)
    return found

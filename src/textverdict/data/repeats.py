"""Which texts are equal by `text_key`, found quickly enough for a million rows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from textverdict.data.dataset import Dataset, text_key

Rows = NDArray[np.intp]
Hashes = NDArray[np.int64]

# Small enough for a chunk to stay in the processor's cache.
_CHUNK_TEXTS = 1000
_FOLD_ASCII = bytes(ord(text_key(chr(byte)) or " ") if byte < 128 else byte for byte in range(256))


def key_hashes(texts: Sequence[str]) -> Hashes:
    """A number per text, equal where `text_key` is. The numbers mean nothing to another process."""
    hashes = np.empty(len(texts), np.int64)
    for start in range(0, len(texts), _CHUNK_TEXTS):
        chunk = texts[start : start + _CHUNK_TEXTS]
        hashes[start : start + len(chunk)] = list(map(hash, _keys(chunk)))
    return hashes


def _keys(texts: Sequence[str]) -> list[bytes]:
    """`text_key` of each text. ASCII letters and blanks are folded in bulk, which spares splitting words."""
    encoded = [text.encode() if text.isascii() else _folded(text) for text in texts]
    # UTF-8 never holds the byte 0xff.
    joined = np.frombuffer(b"\xff".join(encoded).translate(_FOLD_ASCII), np.uint8)
    blank = joined == ord(" ")
    blank[1:] &= blank[:-1].copy()
    blank[:1] = False
    return [key.strip() for key in joined[~blank].tobytes().split(b"\xff")]


def _folded(text: str) -> bytes:
    # The space is the only blank that counts as printable.
    return (text.casefold() if text.isprintable() else text_key(text)).encode(errors="surrogatepass")


def first_rows(hashes: Hashes) -> Rows:
    """For each row, the first row that has the same text."""
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first[inverse]


def conflicts(dataset: Dataset, first: Rows) -> dict[int, int]:
    """The first row of each text that is labelled in two ways, and a row that disagrees with it."""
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
    """Copies of a sentence may rate different spans; only one span with two labels is a conflict."""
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

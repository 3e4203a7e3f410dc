"""Some labels are polarities: words for praise, for a fault, or for neither."""

import re
from collections.abc import Sequence

_SPELLINGS = {
    1: re.compile(r"(very[ _-])?(pos|posit\w+|pozitif|good|great|praise|like|olumlu|正面|积极|好评?|\+)"),
    0: re.compile(r"neu|neutr\w+|nötr|中性|中立|中评"),
    -1: re.compile(
        r"(very[ _-])?(neg|n[eé]gat\w+|bad|poor|fault|complaint|dislike|olumsuz|负面|消极|差评?|-)"
    ),
}
# Other scales, such as 0, 1 and 2, do not say which number is which.
_NUMBERS = {"-1": -1, "0": 0, "1": 1, "+1": 1}


def polarity_of(label: str) -> int | None:
    """Return 1 for a word of praise, -1 for a word for a fault, 0 for a neutral one, and otherwise None."""
    return next((sign for sign, words in _SPELLINGS.items() if words.fullmatch(label.lower())), None)


def as_polarities(labels: Sequence[str]) -> list[int] | None:
    """Return each label's polarity, or None unless every label is a different one.

    >>> as_polarities(["NEG", "POS"]), as_polarities(["-1", "0", "1"]), as_polarities(["food", "good"])
    ([-1, 1], [-1, 0, 1], None)
    """
    signs = [
        sign for sign in map(_NUMBERS.get if "-1" in labels else polarity_of, labels) if sign is not None
    ]
    return signs if len(set(signs)) == len(labels) else None


def same_polarities(labels: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Map labels to the `known` ones of the same polarity. It is empty unless both sets are polarities."""
    by_sign = dict(zip(as_polarities(known) or (), known, strict=False))
    pairs = zip(labels, as_polarities(labels) or (), strict=False)
    return {label: by_sign[sign] for label, sign in pairs if sign in by_sign}

"""This module decides which of a model's labels are positive and which are negative."""

import math
from collections.abc import Sequence

from textverdict.errors import InputError
from textverdict.language.polarity import polarity_of


def polarities(
    labels: Sequence[str], positive: Sequence[str] = (), negative: Sequence[str] = ()
) -> dict[str, int]:
    """Give each label a polarity of 1, 0 or -1. Numeric labels are a scale whose middle is neutral."""
    for label in (*positive, *negative):
        if label not in labels or (label in positive and label in negative):
            raise InputError(
                f"'{label}' is not one of the model's labels ({', '.join(labels)}), or is on both sides. "
                "Check --positive and --negative."
            )
    if positive or negative:
        return {label: (label in positive) - (label in negative) for label in labels}
    if numbers := _numbers(labels):
        middle = (min(numbers) + max(numbers)) / 2
        return {
            label: (number > middle) - (number < middle)
            for label, number in zip(labels, numbers, strict=True)
        }
    signs = {label: polarity_of(label) or 0 for label in labels}
    if not any(signs.values()):
        raise InputError(
            f"Cannot tell which of the model's labels ({', '.join(labels)}) are praise and which are faults. "
            "Name them with --positive and --negative."
        )
    return signs


def _numbers(labels: Sequence[str]) -> list[float]:
    try:
        numbers = [float(label) for label in labels]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []

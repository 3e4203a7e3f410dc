"""These functions word parts of the warnings about a data set."""

from collections.abc import Sequence

from textverdict.data.dataset import Dataset
from textverdict.language.printable import printable

EXAMPLES_SHOWN = 3
_QUOTED_CHARACTERS = 80


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    cut = "..." if len(text) > _QUOTED_CHARACTERS else ""
    return f"'{printable(text[:_QUOTED_CHARACTERS])}{cut}'"


def listed(examples: Sequence[str], total: int, shown: int = EXAMPLES_SHOWN) -> str:
    """List the first few of `total` things."""
    rest = [f"and {total - shown:,} more"] if total > shown else []
    return ", ".join([*examples[:shown], *rest])


def place(dataset: Dataset, row: int) -> str:
    where = row + 1 if dataset.places is None else dataset.places[row]
    return printable(where) if isinstance(where, str) else f"row {where}"

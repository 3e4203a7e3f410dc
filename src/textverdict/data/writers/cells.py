"""The output formats share these functions, which convert cells to text or JSON and name columns."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time

Row = Sequence[object]
WriteRows = Callable[[Iterable[Row]], None]

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return encodable(cell)
    if cell is None:
        return ""
    if isinstance(cell, bool | list | tuple | dict):
        return as_json(cell)
    return str(cell)


def as_json(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_json_fallback)
    except ValueError:
        text = json.dumps(_finite(value), ensure_ascii=False, default=_json_fallback)
    return encodable(text)


def encodable(text: str) -> str:
    """Replace lone surrogates, such as a cut-off emoji leaves, since UTF-8 cannot encode them."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Make column names unique and not blank. A name that is already both never changes."""
    names: list[str] = []
    given = [encodable(name) for name in columns]
    taken = set(given)
    seen: set[str] = set()
    for position, original in enumerate(given, 1):
        name = original
        if original in seen or not original.strip():
            name = stem = original if original.strip() else f"column_{position}"
            copy = 1
            while name in taken:
                copy += 1
                name = f"{stem}_{copy}"
        seen.add(original)
        taken.add(name)
        names.append(name)
    return names


def _json_fallback(value: object) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _finite(value: object) -> object:
    """Replace NaN and infinity with None, since JSON has neither."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

"""This module decides which spellings are one label, and which cells hold several labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from textverdict.data.dataset import Task
from textverdict.data.readers.cells import cell_text, is_number
from textverdict.data.readers.reading import listed, quoted
from textverdict.data.readers.spans import parse_list

# Three zeros after a comma are thousands.
_WHOLE = re.compile(r"([-+]?\d+)(\.0*|,00?)")
_HALF_STEPS = re.compile(r"\d+,[05]0?")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# NumPy prints a list without commas, which Python would read as one long string.
_SPACED_LIST = re.compile(r"""\[\s*(('[^']*'|"[^"]*"|\d+)\s+)+('[^']*'|"[^"]*"|\d+)\s*\]""")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_JOINERS = ";|,#"
_BIT = r"(?:[01](?:\.0*)?|true|false)"
_VECTOR = re.compile(rf"[\[(]\s*{_BIT}([\s,]+{_BIT})+\s*[\])]|{_BIT}([\s,;|]+{_BIT}){{2,}}", re.IGNORECASE)


def trimmed(label: str) -> str:
    return label.strip().strip(_INVISIBLE).strip()


def label_key(label: str, *, numeric: bool) -> str:
    """Return a key that is equal for all spellings of one label."""
    if numeric:
        return _without_zeros(label).replace(",", ".")
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def _without_zeros(number: str) -> str:
    whole = _WHOLE.fullmatch(number)
    return whole[1] if whole else number


def are_numbers(labels: Iterable[str]) -> bool:
    """Say whether labels are numbers, allowing for an occasional word such as `NA`."""
    kinds = Counter(map(is_number, labels))
    return kinds[True] > kinds[False]


def common_spellings(counts: Mapping[str, int], warnings: list[str]) -> dict[str, str]:
    """Map each spelling of a label to the commonest one."""
    numeric = are_numbers(counts)
    alike = defaultdict(list)
    for label in counts:
        alike[label_key(label, numeric=numeric and is_number(label))].append(label)
    spellings = {}
    merged = []
    for variants in alike.values():
        chosen = max(variants, key=counts.__getitem__)
        if numeric and is_number(chosen):
            chosen = _without_zeros(chosen)
        elif len(variants) > 1:
            merged.append(f"{listed(v for v in variants if v != chosen)} as {quoted(chosen)}")
        spellings.update(dict.fromkeys(variants, chosen))
    if merged:
        more = f"; and {len(merged) - 5} more" if len(merged) > 5 else ""
        warnings.append(
            f"Labels that differ only in case or blanks are one: read {'; '.join(merged[:5])}{more}."
        )
    return spellings


def written_list(cell: str) -> tuple[str, ...] | None:
    """Return the names in a JSON or Python list, set or tuple, or None if the cell is none of those."""
    if cell.startswith('{"') and (wrapped := parse_list(f"[{cell}]")) and isinstance(wrapped[0], dict):
        return _names(answer_names(wrapped[0])) or None
    if cell[:1] + cell[-1:] in ("{}", "()") and (len(cell) == 2 or cell[1] in "'\""):
        cell = f"[{cell[1:-1]}]"
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    names: Iterable[object] | None
    if _SPACED_LIST.fullmatch(cell):
        names = [single or double for single, double in _QUOTED.findall(cell)] or cell[1:-1].split()
    else:
        names = parse_list(cell)
    if names is None:
        return None
    return _names(name for entry in names for name in answer_names(entry) or [cell_text(entry)])


def answer_names(answer: object) -> list[str]:
    """Return the labels in one of Label Studio's or doccano's answers, such as `{"choices": ["a", "b"]}`."""
    keys = ("choices", "taxonomy", "rating", "label")
    given: object = (
        next((answer[key] for key in keys if key in answer), []) if isinstance(answer, dict) else []
    )
    # A taxonomy's answer is a path from its root.
    paths = (
        entry if isinstance(entry, list) else [entry]
        for entry in (given if isinstance(given, list) else [given])
    )
    return [" > ".join(map(cell_text, path)) for path in paths]


def are_vectors(cells: Iterable[str]) -> bool:
    """Say whether the cells are lists of 0s and 1s, which mark labels by position and give no names."""
    filled = [cell for cell in cells if cell != "[]"]
    return sum(bool(_VECTOR.fullmatch(cell)) for cell in filled) > 0.9 * len(filled)


def are_joined_by_blanks(cells: Collection[str]) -> bool:
    """Say whether nearly all words of the cells that have several are also cells by themselves."""
    words = {word for cell in cells if " " in cell for word in cell.split()}
    return sum(word in cells for word in words) > 0.8 * len(words)


def _names(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(trimmed, parts)))


def split_cells(cells: Collection[str], task: Task | None) -> dict[str, tuple[str, ...]] | None:
    """Return the labels in each of a column's distinct `cells`, or None if they are not sets."""
    lists = {cell: written_list(cell) for cell in cells}
    bracketed = [cell for cell in cells if cell[0] + cell[-1] == "[]"]
    written = sum(names is not None for names in lists.values())
    # Label Studio writes one choice plainly, and wraps only several.
    has_choices = any(names and cell.startswith('{"choices"') for cell, names in lists.items())
    are_bare_lists = len(bracketed) == len(cells) and any("," in cell for cell in cells)
    if written * 2 >= len(cells) > 0 or has_choices or are_bare_lists:
        unquoted = {cell: _names(cell[1:-1].split(",")) for cell in bracketed}
        return {
            cell: unquoted.get(cell, (cell,)) if names is None else names for cell, names in lists.items()
        }
    if task == "text":
        return None
    joiners = [joiner for joiner in _JOINERS if any(joiner in cell for cell in cells)]
    # In `C#`, `#sale` and `Form #2`, the sign is part of a name.
    if any(re.search(r"(^|[\s;|,])#|#($|[\s;|,])", cell) for cell in cells):
        joiners.remove("#")
    recurrence = {joiner: _recurrence(cells, joiner) for joiner in joiners}
    joiner = max(recurrence, key=recurrence.__getitem__, default=None)
    if joiner and (task == "multilabel" or (recurrence[joiner] > 0.5 and not _are_decimals(cells, joiner))):
        return {cell: _names(cell.split(joiner)) for cell in cells}
    if task != "multilabel":
        return None
    by_blanks = are_joined_by_blanks(cells)
    return {cell: tuple(cell.split()) if by_blanks else (cell,) for cell in cells}


def _recurrence(cells: Collection[str], joiner: str) -> float:
    """Return the share of joined parts that also stand alone, or in other sets."""
    alone = {cell.casefold() for cell in cells if joiner not in cell}
    sets = {frozenset(_names(cell.casefold().split(joiner))) for cell in cells if joiner in cell}
    parts = Counter(part for names in sets for part in names)
    in_company_counts = not all(map(is_number, cells)) and (len(sets) > 3 or not alone.isdisjoint(parts))
    recurring = sum(part in alone or (in_company_counts and count > 1) for part, count in parts.items())
    return recurring / max(1, len(parts))


def _are_decimals(cells: Collection[str], joiner: str) -> bool:
    """Say whether cells are decimals whose parts recur by chance, such as ratings in half steps."""
    joined = [cell for cell in cells if joiner in cell]
    in_half_steps = len(joined) > 1 and all(map(_HALF_STEPS.fullmatch, joined))
    return all(map(is_number, cells)) and (in_half_steps or all(map(_WHOLE.fullmatch, joined)))

"""The user may list the themes, with `--theme` or in a file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from textverdict.data.readers import ReadOptions
from textverdict.data.readers.decoding import choose_encoding
from textverdict.data.readers.reading import Reading, quoted
from textverdict.errors import InputError
from textverdict.options.shared import PathLike
from textverdict.reviews.results import OTHER, OVERALL
from textverdict.reviews.store import storable

_MOST_THEMES = 100
_EXAMPLE = '"delivery: shipping, courier, arrived late"'


def own_themes(
    given: Sequence[str], listed: PathLike | Mapping[str, str | Sequence[str]] | Sequence[str] | None
) -> dict[str, list[str]]:
    """Map each theme's name to its words.

    >>> own_themes(["Price: cost, worth the money", "delivery"], None)
    {'Price': ['cost', 'worth the money'], 'delivery': []}
    """
    entries = [*map(_split, given)]
    if isinstance(listed, Mapping):
        entries += [(name, w if isinstance(w, str) else ",".join(w)) for name, w in listed.items()]
    elif listed is not None:
        entries += map(_split, listed if isinstance(listed, list | tuple) else _lines(Path(str(listed))))
    themes: dict[str, list[str]] = {}
    for written, words in entries:
        if not (name := " ".join(storable(written).split())):
            raise InputError(f"The theme with the words {quoted(words)} has no name. Write it as {_EXAMPLE}.")
        name = name.lower() if name.lower() in (OVERALL, OTHER) else name
        themes.setdefault(name, []).extend(_words(storable(words)))
    if len(themes) > _MOST_THEMES:
        raise InputError(
            f"{len(themes):,} themes are too many. Give up to {_MOST_THEMES}, each as {_EXAMPLE}."
        )
    return themes


def _split(entry: str) -> tuple[str, str]:
    """A colon ends the name. In a line that a spreadsheet saved, the first separator does."""
    name, *words = re.split("[:：]" if re.search("[:：]", entry) else "[\t,;]", entry, maxsplit=1)
    return name.strip().strip('"'), "".join(words)


def _words(listed: str) -> list[str]:
    """Words with no commas between them may be a list or a description, so they count as both."""
    parts = [" ".join(part.split()) for part in re.split('[,;\t"，、]', listed) if part.strip()]
    if len(parts) == 1 and " " in parts[0]:
        parts += [word for word in parts[0].split() if word.lower() not in ENGLISH_STOP_WORDS]
    return parts


def _lines(path: Path) -> Iterable[str]:
    try:
        saved = path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read --themes {path}: {error.strerror}. Name a file of themes.") from error
    text = saved.decode(choose_encoding(saved, Reading(str(path), ReadOptions())), "replace")
    if not (lines := [line for line in text.lstrip("\ufeff").splitlines() if line.strip()]):
        raise InputError(f"{path} lists no themes. Write one on each line, as {_EXAMPLE}.")
    return lines

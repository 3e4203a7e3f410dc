"""This module turns rows of aspects into texts with labelled spans."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from textverdict.data.dataset import Aspect
from textverdict.data.readers.cells import cell_text
from textverdict.data.readers.labels import common_spellings, trimmed
from textverdict.data.readers.reading import Place, Reading, quoted
from textverdict.data.readers.spans import Mention, locate, parse_list, to_mention
from textverdict.data.readers.table import Roles
from textverdict.language.words import Span

OFFSETS_CORRECTED = "Offsets that did not select their term were corrected"


def row_mentions(cell: Callable[[int], object], roles: Roles) -> list[Mention | None] | None:
    """Return a row's aspects, with None for each invalid one, or return None if the row gives none."""
    if roles.spans is not None:
        entries = parse_list(cell(roles.spans))
        if entries is None:
            return [None] if cell_text(cell(roles.spans)).strip() else None
        unrated = parse_list(cell(roles.unrated)) if roles.unrated is not None else None
        return [to_mention(entry) for entry in (*entries, *(unrated or ()))]
    start, end = map(cell, roles.offsets) if roles.offsets else (None, None)
    term = None if roles.term is None else cell(roles.term)
    mention = Mention.of(term, start, end, cell(roles.label[0]) if roles.label else None)
    return [mention] if mention.term.strip() or mention.has_offsets or mention.label else None


def gather_aspects(
    texts: Sequence[str],
    columns: Sequence[Sequence[object]],
    places: Sequence[Place],
    rows: Sequence[int],
    roles: Roles,
    reading: Reading,
) -> tuple[list[int], list[tuple[Aspect, ...]]]:
    """Return each text's first row and its aspects. Where a row holds one aspect, equal texts are merged."""
    first_rows: list[int] = []
    gathered: list[list[Aspect]] = []
    # A span that is labelled twice starts another copy of its text, so that no example is lost.
    copies: defaultdict[str, list[list[Aspect]]] = defaultdict(list)
    uses: defaultdict[str, Counter[Span]] = defaultdict(Counter)

    def new_copy(row: int) -> list[Aspect]:
        first_rows.append(row)
        gathered.append([])
        return gathered[-1]

    for row in rows:
        text, place = texts[row], places[row]
        mentions = row_mentions(lambda column: columns[column][row], roles)  # noqa: B023
        if roles.spans is not None:
            if mentions is None:
                reading.skip(place, "no list of aspects; write [] for none")
                continue
            own = new_copy(row)
            for mention in mentions:
                if aspect := _placed(text, mention, Counter((a.start, a.end) for a in own), place, reading):
                    own.append(aspect)
            continue
        aspect = _placed(text, mentions[0], uses[text], place, reading) if mentions else None
        # A text whose term was not found may well have aspects, so it is no example of having none.
        if mentions and mentions[0] and not aspect and not mentions[0].is_implicit(text):
            continue
        copy = uses[text][aspect.start, aspect.end] if aspect else 0
        if copy == len(copies[text]):
            copies[text].append(new_copy(row))
        if aspect:
            copies[text][copy].append(aspect)
            uses[text][aspect.start, aspect.end] += 1

    counts = Counter(aspect.label for aspects in gathered for aspect in aspects if aspect.label)
    spellings = common_spellings(counts, reading.warnings)
    return first_rows, [
        tuple(Aspect(a.start, a.end, spellings.get(a.label or "")) for a in sorted(aspects, key=_position))
        for aspects in gathered
    ]


def _position(aspect: Aspect) -> tuple[int, int, bool]:
    return aspect.start, aspect.end, aspect.label is None


def _placed(
    text: str, mention: Mention | None, taken: Counter[Span], place: Place, reading: Reading
) -> Aspect | None:
    if mention is None or not (mention.term.strip() or mention.has_offsets):
        reading.skip(place, "an aspect with neither a term nor offsets")
        return None
    if mention.is_implicit(text):
        reading.skip(place, "the target is NULL")
        return None
    span, corrected = locate(text, mention, taken)
    if span is None:
        missing = quoted(mention.term) if mention.term else f"the span {mention.start} to {mention.end}"
        reading.skip(place, f"{missing} is not in the text")
        return None
    if corrected:
        reading.warn_at(place, OFFSETS_CORRECTED)
    label = trimmed(mention.label)
    if not label or label.casefold() == "conflict":
        term = quoted(text[span[0] : span[1]])
        reading.skip(place, f"{term} is labelled conflict" if label else f"{term} has no label")
        return Aspect(*span)
    return Aspect(*span, label)

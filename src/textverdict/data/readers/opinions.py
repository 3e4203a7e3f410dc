"""This module places each row's opinions in its text, and ties them to its aspects."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from textverdict.data.dataset import Aspect, Dataset, Opinion
from textverdict.data.readers.aspects import OFFSETS_CORRECTED, row_mentions
from textverdict.data.readers.cells import cell_text
from textverdict.data.readers.labels import label_key, trimmed
from textverdict.data.readers.reading import Place, Reading, quoted
from textverdict.data.readers.spans import locate, parse_list, to_mention, whole_number
from textverdict.data.readers.table import Roles
from textverdict.language.words import Span

_NO_LIST = "Rows without a list of opinions were read as having none"


def with_opinions(
    data: Dataset, columns: Sequence[Sequence[object]], rows: Sequence[int], roles: Roles, reading: Reading
) -> Dataset:
    """Add the opinions of the `rows` that `data` was read from, with labels spelt as the aspects' are."""
    if roles.opinions is None:
        return data
    spellings = {label_key(label, numeric=False): label for label in data.labels}
    opinions = []
    places: Sequence[Place] = data.places or ()
    for row, text, aspects, place in zip(rows, data.texts, data.aspects, places, strict=True):
        entries = parse_list(columns[roles.opinions][row])
        if entries is None:
            reading.warn_at(place, _NO_LIST)
        # An index counts the aspects as the row lists them, which need not be in the text's order.
        listed: list[Span | None] = []
        for mention in row_mentions([column[row] for column in columns].__getitem__, roles) or ():
            listed.append(locate(text, mention, Counter(filter(None, listed)))[0] if mention else None)
        found = {
            replace(
                opinion, label=spellings.get(label_key(opinion.label or "", numeric=False), opinion.label)
            )
            for opinion in _placed(text, entries or (), listed, aspects, place, reading)
        }
        opinions.append(tuple(sorted(found, key=lambda o: (o.start, o.end, o.aspect or (), o.label or ""))))
    return replace(data, opinions=opinions, source=reading.source())


def _placed(
    text: str,
    entries: Sequence[object],
    listed: Sequence[Span | None],
    aspects: Sequence[Aspect],
    place: Place,
    reading: Reading,
) -> Iterator[Opinion]:
    """Yield the opinions that can be placed. One without a label takes that of its aspect."""
    labels = {(aspect.start, aspect.end): aspect.label for aspect in aspects}
    # Words given twice for one aspect are two occurrences, but for two aspects they may be one.
    taken: dict[Span | None, list[Span]] = {}
    for entry in entries:
        fields = dict(entry) if isinstance(entry, Mapping) else {}
        subject = fields.pop("aspect", None)
        mention = to_mention(fields or entry)
        if mention is None:
            reading.skip(place, "an opinion with neither a term nor offsets")
            continue
        judged = _judged(subject, text, listed)
        if cell_text(subject).strip() and judged not in labels:
            reading.skip(place, f"an opinion on {quoted(cell_text(subject))}, which is not among the aspects")
            continue
        span, corrected = locate(text, mention, taken.setdefault(judged, []))
        if span is None:
            reading.skip(place, f"the opinion {quoted(mention.term or str(entry))} is not in the text")
            continue
        if corrected:
            reading.warn_at(place, OFFSETS_CORRECTED)
        taken[judged].append(span)
        yield Opinion(*span, trimmed(mention.label) or (labels[judged] if judged else None), judged)


def _judged(subject: object, text: str, listed: Sequence[Span | None]) -> Span | None:
    """Return the aspect that `subject` names, by its index or by its term."""
    index = whole_number(subject)
    if index is not None and 0 <= index < len(listed):
        return listed[index]
    term = cell_text(subject).strip().casefold()
    return next((span for span in listed if span and text[slice(*span)].casefold() == term), None)

"""This module turns records with named fields into a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from textverdict.data.readers import limits
from textverdict.data.readers.cells import cell_text, is_blank
from textverdict.data.readers.formats.annotations import Record, is_spacy_pair, plain_records, records_in
from textverdict.data.readers.headers import count_names, grid_table
from textverdict.data.readers.names import ASPECT, TEXT, name_key
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.spans import join_tokens, whole_number
from textverdict.data.readers.table import Batch, Table

_NESTED_LEVELS = 3
_TOKEN_KEYS = ("token", "tokens", "words")


def values_table(values: Sequence[object], reading: Reading) -> Table:
    """Make a table from a list of records, of rows or of texts."""
    rows = [value for value in values if isinstance(value, list | tuple)]
    if rows and len(rows) == len(values) and not is_spacy_pair(rows[0]):
        limits.check_columns(reading.name, max(map(len, rows)))
        return grid_table(rows, reading)
    return records_table([list(enumerate(values, 1))], reading)


def records_table(batches: Iterable[Sequence[tuple[int, object]]], reading: Reading) -> Table:
    """Make a table from records. For prediction the first batch settles the columns, and the rest stream."""
    if reading.labelled:
        # What a tool's export means can depend on all of its records.
        batches = [list(chain.from_iterable(batches))]
    plain = (plain_records(batch, reading) for batch in batches if batch)
    flat = ([(place, _fields(value, reading)) for place, value in batch] for batch in plain)
    first = next(flat, [])
    keys = dict.fromkeys(key for _, record in first for key in record)
    limits.check_columns(reading.name, len(keys))
    # Records that stream in later may name their aspects although the first ones do not.
    may_gain_aspects = reading.options.task == "aspect" and not reading.labelled
    if added := may_gain_aspects and ASPECT.isdisjoint(name_key(str(key)) for key in keys):
        keys["aspects"] = None

    def rows() -> Iterator[Batch]:
        for batch in chain([first], flat):
            if reading.labelled:
                batch = [(place, record) for place, record in batch if not is_blank(record.values())]
            else:
                for place, record in batch:
                    if not record.keys() <= keys.keys():
                        reading.warn_at(
                            place, "Fields that the first records lack are left out of the output"
                        )
            yield Batch([list(map(record.get, keys)) for _, record in batch], [place for place, _ in batch])

    return Table(tuple(map(str, keys)), rows(), added=added)


def _fields(value: object, reading: Reading) -> Record:
    if isinstance(value, list | tuple):
        return {f"column {number}": cell for number, cell in enumerate(value, 1)}
    if not isinstance(value, dict | Mapping):
        return {"text": value}
    if "aspects" in value:
        value = _from_tokens(value)
    if dict not in map(type, value.values()):
        return value
    # Predictions are written beside the input's own fields, so those stay whole if the text is among them.
    if not reading.labelled and any(
        isinstance(cell, str) and name_key(str(key)) != "id" and count_names([str(key)], reading)
        for key, cell in value.items()
    ):
        return value
    return dict(_flattened(value, "", _NESTED_LEVELS))


def _flattened(record: Record, prefix: str, levels: int) -> Iterator[tuple[str, object]]:
    for key, cell in record.items():
        if isinstance(cell, dict) and levels and not (len(cell) == 1 and "choices" in cell):
            yield from _flattened(cell, f"{prefix}{key}.", levels - 1)
        else:
            yield f"{prefix}{key}", cell


def _from_tokens(record: Record) -> Record:
    """Turn a sentence that is given as tokens into text, and its token offsets into character offsets."""
    key = next((key for key in _TOKEN_KEYS if isinstance(record.get(key), list)), None)
    aspects = records_in(record["aspects"])
    has_text = any(isinstance(cell, str) and name_key(str(name)) in TEXT for name, cell in record.items())
    if key is None or (has_text and not any(isinstance(aspect.get("term"), list) for aspect in aspects)):
        return record
    text, offsets = join_tokens([cell_text(token) for token in record[key]])
    spans = []
    for aspect in aspects:
        first = whole_number(aspect.get("from", aspect.get("start")))
        after = whole_number(aspect.get("to", aspect.get("end")))
        term = aspect.get("term")
        span = {**aspect, "from": None, "to": None, "start": None, "end": None}
        if isinstance(term, list):
            span["term"] = join_tokens([cell_text(token) for token in term])[0]
        if first is not None and after is not None and 0 <= first < after <= len(offsets):
            span |= {"start": offsets[first][0], "end": offsets[after - 1][1]}
        spans.append({name: value for name, value in span.items() if value is not None})
    return {**({"id": record["id"]} if "id" in record else {}), "text": text, "aspects": spans}

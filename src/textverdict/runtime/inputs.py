"""This module turns what a caller gives to `Model.predict` into items: texts, records or a frame."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from textverdict.data.dataset import Columns, Item, Task
from textverdict.data.readers import ReadOptions, open_inputs, parse_item
from textverdict.data.readers.reading import listed
from textverdict.errors import InputError

log = logging.getLogger(__name__)


def as_items(inputs: Iterable[Any], task: Task, columns: Columns) -> list[Item]:
    """Return one item for each input. `columns` are those that the model was trained from."""
    if isinstance(inputs, str | dict):
        raise InputError("predict takes a list of inputs. Put the single one in a list: predict([text]).")
    # pandas and Polars frames both have this property, and iterating over either gives columns, not rows.
    if hasattr(type(inputs), "columns"):
        items = _read_table(inputs, task, columns)
    else:
        values = list(inputs)
        records = {
            index: value
            for index, value in enumerate(values)
            if not isinstance(value, str | Item) and _is_record(value, columns)
        }
        if records:
            keys = dict.fromkeys(key for record in records.values() for key in record)
            table = {key: [record.get(key) for record in records.values()] for key in keys}
            for index, item in zip(records, _read_table(table, task, columns), strict=True):
                values[index] = item
        items = [value if isinstance(value, Item) else parse_item(value) for value in values]
    return (
        items if task == "aspect" else [item if item.aspects is None else Item(item.text) for item in items]
    )


def _is_record(value: object, columns: Columns) -> bool:
    """Tell a row with the training data's columns from a plain `{"text": ..., "aspects": [...]}`."""
    if not isinstance(value, Mapping) or not columns.text:
        return False
    keys, wanted = _folded(value), _folded(columns.text)
    if "text" not in value:
        if wanted.isdisjoint(keys):
            raise InputError(
                f"The model reads {listed(columns.text)}, and an input has only {listed(map(str, value))}. "
                'Give each record those keys, or "text".'
            )
        return True
    has_aspect_column = "aspects" not in value and bool(columns.aspect) and _folded([columns.aspect]) <= keys
    return wanted <= keys and (wanted != {"text"} or has_aspect_column)


def _read_table(table: object, task: Task, columns: Columns) -> list[Item]:
    inputs = open_inputs(table, ReadOptions(task=task, remembered=columns))
    items = [item for chunk in inputs.chunks() for item in chunk.items]
    source = inputs.source
    if items and columns.text and _folded(source.columns.text) != _folded(columns.text):
        log.warning(
            f"The model was trained on {listed(columns.text)}, and reads {listed(source.columns.text)} here."
        )
    for warning in source.warnings:
        log.warning(warning)
    return items


def _folded(names: Iterable[object]) -> set[str]:
    return {str(name).strip().casefold() for name in names}

"""This module reads JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from textverdict.data.readers import limits
from textverdict.data.readers.decoding import TextStream
from textverdict.data.readers.formats.records import records_table, values_table
from textverdict.data.readers.reading import Reading, listed
from textverdict.data.readers.table import Table
from textverdict.errors import InputError

# Not strict, because people leave raw tabs and line breaks in strings.
_DECODER = json.JSONDecoder(strict=False)
_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
_BLANKS = re.compile(r"\s*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def json_kind(text: TextStream, *, surely: bool) -> str | None:
    """Return `json` or `jsonl`, or None for text that is neither."""
    lines = [line.rstrip() for line in text.head_lines()[:20] if line.strip()]
    # A comment or a broken first record does not hide JSON Lines. A list may also have a record a line.
    records = sum(line.startswith('{"') and line.endswith("}") for line in lines)
    if records > max(1, len(lines) / 2) and not lines[0].lstrip().startswith("["):
        return "jsonl"
    if not lines or not (surely or _START.match(text.head)):
        return "jsonl" if surely else None
    line = lines[0].lstrip()
    try:
        first, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return "json"
    if end < len(line):
        return "json" if surely or line[end:].lstrip()[0] == "{" else None
    is_one_document = len(lines) == 1 and (text.is_whole or not isinstance(first, dict))
    return "json" if is_one_document else "jsonl"


def read_json_lines(text: TextStream, reading: Reading) -> Table:
    def batches() -> Iterator[list[tuple[int, object]]]:
        for lines in text.numbered_lines():
            batch: list[tuple[int, object]] = []
            for number, line in lines:
                if not (line := line.strip().lstrip("\ufeff")):
                    continue
                try:
                    batch.append((number, _checked(_DECODER.decode(line), line, number, reading)))
                except RecursionError:
                    raise limits.nested_too_deep(f"{reading.name}, line {number},") from None
                except InputError:
                    raise
                except ValueError as error:
                    if reading.labelled:
                        reading.skip(
                            number, f"not valid JSON: {getattr(error, 'msg', 'a number is too long')}"
                        )
                    else:
                        reading.warn_at(number, "Lines that are not valid JSON get no prediction")
                        batch.append((number, {}))
            yield batch

    return records_table(batches(), reading)


def read_json(text: TextStream, reading: Reading) -> Table:
    document = "".join(text.blocks()).rstrip()
    values: list[object] = []
    position = 0
    try:
        while blanks := _BLANKS.match(document, position):
            if blanks.end() == len(document):
                break
            value, position = _DECODER.raw_decode(document, blanks.end())
            values.append(value)
    except RecursionError:
        raise limits.nested_too_deep(reading.name) from None
    except ValueError as error:
        raise InputError(
            f"{reading.name} is not valid JSON: {error}. Fix it there, or give --format."
        ) from None
    whole = _checked(values[0] if len(values) == 1 else values, document, reading.name, reading)
    reading.unit = "record"
    return values_table(_rows_in(whole, reading), reading)


def _checked(value: Any, source: str, place: int | str, reading: Reading) -> Any:
    """Refuse `value` if it is nested too deep, and replace the half emoji that truncated texts end in."""
    if source.count("[") + source.count("{") > limits.NESTING:
        level = [value]
        for _ in range(limits.NESTING):
            inside = (node.values() if isinstance(node, dict) else node for node in level if node)
            level = [child for children in inside for child in children if isinstance(child, dict | list)]
            if not level or not isinstance(value, dict | list):
                break
        else:
            raise limits.nested_too_deep(reading.name)
    if "\\u" in source and _SURROGATE_ESCAPE.search(source):
        repaired, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        if count:
            reading.warn_at(place, "Halves of characters were read as \ufffd")
            return json.loads(repaired)
    return value


def _rows_in(document: Any, reading: Reading) -> Sequence[object]:
    """Return the rows of a document, in any of the layouts that pandas and web services write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(str, columns), row, strict=False)) for row in data]
    if isinstance(document.get("text"), str) or not {"annotations", "paragraphs"}.isdisjoint(document):
        return [document]
    parts = list(document.values())
    lists = {key: part for key, part in document.items() if isinstance(part, list) and part}
    if nested := [key for key, part in lists.items() if isinstance(part[0], dict)]:
        chosen = "train" if "train" in nested else max(nested, key=lambda key: len(lists[key]))
        if len(lists) < len(parts) or len(nested) == len(lists):
            if others := [key for key in nested if key != chosen]:
                reading.notices.append(f"Read the list {listed([chosen])}, and passed over {listed(others)}.")
            return lists[chosen]
    if parts and len(lists) == len(parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for key in parts[0]):
            keys = dict.fromkeys(key for part in parts for key in part)
            return [{name: part.get(key) for name, part in document.items()} for key in keys]
        return _rows_in(parts[0], reading) if len(parts) == 1 else parts
    return [document]

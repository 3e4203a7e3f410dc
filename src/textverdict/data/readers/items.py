"""This module converts examples and items from and to plain Python values."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from textverdict.data.dataset import Aspect, Dataset, Item, Target
from textverdict.data.readers import limits
from textverdict.data.readers.cells import is_missing
from textverdict.data.readers.reading import quoted
from textverdict.errors import InputError
from textverdict.language.words import occurrences


def from_lists(texts: Iterable[object], targets: Iterable[object]) -> Dataset:
    """Make a data set from texts and a label, or a collection of labels, for each. Labels become strings."""
    if isinstance(texts, str):
        raise InputError("Give a list of texts, not one string.")
    given, answers = list(texts), list(targets)
    if len(given) != len(answers) or not given:
        raise InputError(
            f"There are {len(given):,} texts and {len(answers):,} labels. Give one label a text."
        )
    for position, (text, answer) in enumerate(zip(given, answers, strict=True)):
        if is_missing(text):
            raise InputError(f"The text at position {position} is missing. Leave that row out.")
        if not isinstance(text, str):
            raise InputError(f"The text at position {position} is a {type(text).__name__}, not a string.")
        if is_missing(answer):
            raise InputError(f"The label at position {position} is missing. Leave that row out.")
        _check_length(text)
    labels = list(map(_target, answers))
    if all(isinstance(label, str) for label in labels):
        return Dataset("text", list(map(str, given)), labels)
    sets = [(label,) if isinstance(label, str) else label for label in labels]
    return Dataset("multilabel", list(map(str, given)), sets)


def _target(answer: object) -> Target:
    if isinstance(answer, str | bytes) or not isinstance(answer, Iterable):
        return str(answer)
    names = dict.fromkeys(map(str, answer))
    return tuple(sorted(names) if isinstance(answer, set | frozenset) else names)


def example_rows(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """Yield each row as a record that reads back equal. Spans without a label go under `unrated`."""
    if dataset.task != "aspect":
        for text, target in zip(dataset.texts, dataset.targets, strict=True):
            yield (
                {"text": text, "label": target}
                if isinstance(target, str)
                else {"text": text, "labels": [*target]}
            )
        return
    for number, (text, aspects) in enumerate(zip(dataset.texts, dataset.aspects, strict=True)):
        row: dict[str, Any] = {"text": text, "aspects": []}
        for aspect in aspects:
            span = {"term": text[aspect.start : aspect.end], "start": aspect.start, "end": aspect.end}
            if aspect.label is None:
                row.setdefault("unrated", []).append(span)
            else:
                row["aspects"].append(span | {"label": aspect.label})
        if dataset.opinions is not None:
            listed = [(span["start"], span["end"]) for span in (*row["aspects"], *row.get("unrated", ()))]
            row["opinions"] = [
                {
                    "term": text[opinion.start : opinion.end],
                    "start": opinion.start,
                    "end": opinion.end,
                    "label": opinion.label,
                    "aspect": opinion.aspect and listed.index(opinion.aspect),
                }
                for opinion in dataset.opinions[number]
            ]
        yield row


def parse_item(value: object) -> Item:
    """Read a string, an `Item`, or `{"text": ..., "aspects": [a term or {"start": ..., "end": ...}]}`.

    A term matches whole words in any letter case, and a missing text is an empty one.

    >>> parse_item({"text": "Tea, more tea", "aspects": ["tea"]}).aspects
    (Aspect(start=0, end=3, label=None), Aspect(start=10, end=13, label=None))
    """
    text: object = value
    aspects: object = None
    if isinstance(value, Item):
        text, aspects = value.text, value.aspects
    elif isinstance(value, Mapping):
        text, aspects = value.get("text", value), value.get("aspects")
    if is_missing(text):
        return Item("")
    if not isinstance(text, str):
        raise InputError(
            f'An input is a string or {{"text": "...", "aspects": [...]}}, not {quoted(str(value))}.'
        )
    _check_length(text)
    if is_missing(aspects):
        return Item(str(text))
    if not isinstance(aspects, list | tuple):
        raise InputError(f'"aspects" must be a list of terms or offsets, not {quoted(str(aspects))}.')
    return Item(str(text), tuple(aspect for entry in aspects for aspect in _aspects(text, entry)))


def _check_length(text: str) -> None:
    if len(text) > limits.TEXT_CHARACTERS:
        raise limits.text_too_long("The input")


def _aspects(text: str, entry: object) -> list[Aspect]:
    if isinstance(entry, Mapping) and "term" in entry and "start" not in entry and "end" not in entry:
        entry = entry["term"]
    if isinstance(entry, str):
        if found := [Aspect(*span) for span in occurrences(text, entry.strip(), any_case=True)]:
            return found
        raise InputError(
            f"The term {quoted(entry)} is not a whole word of {quoted(text)}. Spell it as the text does, "
            "or give its start and end."
        )
    start = end = None
    if isinstance(entry, Aspect):
        start, end = entry.start, entry.end
    elif isinstance(entry, Mapping):
        start, end = entry.get("start"), entry.get("end")
    if not (isinstance(start, Integral) and isinstance(end, Integral)) or bool in (type(start), type(end)):
        raise InputError(f'An aspect is a term or {{"start": 0, "end": 4}}, not {quoted(str(entry))}.')
    if not 0 <= int(start) < int(end) <= len(text) or text[int(start) : int(end)].isspace():
        raise InputError(
            f"The offsets {start} to {end} select no words of {quoted(text)}, which has {len(text)} "
            "characters. Count from 0, with the end left out."
        )
    return [Aspect(int(start), int(end))]

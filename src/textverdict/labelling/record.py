"""The record holds all that was done on the labelling page, as JSON Lines that are only ever added to.

Its first line is a `Header`, and each later one an `Event`. Their field names are a stored format: every
later release must read them, and a change of meaning needs a new `FORMAT_VERSION`.
"""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from textverdict.data.dataset import Task, text_key
from textverdict.data.loading import RECORD, RECORD_FORMAT
from textverdict.data.readers.labels import label_key
from textverdict.data.writers.cells import encodable
from textverdict.data.writers.delimited import unescape_formulas
from textverdict.errors import InputError
from textverdict.records import from_json, to_json
from textverdict.storage.output import whole_file
from textverdict.version import __version__

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Header:
    task: Task
    text_columns: tuple[str, ...]
    label_column: str
    seed: int  # This decides which texts are the random ones.
    format: str = RECORD_FORMAT
    format_version: int = FORMAT_VERSION
    textverdict_version: str = __version__


@dataclass(frozen=True)
class Answer:
    text: str
    labels: tuple[str, ...] | None = None  # None where the text was skipped.
    # The text was drawn at random, and shown without a guess.
    random: bool = False


@dataclass(frozen=True)
class Event:
    """An event's kind says which fields it has.

    answer:  `answers` has the one text that was labelled or skipped.
    group:   `shown` are similar texts, and `answers` those of them that were given a name, if any.
    start:   No more groups are wanted.
    add:     `names` are labels to have, perhaps with `descriptions`. An answer also adds those that it uses.
    rename:  The first of `names` becomes the second. If that exists, the two are merged.
    undo:    The event whose number is `undoes` no longer counts.
    input:   `answers` were in the input's label column.
    edit:    `answers` were typed into the sheet.
    sheet:   A sheet with this `sha256` was written from the events before number `covers`.
    """

    kind: Literal["answer", "group", "start", "add", "rename", "undo", "input", "edit", "sheet"]
    answers: tuple[Answer, ...] | None = None
    shown: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None
    descriptions: dict[str, str] | None = None
    undoes: int | None = None
    sha256: str | None = None
    covers: int | None = None
    # This names the browser tab that it came from. Only events that have one can be undone.
    tab: str | None = None
    number: int = 0
    time: str = ""

    def __post_init__(self) -> None:
        if self.kind == "rename" and len(self.names or ()) != 2:
            raise ValueError("A rename has two names.")


def key_of(text: str) -> str:
    """Return what identifies a text, in the input, in the record and in the sheet alike."""
    return text_key(unescape_formulas(encodable(text)))


def standing(events: Sequence[Event]) -> list[Event]:
    """Return the events that change the labels and have not been undone."""
    undone = {event.undoes for event in events}
    return [e for e in events if e.number not in undone and e.kind not in ("undo", "sheet")]


class State:
    """This is what a run of events comes to."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.labels: list[str] = []
        self.descriptions: dict[str, str] = {}
        # The keys are from `key_of`, and the latest answer is last.
        self.answers: dict[str, Answer] = {}
        self.asked = self.asked_at_random = 0
        self.groups_seen: list[frozenset[str]] = []
        self.wants_groups = True
        self._renamed: dict[str, str] = {}
        for event in standing(events):
            self.apply(event)

    def apply(self, event: Event) -> None:
        if event.kind == "rename":
            self._rename(*event.names or ())
            return
        self._add(event.names or ())
        self.descriptions |= event.descriptions or {}
        for answer in event.answers or ():
            self._add(answer.labels or ())
            self.answers.pop(key := key_of(answer.text), None)
            self.answers[key] = answer
            self.asked += event.kind == "answer"
            self.asked_at_random += event.kind == "answer" and answer.random
        if event.kind == "group":
            self.groups_seen.append(frozenset(map(key_of, event.shown or ())))
        else:
            self.wants_groups = False

    def described(self) -> dict[str, str]:
        """Map each label to its description, which may be empty."""
        return {name: self.descriptions.get(name, "") for name in self.labels}

    def labels_of(self, key: str) -> tuple[str, ...] | None:
        answer = self.answers.get(key)
        return None if answer is None else answer.labels

    def spelling(self, name: str) -> str:
        """Return the label that differs from `name` only in case or blanks, or else `name`."""
        if name in self.labels:
            return name
        key = label_key(name, numeric=False)
        return next((label for label in self.labels if label_key(label, numeric=False) == key), name)

    def current(self, name: str) -> str:
        """Return what the label once called `name` is called now."""
        return self.spelling(name if name in self.labels else self._renamed.get(name, name))

    def _add(self, names: Iterable[str]) -> None:
        self.labels += [name for name in dict.fromkeys(names) if name not in self.labels]

    def _rename(self, old: str, new: str) -> None:
        def renamed(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(new if name == old else name for name in names))

        kept = [name for name in self.labels if name != old or new not in self.labels]
        self.labels = list(renamed(kept))
        if old in self.descriptions:
            self.descriptions.setdefault(new, self.descriptions.pop(old))
        self._renamed = {was: new if now == old else now for was, now in self._renamed.items()} | {old: new}
        for key, answer in self.answers.items():
            if answer.labels and old in answer.labels:
                self.answers[key] = replace(answer, labels=renamed(answer.labels))


class Record:
    def __init__(self, folder: Path) -> None:
        """Read the record in `folder`. A last line that a crash cut short was never confirmed."""
        self.path = folder / RECORD
        content = self.path.read_bytes()
        *lines, last = content.split(b"\n")
        # An editor may have taken the line end from a line that is whole.
        self._lacks_line_end = _is_json(last)
        self._size = len(content) - (0 if self._lacks_line_end else len(last))
        numbered = [
            (n, line) for n, line in enumerate([*lines, last * self._lacks_line_end], 1) if line.strip()
        ]
        number, line = numbered[0] if numbered else (1, b"")
        try:
            first = json.loads(line)
            if first["format"] != RECORD_FORMAT:
                raise ValueError("another format")
            if first["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.path} was written by a newer textverdict. Upgrade textverdict.")
            self.header = from_json(Header, first)
            self.events: list[Event] = []
            for number, line in numbered[1:]:  # noqa: B007
                self.events.append(from_json(Event, json.loads(line)))
            self.state = State(self.events)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path}, line {number}, is damaged or is not textverdict's. "
                "Mend or delete that line: the others hold your answers."
            ) from error

    @classmethod
    def create(cls, folder: Path, header: Header) -> "Record":
        with whole_file(folder / RECORD) as draft:
            draft.write_bytes(_line(header))
        return cls(folder)

    @property
    def next_number(self) -> int:
        return self.events[-1].number + 1 if self.events else 1

    def append(self, event: Event) -> None:
        """Put the event on disk, and only then let it count. If the write fails, nothing has changed."""
        event = replace(event, number=self.next_number, time=datetime.now(UTC).isoformat(timespec="seconds"))
        line = b"\n" * self._lacks_line_end + _line(event)
        with self.path.open("r+b") as file:
            file.truncate(file.seek(self._size))
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._size, self._lacks_line_end = self._size + len(line), False
        self.events.append(event)
        if event.kind == "undo":
            self.state = State(self.events)
        elif event.kind != "sheet":
            self.state.apply(event)


def _line(value: Header | Event) -> bytes:
    # ASCII escapes carry any string, lone surrogates included.
    return json.dumps(to_json(value)).encode("ascii") + b"\n"


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True

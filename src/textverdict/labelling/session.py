"""A `Session` takes answers and says what to show next. It never waits for the model."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from threading import Event as Signal
from threading import RLock
from typing import Literal

from textverdict.data.readers.labels import trimmed
from textverdict.errors import InputError
from textverdict.labelling.messages import Advice, Example, Group, Guess, Lesson
from textverdict.labelling.record import Answer, Event, Record, key_of, standing
from textverdict.labelling.rows import ONE_IN, Texts

# A text that one tab shows is kept from the others for this long after the tab was last heard from.
_HOLD_SECONDS = 120


@dataclass(frozen=True)
class Shown:
    id: str
    text: str


@dataclass(frozen=True)
class Card:
    """A card is what the page asks: about a text or a group. It may also be waiting for groups, or done."""

    kind: Literal["text", "group", "waiting", "done"]
    texts: tuple[Shown, ...] = ()
    random: bool = False
    skipped_before: bool = False
    guess: Guess | None = None
    share: float | None = None
    groups_left: int | None = None


class Session:
    """The server holds `lock` through each request, as the learner and the sheet have threads too."""

    def __init__(self, name: str, record: Record, texts: Texts) -> None:
        self.name, self.record, self.texts = name, record, texts
        self.multilabel = record.header.task == "multilabel"
        self.advice = Advice()
        self.lock = RLock()
        # The learner and the sheet each wait on one of these for something to change.
        self.to_learn, self.to_write = Signal(), Signal()
        self._held: dict[str, tuple[int, float]] = {}
        self._guessed: dict[int, Guess] = {}

    def answer(self, tab: str, text: str, labels: Sequence[str] | None, new: Sequence[str] = ()) -> None:
        """Label the text with this id, or skip it. `new` are the labels that the user has just typed."""
        index, state = self._index(text), self.record.state
        if labels is None and state.labels_of(self.texts.keys[index]) is not None:
            # Another tab has labelled it meanwhile, and a skip must not take that away.
            self._held.pop(tab, None)
            return
        if labels is not None:
            # Another tab may have renamed a label since this one showed it.
            names = ((state.spelling if name in new else state.current)(_checked(name)) for name in labels)
            labels = tuple(dict.fromkeys(names))
            if len(labels) != 1 and not self.multilabel:
                raise InputError("A text takes one label here. For sets, start with --task multilabel.")
        answer = Answer(self.texts.texts[index], labels, index < self.texts.reserved)
        self.add(Event("answer", (answer,), tab=tab))
        self._held = {other: held for other, held in self._held.items() if held[0] != index}

    def name_group(self, tab: str, shown: Sequence[str], chosen: Sequence[str], name: str | None) -> None:
        """Give a name to the `chosen` texts of a group. With no name, the group is discarded."""
        names = () if name is None else (self.record.state.spelling(_checked(name)),)
        answers = tuple(Answer(self.texts.texts[self._index(text)], names) for text in chosen if names)
        texts = tuple(self.texts.texts[self._index(text)] for text in shown)
        self.add(Event("group", answers, texts, names, tab=tab))

    def leave_groups(self, tab: str) -> None:
        self.add(Event("start", tab=tab))

    def add_label(self, tab: str, name: str) -> None:
        if (name := self.record.state.spelling(_checked(name))) not in self.record.state.labels:
            self.add(Event("add", names=(name,), tab=tab))

    def rename(self, tab: str, old: str, new: str) -> None:
        """Rename a label. Giving it another label's name merges the two."""
        state, new = self.record.state, _checked(new)
        if (old := state.current(old)) not in state.labels:
            raise InputError(f"There is no label '{old}' any more.")
        if state.spelling(new) != old:
            new = state.spelling(new)
        if new != old:
            self.add(Event("rename", names=(old, new), tab=tab))

    def undo(self, tab: str) -> None:
        if event := self.last_action(tab):
            self.add(Event("undo", undoes=event.number, tab=tab))
            if event.kind in ("answer", "group", "start"):
                self._held.pop(tab, None)
            if event.kind == "answer":
                for index in self._indices(event.answers or ()):
                    self._held[tab] = (index, time.monotonic())

    def last_action(self, tab: str) -> Event | None:
        """Return what undo would take back. That is never the work of another tab that is in use."""
        others = set(self._holders()) - {tab}
        actions = [event for event in standing(self.record.events) if event.tab and event.tab not in others]
        return next(
            chain((event for event in reversed(actions) if event.tab == tab), reversed(actions)), None
        )

    def add(self, event: Event) -> None:
        with self.lock:
            self.record.append(event)
        self.to_learn.set()
        self.to_write.set()

    def card(self, tab: str) -> Card:
        state = self.record.state
        if state.wants_groups and tab not in self._held:
            if self.advice.groups is None:
                return Card("waiting")
            if groups := self._open_groups():
                typical = tuple(map(self._shown, groups[0].typical))
                return Card("group", typical, share=groups[0].share, groups_left=len(groups))
        index = self._held[tab][0] if tab in self._held else self._next()
        if index is None:
            return Card("done")
        self._held[tab] = (index, time.monotonic())
        random, earlier = index < self.texts.reserved, state.answers.get(self.texts.keys[index])
        guess = None if random else self._guess(index)
        return Card("text", (self._shown(index),), random, bool(earlier and earlier.labels is None), guess)

    def counts(self) -> tuple[Counter[str], int, int]:
        """Count the texts of each label, the texts that are labelled, and those that were skipped."""
        answers = [a.labels for key, a in self.record.state.answers.items() if key in self.texts.index_of]
        skipped = answers.count(None)
        return Counter(chain.from_iterable(filter(None, answers))), len(answers) - skipped, skipped

    def lesson(self) -> Lesson:
        with self.lock:
            state = self.record.state
            labels = state.described()
            answers, wants_groups = list(state.answers.items()), state.wants_groups
        train: list[Example] = []
        test: list[Example] = []
        given_before, closed = [], set()
        for key, answer in answers:
            if (index := self.texts.index_of.get(key)) is None:
                continue
            closed.add(index)
            if answer.labels is not None:
                given_before += [len(train) + len(test)] * (not answer.random)
                (test if answer.random else train).append((index, answer.labels))
        return Lesson(labels, train, given_before, test, frozenset(closed), wants_groups)

    def _next(self) -> int | None:
        state, texts = self.record.state, self.texts
        randoms, others = range(texts.reserved), range(texts.reserved, len(texts.keys))
        # The first text is a random one, which needs no model, and so is every fifth from then on.
        is_due = state.asked_at_random * ONE_IN <= state.asked
        order = chain(randoms if is_due else (), self.advice.guesses, others, randoms)
        fresh = (index for index in order if texts.keys[index] not in state.answers)
        skipped = self._indices(answer for answer in state.answers.values() if answer.labels is None)
        held, fallback = set(self._holders().values()), None
        for index in fresh:
            if index not in held:
                return index
            fallback = index
        return next(skipped, None) if fallback is None else fallback

    def _guess(self, index: int) -> Guess | None:
        """A text keeps the guesses that it was first shown with, in case of a reload or an undo."""
        if index not in self._guessed and index in self.advice.guesses:
            self._guessed[index] = self.advice.guesses[index]
        state, guess = self.record.state, self._guessed.get(index)

        def current(names: Sequence[str]) -> tuple[str, ...]:
            return tuple(name for name in dict.fromkeys(map(state.current, names)) if name in state.labels)

        return Guess(current(guess.likeliest), current(guess.chosen)) if guess and guess.likeliest else None

    def _open_groups(self) -> list[Group]:
        """A better model finds its own groups. One that holds most of a group already seen is left out."""
        index_of = self.texts.index_of
        seen = [{index_of.get(key) for key in keys} for keys in self.record.state.groups_seen]
        return [
            group
            for group in self.advice.groups or ()
            if not any(2 * len(old & group.members) > len(old) or old & set(group.typical) for old in seen)
        ]

    def _holders(self) -> dict[str, int]:
        since = time.monotonic() - _HOLD_SECONDS
        return {tab: index for tab, (index, when) in self._held.items() if when > since}

    def _index(self, text: str) -> int:
        index = bisect_left(self.texts.ids, text)
        if self.texts.ids[index : index + 1] != [text]:
            raise InputError(f"That text is not in {self.name}. Reload the page.")
        return index

    def _indices(self, answers: Iterable[Answer]) -> Iterator[int]:
        found = (self.texts.index_of.get(key_of(answer.text)) for answer in answers)
        return (index for index in found if index is not None)

    def _shown(self, index: int) -> Shown:
        return Shown(self.texts.ids[index], self.texts.texts[index])


def _checked(name: str) -> str:
    if not (name := trimmed(name)):
        raise InputError("A label needs a name.")
    return name

"""This module chooses the columns that hold the text, the label and the aspect."""

import math
from collections.abc import Sequence
from dataclasses import replace

from textverdict.data.dataset import Columns
from textverdict.data.readers import names
from textverdict.data.readers.cells import Profile
from textverdict.data.readers.label_column import Column, find_label
from textverdict.data.readers.reading import Reading, listed, quoted
from textverdict.data.readers.spans import parse_list, to_mention
from textverdict.data.readers.table import Roles, Table
from textverdict.errors import InputError


def choose_columns(table: Table, samples: Sequence[Sequence[object]], reading: Reading) -> Roles:
    """Choose each column's role from a sample of its cells, and record the choice in `reading`."""
    is_survey = not {"responseid", "respondentid"}.isdisjoint(map(names.name_key, table.names))
    columns = [
        Column(index, name, bool(written.strip()), cells, Profile(cells), is_survey)
        for index, (name, written, cells) in enumerate(zip(table.names, table.header, samples, strict=True))
    ]
    chooser = _Chooser(columns, reading)
    if table.roles:
        return chooser.with_splitting_columns(table.roles)
    roles = chooser.choose()
    chooser.announce(roles)
    return roles


class _Chooser:
    def __init__(self, columns: list[Column], reading: Reading) -> None:
        self._all = columns
        self._free = list(columns)
        self._reading = reading
        self._options = reading.options
        self._remembered = reading.options.remembered or Columns()

    def choose(self) -> Roles:
        options = self._options
        text = self._take([self._asked(name, "--text-column") for name in options.text_columns])
        label = self._take(self._asked_labels())
        aspect = self._take(
            [self._asked(name, "--aspect-column") for name in [options.aspect_column] if name]
        )
        if both := [column.name for column in text if column in label]:
            raise InputError(f"{listed(both)} cannot be both --text-column and --label-column.")
        roles = self.with_splitting_columns(Roles(text=()))
        text = text or self._take(self._recalled_text() or [self._find_text()])
        roles = replace(roles, text=_indices(text))
        if aspect or options.task == "aspect" or (options.task is None and self._reading.labelled):
            roles = self._with_aspects(roles, aspect[0] if aspect else None, text, label)
        if roles.spans is None and self._reading.labelled:
            recalled = [] if label else self._recalled(self._remembered.label)
            label = label or recalled or find_label(self._free, self._all, self._reading)
            roles = replace(roles, label=_indices(self._take(label)))
        return roles

    def with_splitting_columns(self, roles: Roles) -> Roles:
        labelled = self._reading.labelled
        group, time = self._options.group_column, self._options.time_column if labelled else None
        remembered = self._remembered.group if labelled else None
        groups = [self._asked(group, "--group-column")] if group else self._recalled([remembered])
        times = [self._asked(time, "--time-column")] if time else []
        self._take(groups + times)
        return replace(
            roles, group=groups[0].index if groups else None, time=times[0].index if times else None
        )

    def announce(self, roles: Roles) -> None:
        def name(index: int | None) -> str | None:
            return None if index is None else self._all[index].name

        chosen = self._reading.columns = Columns(
            text=tuple(self._all[index].name for index in roles.text),
            label=tuple(self._all[index].name for index in roles.label),
            aspect=name(roles.spans if roles.term is None else roles.term),
            group=name(roles.group),
            time=name(roles.time),
        )
        parts = {"text": chosen.text, "label": chosen.label}
        parts |= {
            role: (column,) for role in ("aspect", "group", "time") if (column := getattr(chosen, role))
        }
        summary = "; ".join(f"{role} {listed(columns)}" for role, columns in parts.items() if columns)
        self._reading.notices.append(f"Columns: {summary}.")
        if prose := [column.name for column in self._free if column.profile.is_prose]:
            self._reading.notices.append(
                f"Prose in {listed(prose)} is not used. Repeat --text-column to read several columns."
            )

    def _take(self, columns: list[Column]) -> list[Column]:
        self._free = [column for column in self._free if column not in columns]
        return columns

    def _named(self, name: str) -> Column | None:
        for spell in (str.strip, lambda text: text.strip().casefold(), names.name_key):
            for column in self._all:
                if spell(name) and spell(column.name) == spell(name):
                    return column
        return None

    def _asked(self, name: str, option: str) -> Column:
        name = str(name)
        if column := self._named(name):
            return column
        if name.strip().isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self._all):
            return self._all[int(name) - 1]
        raise InputError(
            f"{self._reading.name} has no column {quoted(name)}; it has "
            f"{listed((column.name for column in self._all), 30)}. Give {option} one of these, or its number."
        )

    def _asked_labels(self) -> list[Column]:
        asked = self._options.label_column
        if not asked or not self._reading.labelled:
            return []
        several = [asked] if self._named(str(asked)) else str(asked).split(",")
        return [self._asked(name, "--label-column") for name in several]

    def _recalled(self, remembered: Sequence[str | None]) -> list[Column]:
        found = [column for name in remembered if name and (column := self._named(name)) in self._free]
        return [column for column in found if column] if len(found) == len(remembered) else []

    def _recalled_text(self) -> list[Column]:
        columns = self._recalled(self._remembered.text)
        # A position says little about another file, so it counts only if it holds the most text.
        if columns and not columns[0].has_name and max(self._free, key=_text_score) not in columns:
            return []
        if not columns and len(self._remembered.text) > 1:
            self._reading.warnings.append(
                f"Training read the columns {listed(self._remembered.text)}, which are not all in this file."
            )
        return columns

    def _find_text(self) -> Column:
        best = max(self._free, key=_text_score, default=None)
        if best is None or not (_text_score(best) or (len(self._all) == 1 and not self._reading.labelled)):
            raise InputError(
                f"{self._reading.name} has no column of text among {listed(c.name for c in self._all)}. "
                "Name it with --text-column."
            )
        return best

    def _with_aspects(
        self, roles: Roles, asked: Column | None, text: list[Column], label: list[Column]
    ) -> Roles:
        wanted = self._options.task == "aspect"
        # A label column that the user names means labels, unless it holds spans itself.
        for column in [asked] if asked else label or sorted(self._free, key=_holds_opinions):
            if _holds_spans(column, surely=wanted or bool(asked)):
                unrated = self._take([other for other in self._free if other.key == "unrated"])
                self._take([column])
                opinions = self._take(list(filter(_holds_opinions, self._free)))
                return replace(
                    roles,
                    spans=column.index,
                    unrated=unrated[0].index if unrated else None,
                    opinions=opinions[0].index if opinions else None,
                )
        term = asked or self._find_term(text, has_label=bool(label))
        start, end = (
            next(
                (c for c in self._free if c.key in keys and (c.profile.is_numeric or not c.profile.filled)),
                None,
            )
            for keys in (names.START, names.END)
        )
        if start and end and (term or wanted or _select_words(start, end, text[0])):
            self._take([start, end])
            roles = replace(roles, offsets=(start.index, end.index))
        return replace(roles, term=self._take([term])[0].index) if term else roles

    def _find_term(self, text: list[Column], *, has_label: bool) -> Column | None:
        """Find a column whose cells occur in the text, and that is named or laid out like aspects."""
        if self._reading.labelled and len(self._free) < (1 if has_label else 2):
            return None
        wanted = self._options.task == "aspect"
        recalled = self._recalled([self._remembered.aspect])
        named = [column for column in self._free if column.key in names.ASPECT or "aspect" in column.words]
        for column in recalled + named:
            if _share_in_text(column, text) >= 0.6 or (wanted and not column.profile.filled):
                return column
        if not self._reading.labelled:
            return next((column for column in recalled + named if column.key != "target"), None)
        unnamed = (column for column in self._free if wanted or _varies_within_texts(column, text[0]))
        return next((column for column in unnamed if _share_in_text(column, text) >= 0.9), None)


def _indices(columns: Sequence[Column]) -> tuple[int, ...]:
    return tuple(column.index for column in columns)


def _text_score(column: Column) -> float:
    """Score a column by its name and by how much varied wording it holds. Zero rules it out as the text."""
    profile = column.profile
    if column.key == "text":
        return 1e12 + profile.length
    is_named = column.key in names.TEXT or (not column.is_id and not names.TEXT.isdisjoint(column.words[-1:]))
    if profile.is_numeric or profile.is_dates or profile.is_lists:
        return 0
    if not is_named and (profile.is_codes or (column.is_id and profile.words < 2)):
        return 0
    amount = profile.length * profile.fill * math.sqrt(profile.variety) * min(profile.words, 3)
    if not is_named and profile.variety < 0.1 and profile.words < 1.5:
        return 0
    if column.key in names.LABEL | names.LIKELY_LABEL:
        return 0 if profile.is_categories else amount / 10
    return 3 * amount + 1 if is_named else amount


def _share_in_text(column: Column, text: Sequence[Column]) -> float:
    texts = (" ".join(parts).casefold() for parts in zip(*(c.profile.values for c in text), strict=True))
    pairs = zip(column.profile.values, texts, strict=True)
    found = [term.casefold() in whole for term, whole in pairs if term and term != "NULL"]
    return 0 if column.profile.is_numeric else sum(found) / max(1, len(found))


def _varies_within_texts(column: Column, text: Column) -> bool:
    """Say whether texts are repeated to give each of them several of `column`'s values."""
    if column.is_background:
        return False
    pairs = set(zip(text.profile.values, column.profile.values, strict=True))
    return len(pairs) > 1.1 * len(set(text.profile.values))


def _select_words(start: Column, end: Column, text: Column) -> bool:
    """Say whether two columns of numbers are offsets, which cut the texts between words, and not times."""
    cuts = [
        0 <= int(first) < int(last) <= len(whole) and not whole[int(last) : int(last) + 1].isalnum()
        for first, last, whole in zip(
            start.profile.values, end.profile.values, text.profile.values, strict=True
        )
        if first.isdecimal() and last.isdecimal() and len(first + last) < 19
    ]
    return sum(cuts) > 0.9 * len(cuts)


def _holds_opinions(column: Column) -> bool:
    return column.key == "opinions" and column.profile.is_lists


def _holds_spans(column: Column, *, surely: bool) -> bool:
    if not column.profile.is_lists:
        return surely and column.key == "aspects" and not column.profile.filled
    entries = [entry for cell in column.cells[:500] for entry in parse_list(cell) or ()]
    if column.key in ("aspects", "aspectterms") and (surely or not entries):
        return True
    mentions = [mention for entry in entries if not isinstance(entry, str) and (mention := to_mention(entry))]
    is_rated = any(mention.label for mention in mentions)
    return len(mentions) > len(entries) / 2 and (is_rated or surely) and column.key != "tokens"

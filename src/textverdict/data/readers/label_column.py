"""This module infers which of a table's columns is the label, when the user has not said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

from textverdict.data.readers import names
from textverdict.data.readers.cells import Profile, flag
from textverdict.data.readers.labels import split_cells
from textverdict.data.readers.reading import Reading, listed, quoted
from textverdict.errors import InputError

# How surely a name means the label.
_LABEL, _WITH_LABEL, _LIKELY, _OTHER, _BACKGROUND = range(5)
# This share of a column's cells must be among a model's guesses for it to hold the same labels.
_ALIKE = 0.25


@dataclass(eq=False)
class Column:
    index: int
    name: str
    has_name: bool
    cells: Sequence[object]
    profile: Profile
    in_survey: bool

    @cached_property
    def words(self) -> list[str]:
        return names.name_words(self.name) if self.has_name else []

    @property
    def key(self) -> str:
        return "".join(self.words)

    @property
    def is_id(self) -> bool:
        return not names.ID.isdisjoint(self.words[-1:]) or self.words[:1] in (["id"], ["unnamed"])

    @property
    def is_background(self) -> bool:
        return self.rank == _BACKGROUND

    @property
    def is_rating(self) -> bool:
        return (
            not names.RATING.isdisjoint(self.words) and self.profile.is_numeric and not self.profile.is_flags
        )

    @cached_property
    def rank(self) -> int:
        if self.in_survey and self.key in names.SURVEY_METADATA:
            return _BACKGROUND
        if self.key in names.LABEL:
            return _LABEL
        if self.key in names.LIKELY_LABEL:
            return _LIKELY
        if not names.BACKGROUND.isdisjoint(self.words[-1:]) or self.words[:1] == ["predicted"]:
            return _BACKGROUND
        if "label" in self.words or "labels" in self.words:
            return _WITH_LABEL
        return _OTHER if (names.LIKELY_LABEL | names.LABEL - {"y"}).isdisjoint(self.words) else _LIKELY


def find_label(free: Sequence[Column], everything: Sequence[Column], reading: Reading) -> list[Column]:
    """Return the label's column, or the several 0/1 columns that together are the label."""
    if answers := _beside_guesses(free):
        return [answers]
    possible = [column for column in free if _could_be_label(column)]
    varied = [column for column in possible if _recurs(column) and len(column.profile.counts) > 1]
    # A sure name wins even with one label or none that recurs, so that the fault is reported for it.
    candidates = [c for c in possible if c.rank == _LABEL or c in varied]
    candidates = candidates or [column for column in possible if column.rank < _OTHER]
    candidates = candidates or [c for c in possible if not (c.profile.is_codes or c.profile.is_prose)]
    # A test file that lacks the training file's label has none, whatever else it says about its rows.
    if reading.options.remembered and reading.options.remembered.label:
        candidates = [c for c in candidates if c.rank < _BACKGROUND]
    if not candidates:
        raise InputError(
            f"{reading.name} has no column of labels among {listed(column.name for column in everything)}. "
            "Add one, or name it with --label-column."
        )
    if flags := _flag_columns(possible, candidates):
        _refuse_rivals(flags, varied, reading)
        return flags
    best = _of_best_rank(candidates)
    if len(best) > 1 and not all(_same_grouping(best[0], other) for other in best[1:]):
        raise _several_candidates(best, reading)
    # Of a label's number and its name, the name says more.
    chosen = min(best, key=lambda column: column.profile.is_numeric)
    _refuse_rivals([chosen], varied, reading)
    if chosen.rank == _BACKGROUND:
        reading.warnings.append(
            f"{quoted(chosen.name)} was taken for the label, as no other column could be. "
            "If it is, --label-column confirms it."
        )
    if others := [
        c.name for c in varied if c is not chosen and c.rank < _BACKGROUND and chosen.rank > _LABEL
    ]:
        reading.notices.append(
            f"To learn {listed(others)} instead of {quoted(chosen.name)}, give --label-column."
        )
    return [chosen]


def _beside_guesses(free: Sequence[Column]) -> Column | None:
    """In a sheet of a model's guesses, find the column that a person fills in, however few cells it has."""
    guesses = next((column for column in free if column.key == names.GUESS), None)
    if guesses is None or any(column.rank == _LABEL for column in free):
        return None
    guessed = {cell.casefold() for cell in guesses.profile.counts}

    others = [column for column in free if not column.is_background]
    alike = [
        column
        for column in others
        if column.profile.filled
        and mean(cell.casefold() in guessed for cell in column.profile.counts.elements()) >= _ALIKE
    ]
    untouched = [c for c in others if not c.profile.filled and (c.rank < _OTHER or c is free[-1])]
    return min(alike or untouched, key=lambda column: (column.rank, column.profile.fill), default=None)


def _refuse_rivals(chosen: Sequence[Column], varied: Sequence[Column], reading: Reading) -> None:
    """Stop if another column could as well be the label, although its name or its few cells rank it lower."""
    first = chosen[0]

    def is_rival(other: Column) -> bool:
        # People add a column of their own to an export, and label only some of its rows.
        if other.profile.fill < 0.5 <= first.profile.fill:
            return first.rank > _LABEL or other.rank < _OTHER
        is_flags_and_rating = any(
            one.profile.is_flags and two.is_rating for one, two in ((first, other), (other, first))
        )
        is_named_beside_flags = len(chosen) > 1 and other.rank < _OTHER and not other.profile.is_flags
        return first.rank > _LABEL and (is_flags_and_rating or is_named_beside_flags)

    others = [c for c in varied if c not in chosen and not c.is_background and not _same_grouping(first, c)]
    if rivals := list(filter(is_rival, others)):
        raise _several_candidates([*rivals, *chosen], reading)


def _several_candidates(columns: Sequence[Column], reading: Reading) -> InputError:
    flags = sum(column.profile.is_flags for column in columns)
    return InputError(
        f"{reading.name} has several columns that could be the label: {listed(c.name for c in columns)}. "
        f"Choose one, as in --label-column {quoted(columns[0].name)}"
        f"{', or join 0/1 columns with commas' if flags > 1 else ''}."
    )


def _could_be_label(column: Column) -> bool:
    profile = column.profile
    if column.rank == _LABEL:
        return True
    if not profile.filled or profile.is_dates:
        return False
    if column.rank < _OTHER:
        return not (profile.is_codes and column.is_id)
    is_time = not names.TIME.isdisjoint(column.words) and profile.is_numeric and not profile.is_flags
    return not (column.is_id or is_time or profile.is_codes)


def _recurs(column: Column) -> bool:
    """Say whether the cells recur, or else the parts of cells that are sets."""
    profile = column.profile
    if profile.is_categories:
        return profile.words < 12
    if profile.is_numeric or profile.words >= 12:
        return False
    sets = split_cells(profile.counts, None)
    return (
        sets is not None
        and Profile(name for cell in profile.counts.elements() for name in sets[cell]).is_categories
    )


def _of_best_rank(columns: Sequence[Column]) -> list[Column]:
    rank = min(column.rank for column in columns)
    return [column for column in columns if column.rank == rank]


def _flag_columns(possible: Sequence[Column], candidates: Sequence[Column]) -> list[Column]:
    """Return the 0/1 columns, if together they are the label and no other column is more likely to be."""
    flags = [c for c in possible if c.profile.is_flags and c.has_name and c.rank < _BACKGROUND]
    if len(flags) < 2 or any(column.rank == _LABEL for column in candidates):
        return []
    if len(prefixed := [column for column in flags if column.rank == _WITH_LABEL]) > 1:
        return prefixed
    rivals = [c for c in candidates if c not in flags and c.rank < _BACKGROUND and c.profile.fill >= 0.2]
    rows = zip(*(column.profile.values for column in flags), strict=True)
    is_one_hot = all(sum(bool(flag(cell)) for cell in row) == 1 for row in rows if any(row))
    if prefixed or any(column.rank < _OTHER for column in rivals):
        return []
    if is_one_hot or (len(flags) > 2 and len(flags) > 2 * len(rivals)):
        return flags
    return [] if rivals or any(column.rank < _OTHER for column in flags) else flags


def _same_grouping(one: Column, other: Column) -> bool:
    """Say whether one column numbers the labels that the other names."""
    pairs = set(zip(one.profile.values, other.profile.values, strict=True))
    is_matched = len(pairs) == len(set(one.profile.values)) == len(set(other.profile.values))
    return is_matched and one.rank < _OTHER and one.profile.is_numeric != other.profile.is_numeric

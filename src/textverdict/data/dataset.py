"""Labelled texts are held in memory by column, so that a million rows stay cheap."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Literal, cast

Task = Literal["text", "multilabel", "aspect"]
NO_LABEL, NO_LABEL_SET = "no label", "no labels that can be read; write [] for an empty set"
# A data set that is made of several files is called by their names, joined with this.
JOINER = " + "
_ROW_FIELDS = ("texts", "targets", "places", "groups", "times", "opinions")


@dataclass(frozen=True, slots=True)
class Aspect:
    """An aspect is a span of the untouched text, end exclusive. With no label it is marked but not rated."""

    start: int
    end: int
    label: str | None = None


@dataclass(frozen=True, slots=True)
class Opinion:
    """Words that judge something. Words that judge two aspects are two opinions."""

    start: int
    end: int
    label: str | None = None
    # The start and end of the aspect that they judge, or None where the text names none.
    aspect: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """A model is asked about an item. With `aspects=None` it extracts them, and `()` means there are none."""

    text: str
    aspects: tuple[Aspect, ...] | None = None


class LabelSet(tuple[str, ...]):
    """These are the labels of one multilabel row.

    scikit-learn's cross-validation refuses targets that are plain tuples, but passes array-like ones on.
    """

    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        return np.array(tuple(self), dtype=dtype)


# One per task: a label, a set of labels, or the text's aspects.
Target = str | tuple[str, ...] | tuple[Aspect, ...]


@dataclass(frozen=True, slots=True)
class Skipped:
    where: str
    reason: str

    @property
    def is_unlabelled(self) -> bool:
        """Say whether the row only awaits a label, so that its text is among the unlabelled ones."""
        return self.reason in (NO_LABEL, NO_LABEL_SET)


@dataclass(frozen=True)
class Columns:
    """These are the columns that a table was read by. A model remembers them."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    aspect: str | None = None
    group: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class Source:
    """This says where a data set came from, and how it was read."""

    name: str = "data"
    format: str = "memory"
    encoding: str | None = None
    columns: Columns = field(default_factory=Columns)
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Dataset:
    """A data set holds texts and their targets, row by row.

    An *example* is what gets scored: a row, or for the aspect task one labelled span.
    """

    task: Task
    texts: Sequence[str]
    targets: Sequence[Target]
    source: Source = field(default_factory=Source)
    # Where each row is in its file: a row number as a spreadsheet shows it, or a file's name.
    places: Sequence[int] | Sequence[str] | None = None
    groups: Sequence[str] | None = None
    # Seconds since 1970, or any other number that grows with time.
    times: Sequence[float] | None = None
    # The test part of a corpus that comes with one.
    test: "Dataset | None" = None
    # Each row's opinions, for aspect data that marks them.
    opinions: Sequence[tuple[Opinion, ...]] | None = None

    def __post_init__(self) -> None:
        if self.task == "multilabel" and any(type(row) is tuple for row in self.targets):
            # Equal sets share one object, which saves memory.
            object.__setattr__(self, "targets", list(map(cache(LabelSet), map(tuple, self.targets))))

    # The texts of the rows whose label is blank. They are none of the data set's rows.
    unlabelled: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Dataset({self.source.name!r}, task={self.task!r}, examples={self.examples})"

    @property
    def aspects(self) -> Sequence[tuple[Aspect, ...]]:
        """These are the targets of the aspect task."""
        return cast(Sequence[tuple[Aspect, ...]], self.targets)

    @cached_property
    def row_labels(self) -> Sequence[tuple[str, ...]]:
        """These are the labels that occur in each row, whatever the task."""
        if self.task == "aspect":
            return [tuple(a.label for a in row if a.label is not None) for row in self.aspects]
        if self.task == "text":
            return [(label,) for label in cast(Sequence[str], self.targets)]
        return cast(Sequence[tuple[str, ...]], self.targets)

    @cached_property
    def label_counts(self) -> dict[str, int]:
        if self.task == "text":
            counts = Counter(cast(Sequence[str], self.targets))
        else:
            counts = Counter(label for labels in self.row_labels for label in labels)
        return dict(sorted(counts.items()))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.label_counts)

    @property
    def examples(self) -> int:
        return sum(self.label_counts.values()) if self.task == "aspect" else len(self)

    def items(self) -> list[Item]:
        """Return the rows without their answers. For aspects, they have the spans with a label to predict."""
        if self.task != "aspect":
            return [Item(text) for text in self.texts]
        return [
            Item(text, tuple(Aspect(a.start, a.end) for a in row if a.label is not None))
            for text, row in zip(self.texts, self.aspects, strict=True)
        ]

    def take(self, rows: Iterable[int]) -> "Dataset":
        chosen = [int(row) for row in rows]

        def pick(name: str) -> Any:
            column = getattr(self, name)
            return None if column is None else [column[row] for row in chosen]

        return replace(self, test=None, unlabelled=(), **{name: pick(name) for name in _ROW_FIELDS})


def concatenate(parts: Sequence[Dataset]) -> Dataset:
    def join(name: str) -> Any:
        columns = [getattr(part, name) for part in parts]
        return None if None in columns else [cell for column in columns for cell in column]

    return replace(parts[0], test=None, unlabelled=(), **{name: join(name) for name in _ROW_FIELDS})


def text_key(text: str) -> str:
    """Texts with one key count as the same text, in splits, audits and overlap."""
    return " ".join(text.casefold().split())

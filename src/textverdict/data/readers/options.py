"""This module holds what the user can say about how a file is read."""

from dataclasses import dataclass

from textverdict.data.dataset import Columns, Task


@dataclass(frozen=True)
class ReadOptions:
    """These options steer reading. A column is a name or a number from 1, and the rest is inferred."""

    text_columns: tuple[str, ...] = ()
    # Several 0/1 columns are joined by commas.
    label_column: str | None = None
    aspect_column: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    task: Task | None = None
    format: str | None = None
    encoding: str | None = None
    # A model's or a training file's columns: looked for first, but not required.
    remembered: Columns | None = None

    @property
    def expected_names(self) -> tuple[str, ...]:
        """Return the column names that mark a row as the header."""
        known = self.remembered or Columns()
        names = (*self.text_columns, self.label_column, self.aspect_column, *known.text, *known.label)
        return tuple(name for name in names if name and not name.isdigit())


DEFAULT_OPTIONS = ReadOptions()

"""A result can be had as a dict or as a frame."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from textverdict.records import to_json

if TYPE_CHECKING:
    import polars


class Tabular(ABC):
    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return dict(to_json(self))

    def to_frame(self) -> "polars.DataFrame":
        """Return the main table as a Polars frame, with a row for each model or each label."""
        import polars

        return polars.DataFrame(self._records(), infer_schema_length=None)

    @abstractmethod
    def _records(self) -> list[dict[str, Any]]: ...

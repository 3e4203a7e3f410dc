"""Score the ready models, and write the tables of docs/ready-models.md and of their cards.

    python -m benchmarks.ready [english] [multilingual] [few-labels]

With no part named, the tables are written from the stored results.
"""

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.machine import RESULTS
from benchmarks.manual import publish
from benchmarks.ready import few_labels, untouched
from textverdict.runtime.ready import ENGLISH, MULTILINGUAL, shipped_folder
from textverdict.storage.manifest import CARD

Rows = dict[str, dict[str, float]]
PARTS: dict[str, Callable[[], Iterator[tuple[str, dict[str, float]]]]] = {
    "english": untouched.english,
    "multilingual": untouched.multilingual,
    "few-labels": few_labels.draws,
}
_CARDS = {"english": ENGLISH, "multilingual": MULTILINGUAL}


def table(rows: Rows) -> list[list[str]]:
    def cell(value: Any) -> str:
        return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"

    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    return [["", *columns], *([name, *(cell(row.get(c)) for c in columns)] for name, row in rows.items())]


def main() -> None:
    for part in sys.argv[1:]:
        rows: Rows = {}
        for name, row in PARTS[part]():
            rows[name] = row
            (RESULTS / f"ready-{part}.json").write_text(json.dumps(rows, indent=1) + "\n")
    for part in sys.argv[1:] or PARTS:
        cells = table(json.loads((RESULTS / f"ready-{part}.json").read_bytes()))
        publish("ready-models.md", part, cells)
        if part in _CARDS:
            publish(str(shipped_folder(_CARDS[part]) / CARD), part, cells)


if __name__ == "__main__":
    main()

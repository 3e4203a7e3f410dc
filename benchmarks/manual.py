"""Write measured tables into the manual, between a page's `<!-- NAME -->` and the next `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def publish(page: str, name: str, *tables: Iterable[Sequence[str]]) -> None:
    """Write the tables into the page, and print them. Each table's first row is its header."""
    table = "\n\n".join(
        "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
        for header, *body in tables
    )
    print(table, end="\n\n")
    place = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, count = place.subn(lambda found: f"{found[1]}{table}\n{found[2]}", (DOCS / page).read_text("utf-8"))
    assert count == 1, f"{page} has no place for {name}"
    (DOCS / page).write_text(text, "utf-8")

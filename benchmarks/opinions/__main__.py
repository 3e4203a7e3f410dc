"""Measure `opinions` with the ready English model.

    python -m benchmarks.opinions [PART ...]

Each part's figures go to benchmarks/results/opinions-PART.json and docs/opinions.md as soon as it ends.
Run nothing else while `speed` does.
"""

import argparse
import json
import logging
from importlib import import_module

from benchmarks.machine import RESULTS, machine
from benchmarks.manual import publish

PARTS = ("speed", "memory", "findings", "themes", "pages")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    for name in parts:
        part = import_module(f"benchmarks.opinions.{name}")
        figures = {"machine": machine(), **part.measure()}
        (RESULTS / f"opinions-{name}.json").write_text(json.dumps(figures, indent=1) + "\n")
        publish("opinions.md", name, list(part.table(figures)))


if __name__ == "__main__":
    main()

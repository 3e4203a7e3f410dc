"""Time textverdict beside its peers.

    python -m benchmarks.speed [PART ...]

Each part's figures go to benchmarks/results/speed-PART-CPU.json and docs/speed.md as soon as it ends.
Run nothing else meanwhile.
"""

import argparse
import json
import logging
from importlib import import_module

from benchmarks.machine import RESULTS, cpu_kind, machine
from benchmarks.speed.table import publish_part

PARTS = (
    "commands",
    "tfidf",
    "static",
    "training",
    "prediction",
    "engines",
    "cheap",
    "levers",
    "aspects",
    "serving",
)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    for part in parts:
        print(f"Measuring {part}...", flush=True)
        figures = import_module(f"benchmarks.speed.{part}").measure()
        (RESULTS / f"speed-{part}-{cpu_kind(machine())}.json").write_text(
            json.dumps({"machine": machine(), **figures}, indent=1) + "\n"
        )
        publish_part(part)


if __name__ == "__main__":
    main()

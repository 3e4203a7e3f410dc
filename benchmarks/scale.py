"""Measure the time and memory that compare takes on a large file.

    python -m benchmarks.scale [FLAG ...]

Each of IMDB's 50,000 reviews is cut into five passages that keep its label, which makes about 250,000 texts.
The flags go to compare. The figures go to benchmarks/results/scale.json and docs/accuracy.md.
"""

import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import textverdict as tv
from benchmarks.machine import RESULTS, cpu_and_cores, machine
from benchmarks.manual import publish

_PASSAGES_PER_REVIEW = 5


def write_passages(path: Path) -> None:
    data = tv.read("dataset:imdb")
    reviews = [
        pair for part in (data, data.test) if part for pair in zip(part.texts, part.targets, strict=True)
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", "review"])
        for number, (text, label) in enumerate(reviews):
            words = text.split()
            cuts = [len(words) * n // _PASSAGES_PER_REVIEW for n in range(_PASSAGES_PER_REVIEW + 1)]
            writer.writerows([" ".join(words[start:end]), label, number] for start, end in pairwise(cuts))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch, "passages.csv"), Path(scratch, "out")
        write_passages(path)
        flags = ["--group-column", "review", "--out", str(out), "--json", *sys.argv[1:]]
        started = time.monotonic()
        printed = json.loads(
            subprocess.check_output([sys.executable, "-m", "textverdict", "compare", str(path), *flags])
        )
        seconds = time.monotonic() - started
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    figures = {
        "machine": machine() | {"threads": printed["run"]["threads"]},
        "texts": sum(printed["data"]["label_counts"].values()),
        "budget_seconds": printed["run"]["budget_seconds"],
        "seconds": round(seconds),
        "megabytes": round(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * bytes_per_unit / 1e6),
        "models": {model["name"]: model["reason"] or "trained" for model in printed["models"]},
    }
    (RESULTS / "scale.json").write_text(json.dumps(figures, indent=1) + "\n")
    trained = [name for name, outcome in figures["models"].items() if outcome == "trained"]
    row = {
        "texts": f"{figures['texts']:,}",
        "CPU": cpu_and_cores(figures["machine"]),
        "budget": f"{figures['budget_seconds']:.0f} s",
        "from start to exit": f"{figures['seconds']} s",
        "peak memory": f"{figures['megabytes']:,} MB",
        "models trained": f"{len(trained)} of {len(figures['models'])}",
    }
    publish("accuracy.md", "scale", [list(row), list(row.values())])


if __name__ == "__main__":
    main()

"""Measure the memory that each aspect network takes, and whether it gives it back. This needs Linux.

    python -m benchmarks.aspect_memory

One process trains the networks of BERT4GCN's table in turn, for one epoch on 300 Restaurant examples.
The figures go to benchmarks/results/aspect-memory.json and docs/aspect-models.md.
"""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import textverdict as tv
from benchmarks.bert4gcn.cells import PAPER
from benchmarks.bert4gcn.trial import fold_rows
from benchmarks.machine import RESULTS, machine, peak_megabytes
from benchmarks.manual import publish

_EXAMPLES, _HELD_OUT = 300, 30


def measure(network: str, train: tv.Dataset, held_out: tv.Dataset) -> dict[str, Any]:
    Path("/proc/self/clear_refs").write_text("5")  # This starts the peak afresh.
    validation, test = map(held_out.take, np.arange(2 * _HELD_OUT).reshape(2, -1))
    encoder = tv.train(train, f"{network},epochs=1", validation=validation, test=test).training.encoder
    held = psutil.Process().memory_info()
    return {
        "encoder": encoder,
        "peak": round(peak_megabytes()),
        "afterwards": round(held.rss / 2**20),
        "address_space_afterwards": round(held.vms / 2**20),
    }


def main() -> None:
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    train, held_out = fold_rows(tv.read("dataset:restaurant"), 0)
    train = train.take(np.arange(_EXAMPLES))
    networks = {}
    for network in (row for row in PAPER if "," not in row):
        networks[network] = measure(network, train, held_out)
        print(network, networks[network], flush=True)
    figures = {"machine": machine(), "megabytes": networks}
    (RESULTS / "aspect-memory.json").write_text(json.dumps(figures, indent=1) + "\n")
    rows = [[f"`{name}`", f"{each['peak']:,}", f"{each['afterwards']:,}"] for name, each in networks.items()]
    publish("aspect-models.md", "memory", [["network", "peak, in MB", "held afterwards"], *rows])


if __name__ == "__main__":
    main()

"""Measure peak memory as the file grows. Real reviews repeat, and their predictions are replayed."""

import csv
import logging
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.machine import peak_megabytes
from benchmarks.opinions.reviews import analyse, random_rows, real_reviews

_DISTINCT, _SIZES = 3000, (6000, 60_000)


def measure() -> dict[str, Any]:
    texts, runs = real_reviews(_DISTINCT), []
    # This fills the store of predictions, so that the two runs do the same work on each review.
    analyse([{"text": text} for text in texts])
    for size in _SIZES:
        with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("spawn").Pool(1) as pool:
            with Path(scratch, "reviews.csv").open("w", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, ["review", "date", "stars", "shop"])
                writer.writeheader()
                writer.writerows(random_rows(islice(cycle(texts), size)))
            runs.append(pool.apply(_run, [Path(scratch)]))
    return {"runs": runs}


def table(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield ["reviews", "mentions", "peak memory", "page", "CPU time besides the model's"]
    for run in figures["runs"]:
        sizes = f"{run['megabytes']:.0f} MB", f"{run['page_megabytes']:.1f} MB"
        yield [f"{run['reviews']:,}", f"{run['mentions']:,}", *sizes, f"{run['cpu_seconds']:.0f} s"]


def _run(folder: Path) -> dict[str, float]:
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    found = analyse(folder / "reviews.csv", group_column="shop", out=folder / "out")
    return {
        "reviews": found.reviews,
        "mentions": found.overall.mentions,
        "megabytes": peak_megabytes(),
        "page_megabytes": (folder / "out" / "opinions.html").stat().st_size / 2**20,
        "cpu_seconds": time.process_time(),
    }

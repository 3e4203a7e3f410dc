"""Time the whole command, with empty caches and again, against a bert-base tagger in `pipeline`."""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars

from benchmarks.machine import THREADS, cpu_and_cores
from benchmarks.opinions.reviews import random_rows, real_reviews
from benchmarks.speed.commands import COMMAND

_REVIEWS, _PEER_REVIEWS = 2000, 48
_TAGGER = "dslim/bert-base-NER"
_BATCH_SIZES = (1, 4, 16)


def measure() -> dict[str, Any]:
    texts = real_reviews(_REVIEWS)
    with tempfile.TemporaryDirectory() as scratch:
        polars.DataFrame(list(random_rows(texts))).write_csv(path := Path(scratch, "reviews.csv"))
        caches = {name: f"{scratch}/{name}" for name in ("HF_HOME", "HF_HUB_CACHE", "TEXTVERDICT_CACHE")}
        command = [*COMMAND, "opinions", path, "--out", f"{scratch}/out", "--overwrite", "--json"]
        run = partial(subprocess.check_output, command, env=os.environ | caches)
        runs = {name: _timed(run, _REVIEWS) for name in ("first", "again")}
    # These are evenly spread over the lengths and in their order, so a batch has little padding.
    step = _REVIEWS // _PEER_REVIEWS
    sample = sorted(texts, key=len)[step // 2 :: step][:_PEER_REVIEWS]
    return {"opinions": runs, "pipeline_by_batch_size": _pipeline(sample)}


def table(figures: dict[str, Any]) -> Iterator[list[str]]:
    def rate(run: dict[str, float], clock: str) -> float:
        return run["reviews"] / run[clock]

    size, peer = min(figures["pipeline_by_batch_size"].items(), key=lambda entry: entry[1]["seconds"])
    runs = {
        "`opinions`, with empty caches": figures["opinions"]["first"],
        "`opinions` again": figures["opinions"]["again"],
        f"bert-base tagger in `pipeline`, batches of {size}": peer,
    }
    yield [f"on {cpu_and_cores(figures['machine'])}", "reviews", "seconds", "reviews a second", "ratio"]
    for name, run in runs.items():
        ratio = "" if run is peer else f"**{rate(run, 'seconds') / rate(peer, 'seconds'):.1f}x**"
        yield [name, f"{run['reviews']:,}", f"{run['seconds']:.0f}", f"{rate(run, 'seconds'):.1f}", ratio]


def _pipeline(texts: list[str]) -> dict[str, dict[str, float]]:
    import torch
    import transformers

    torch.set_num_threads(THREADS)
    tag = transformers.pipeline("token-classification", _TAGGER, device="cpu")
    tag(texts[:4])
    return {str(size): _timed(partial(tag, texts, batch_size=size), len(texts)) for size in _BATCH_SIZES}


def _timed(work: Callable[[], object], reviews: int) -> dict[str, float]:
    def cpu_seconds() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.perf_counter(), cpu_seconds()
    work()
    return {"reviews": reviews, "seconds": time.perf_counter() - started, "cpu_seconds": cpu_seconds() - used}

"""Time whole commands as they start cold and as they stream a long file."""

import csv
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import psutil

import textverdict as tv

_COLD_STARTS, _STREAMS = 7, 2
COMMAND = [sys.executable, "-m", "textverdict"]


def measure() -> dict[str, Any]:
    data = tv.read("dataset:disaster-tweets")
    few = data.take(range(100))
    with tempfile.TemporaryDirectory() as scratch:
        model = f"{scratch}/model"
        tv.train(data, "linear-svc", validation=few, test=few, out=model)
        starts = {
            "import sklearn.linear_model": [sys.executable, "-c", "import sklearn.linear_model"],
            "--help": [*COMMAND, "--help"],
            "one prediction": [*COMMAND, "predict", model, "--input", "Smoke over the harbour"],
        }
        streams = {}
        for rows in (100_000, 1_000_000):
            with Path(scratch, f"{rows}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("id", "text"), *enumerate(islice(cycle(data.texts), rows))])
            streams[f"{rows} rows"] = [
                *COMMAND,
                "predict",
                model,
                file.name,
                "--out",
                f"{scratch}/out.csv",
                "--overwrite",
            ]
        return {"cold_start": in_turn(starts, _COLD_STARTS), "streaming": in_turn(streams, _STREAMS)}


def in_turn(commands: dict[str, list[str]], repeats: int) -> dict[str, dict[str, float]]:
    rounds = [{name: _run(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: {
            "seconds": median(each[name][0] for each in rounds),
            "megabytes": max(each[name][1] for each in rounds),
        }
        for name in commands
    }


def _run(command: list[str]) -> tuple[float, float]:
    """Return the command's seconds and its peak megabytes, which are sampled 100 times a second."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak / 2**20

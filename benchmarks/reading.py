"""This benchmark reads a million rows beside pandas, and has hostile files refused under a 1 GB cap.

    python benchmarks/reading.py [--rows N] [--runs N] [--table FILE.csv]

Every figure comes from a fresh process, on files that this script writes. It needs pandas, and Linux.
"""

import argparse
import csv
import gzip
import io
import random
import resource
import statistics
import string
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

MEGABYTE = 10**6
CAP_BYTES = 10**9
ZEROS = bytes(1 << 24)
BOMB_BLOCKS = 192
# The first statement is not timed: pandas' import is no part of `read_csv`. The command's start-up is timed.
READERS = {
    "pandas.read_csv": ("import pandas", "pandas.read_csv(path)"),
    "read_dataset": ("from textverdict.data.readers import read_dataset", "read_dataset(path)"),
    "textverdict inspect": (
        "sys.argv[1:] = ['inspect', path, '--json']",
        "from textverdict.cli import main; main()",
    ),
}
MEASURE = """
import sys, time
path = sys.argv[1]
{}
start = time.perf_counter()
try:
    {}
finally:
    seconds = time.perf_counter() - start
    peak = next(line for line in open('/proc/self/status') if line.startswith('VmHWM')).split()[1]
    print('\\n', seconds, int(peak) * 1024)
"""


def write_table(path: Path, rows: int) -> None:
    """Write rows of an id, a date, a label and 8 to 32 words. Half the texts are quoted; 2% span lines."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    endings = ["."] * 50 + [", café."] * 40 + [', "really".'] * 8 + [".\nThanks"] * 2
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "date", "text", "label"])
        for row in range(rows):
            text = " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(8, 32)))
            label = rng.choice(["negative", "neutral", "positive"])
            writer.writerow([row, f"2024-03-{row % 28 + 1:02}", text + rng.choice(endings), label])


def zip_bomb(path: Path) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("good/a.txt", "w", force_zip64=True) as member,
    ):
        for _ in range(BOMB_BLOCKS):
            member.write(ZEROS)


def tar_bomb(path: Path) -> None:
    entry = tarfile.TarInfo("good/a.txt")
    entry.size = BOMB_BLOCKS * len(ZEROS)
    path.write_bytes(gzip.compress(entry.tobuf()) + gzip.compress(ZEROS) * BOMB_BLOCKS)


def crowded_tar(path: Path) -> None:
    headers = io.BytesIO()
    for number in range(10_000):
        headers.write(tarfile.TarInfo(f"good/{number}.txt").tobuf())
    path.write_bytes(gzip.compress(headers.getvalue(), 1) * 60)


def gzip_bomb(path: Path) -> None:
    rows = gzip.compress(b"Dry inside,good\n" * (len(ZEROS) // 16))
    path.write_bytes(gzip.compress(b"text,label\n") + rows * BOMB_BLOCKS)


def entities(path: Path) -> None:
    levels = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    path.write_text(f'<!DOCTYPE s [<!ENTITY e0 "ha">{levels}]><sentences>&e10;</sentences>', encoding="utf-8")


def nesting(path: Path) -> None:
    path.write_bytes(b"[" * 10**6 + b"]" * 10**6)


HOSTILE: dict[str, Callable[[Path], None]] = {
    "3-GiB.zip": zip_bomb,
    "3-GiB.tar.gz": tar_bomb,
    "3-GiB.csv.gz": gzip_bomb,
    "600000-files.tar.gz": crowded_tar,
    "entities.xml": entities,
    "nested.json": nesting,
}


def run(reader: str, path: Path, *, capped: bool = False) -> subprocess.CompletedProcess[str]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))

    command = [sys.executable, "-c", MEASURE.format(*READERS[reader]), str(path)]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap if capped else None)


def time_reading(path: Path, runs: int) -> None:
    print(f"{path.stat().st_size / MEGABYTE:.0f} MB, median of {runs} runs")
    figures: dict[str, list[list[float]]] = {reader: [] for reader in READERS}
    for _ in range(runs):
        for reader, measured in figures.items():
            result = run(reader, path)
            if result.returncode:
                sys.exit(f"{reader} failed:\n{result.stderr}")
            measured.append([float(figure) for figure in result.stdout.split()[-2:]])
    baseline = statistics.median(seconds for seconds, _ in figures["pandas.read_csv"])
    for reader, measured in figures.items():
        seconds, peak = map(statistics.median, zip(*measured, strict=True))
        print(
            f"{reader:22}{seconds:6.2f} s {seconds / baseline:5.1f} x pandas {peak / MEGABYTE:6.0f} MB peak"
        )


def time_refusals(folder: Path) -> None:
    print("\ntextverdict inspect under a 1 GB cap on address space, with Python's start-up")
    for name, write in HOSTILE.items():
        write(folder / name)
        start = time.perf_counter()
        result = run("textverdict inspect", folder / name, capped=True)
        seconds = time.perf_counter() - start
        message = " ".join(result.stderr.replace(f"{folder}/", "").split())
        print(f"{name:22}{seconds:6.2f} s  exit {result.returncode}  {message[:110]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--table", type=Path, help="time this file instead of a generated one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = arguments.table or Path(scratch, "table.csv")
        if not arguments.table:
            write_table(table, arguments.rows)
        time_reading(table, arguments.runs)
        time_refusals(Path(scratch))


if __name__ == "__main__":
    main()

"""Time `span` against `bert4gcn`, and `opinions` on a long file. The models are barely trained."""

import csv
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.commands import COMMAND, in_turn
from benchmarks.speed.levers import MINILM, TINY
from benchmarks.speed.turns import take_turns
from textverdict.data.dataset import Item

_ROUNDS, _SENTENCES_A_ROUND = 3, 200


def measure() -> dict[str, Any]:
    data = tv.read("dataset:restaurant-xml")
    few = data.take(range(60))
    items = [item for item in data.items() if item.aspects][: (_ROUNDS + 1) * _SENTENCES_A_ROUND]
    with tempfile.TemporaryDirectory() as scratch:
        specs = {
            "span, int8": f"span,encoder={MINILM},steps=1,int8=true",
            "span, float32": f"span,encoder={MINILM},steps=1,int8=false",
            "bert4gcn": f"bert4gcn,encoder={MINILM},steps=1",
        }
        for name, spec in specs.items():
            tv.train(few, spec, validation=few, test=few, out=Path(scratch, name))
        runs = take_turns({name: partial(_rate, Path(scratch, name), items) for name in specs}, _ROUNDS + 1)

        tv.train(data, f"span,encoder={TINY},epochs=2", test=few, out=f"{scratch}/tiny")
        commands, draw = {}, random.Random(0)
        for count in (10_000, 100_000):
            with Path(scratch, f"{count}.csv").open("w", encoding="utf-8", newline="") as file:
                reviews = ((f"shop {n % 50}", " ".join(draw.choices(data.texts, k=2))) for n in range(count))
                csv.writer(file).writerows([("shop", "review"), *reviews])
            flags = ["--group-column", "shop", "--out", f"{scratch}/said"]
            commands[f"opinions, {count:,} reviews"] = [
                *COMMAND,
                "opinions",
                f"{scratch}/tiny",
                file.name,
                *flags,
                "--overwrite",
            ]
        return {
            "sentences_per_second": {
                name: _ROUNDS * _SENTENCES_A_ROUND / sum(run.seconds[1:]) for name, run in runs.items()
            },
            "opinions": in_turn(commands, 1),
            "page_megabytes": Path(scratch, "said", "opinions.html").stat().st_size / 1e6,
        }


def _rate(folder: Path, items: list[Item], turns: Iterator[int]) -> None:
    model = tv.load(folder, threads=THREADS)
    for turn in turns:
        model.predict(items[turn * _SENTENCES_A_ROUND : (turn + 1) * _SENTENCES_A_ROUND])

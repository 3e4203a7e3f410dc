"""Time `span` against `bert4gcn`. The models are barely trained."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.levers import MINILM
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
    timed = _ROUNDS * _SENTENCES_A_ROUND
    return {"sentences_per_second": {name: timed / sum(run.seconds[1:]) for name, run in runs.items()}}


def _rate(folder: Path, items: list[Item], turns: Iterator[int]) -> None:
    model = tv.load(folder, threads=THREADS)
    for turn in turns:
        model.predict(items[turn * _SENTENCES_A_ROUND : (turn + 1) * _SENTENCES_A_ROUND])

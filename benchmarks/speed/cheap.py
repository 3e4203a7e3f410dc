"""Time a run's best model, the fastest that validates within a point of it, and bert-base in `pipeline`."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import textverdict as tv
from benchmarks.accuracy.__main__ import perform
from benchmarks.accuracy.runs import RUNS
from benchmarks.accuracy.table import publish_tables
from benchmarks.machine import RESULTS, THREADS
from benchmarks.speed.levers import BERT_BASE
from benchmarks.speed.turns import take_turns
from textverdict.cache import cache_folder
from textverdict.runtime.hub import fetch_encoder

# A round has so many texts. `pipeline` takes a share of them, and reads as many tokens as `bert` does.
_TEXTS = {"banking77-2m": 600, "tweets-10m": 400, "imdb-10m": 80}
_ROUNDS, _PIPELINE_EVERY, _LIMIT, _A_POINT = 8, 20, 256, 0.01

Rounds = Sequence[Sequence[str]]


def measure() -> dict[str, Any]:
    return {name: _measure_on(name) for name in _TEXTS}


def _measure_on(name: str) -> dict[str, Any]:
    perform(name, None)
    publish_tables()
    models = [m for m in json.loads((RESULTS / f"accuracy-{name}.json").read_text())["models"] if "test" in m]
    least = max(model["validation"] for model in models) - _A_POINT - 1e-9
    close = [model for model in models if model["validation"] >= least]
    costly = [model for model in models if not model["name"].startswith(("cascade", "distilled"))]
    chosen = {
        "best": max(costly, key=lambda model: model["validation"]),
        "cheap": max(close, key=lambda model: model["texts_per_second"]),
    }

    # A cascade is surer of texts that it has trained on, and would pass too few of them on.
    unseen = tv.read(f"dataset:{RUNS[name].data}").test.texts
    order = np.random.default_rng(0).permutation(len(unseen))
    rounds = [[unseen[row] for row in rows] for rows in np.resize(order, (_ROUNDS + 1, _TEXTS[name]))]
    few = [texts[::_PIPELINE_EVERY] for texts in rounds]
    contenders = {role: partial(_ours, _folder(name, model), rounds) for role, model in chosen.items()}
    runs = take_turns(contenders | {"pipeline": partial(_pipeline, few)}, _ROUNDS + 1)
    counts = {role: len(few[0] if role == "pipeline" else rounds[0]) for role in runs}
    return {
        **{
            role: {key: model[key] for key in ("name", "validation", "test")}
            for role, model in chosen.items()
        },
        "texts_per_second": {
            role: _ROUNDS * counts[role] / sum(run.seconds[1:]) for role, run in runs.items()
        },
    }


def _folder(run: str, model: dict[str, Any]) -> Path:
    manifests = (cache_folder("benchmarks") / run).glob(".textverdict/**/model/manifest.json")
    return next(path.parent for path in manifests if json.loads(path.read_bytes())["spec"] == model["replay"])


def _ours(folder: Path, rounds: Rounds, turns: Iterator[int]) -> None:
    model = tv.load(folder, threads=THREADS)
    for turn in turns:
        model.predict(rounds[turn])


def _pipeline(rounds: Rounds, turns: Iterator[int]) -> None:
    import transformers

    classify = transformers.pipeline(
        "text-classification", str(fetch_encoder(BERT_BASE).folder), device="cpu"
    )
    for turn in turns:
        classify(list(rounds[turn]), truncation=True, max_length=_LIMIT)

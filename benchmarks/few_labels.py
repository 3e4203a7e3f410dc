"""Measure learning from few labels: python -m benchmarks.few_labels [table] [rounds] [two-labels] [setfit]

Every model is trained and scored by `textverdict.train`. Results are stored as they come, and the next run
carries on from them. Test vectors are kept in the cache as training ones are, which changes no answer.
"""

import argparse
import json
import logging
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any
from unittest.mock import patch

import numpy as np

import textverdict as tv
from benchmarks.machine import RESULTS, machine
from benchmarks.manual import publish
from textverdict.models.default_encoders import MINILM
from textverdict.runtime import onnx_encoder
from textverdict.runtime.vector_cache import VectorCache

STORED, PAGE = RESULTS / "few-labels.json", "few-labels.md"
DRAWS = range(3)
_INTENTS = {"Banking77": "banking77", "CLINC150": "clinc150"}
_ROUNDS, _EACH_ROUND = 10, 100


class KeptEncoder(onnx_encoder.OnnxEncoder):
    def __init__(self, path: Path, threads: int) -> None:
        super().__init__(path, threads)
        vars(self)["vectors"] = VectorCache(path, super().vectors)


class Store:
    """A store measures what it lacks, until its CPU time is spent."""

    def __init__(self, seconds: float) -> None:
        self.results, self._seconds = self._stored(), seconds

    def _stored(self) -> dict[str, Any]:
        return dict(json.loads(STORED.read_text())) if STORED.exists() else {}

    def get(self, key: str, measure: Callable[[], dict[str, Any]]) -> Any:
        if key not in self.results:
            if time.process_time() > self._seconds:
                raise SystemExit("The time is spent. The same command carries on.")
            started = time.process_time()
            found = measure()
            self.results |= self._stored()  # Another part may be running beside this one.
            self.results[key] = {"cpu_seconds": round(time.process_time() - started, 1)} | found
            self.results["machine"] = machine()
            lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in self.results.items())
            STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
            print(
                key, {name: value for name, value in self.results[key].items() if name != "rows"}, flush=True
            )
        return self.results[key]


@cache
def public(name: str) -> tv.Dataset:
    return tv.read(f"dataset:{name}")


def of_each(data: tv.Dataset, count: int, draw: int) -> list[int]:
    order = np.random.default_rng([count, draw]).permutation(len(data))
    targets = np.array(data.targets)[order]
    return [int(row) for label in data.labels for row in order[targets == label][:count]]


def at_random(data: tv.Dataset, count: int, draw: int) -> list[int]:
    return np.random.default_rng([count, draw, 1]).permutation(len(data))[:count].tolist()


def partly_labelled(data: tv.Dataset, rows: Sequence[int]) -> list[dict[str, Any]]:
    chosen = set(rows)
    pairs = enumerate(zip(data.texts, data.targets, strict=True))
    return [
        {"id": row, "text": text, "label": label if row in chosen else None} for row, (text, label) in pairs
    ]


def train(
    data: tv.Dataset, rows: Sequence[int], test: Any, model: str = "few-shot", *, names: bool = True
) -> Any:
    labels = data.labels if names else None
    return tv.train(partly_labelled(data, rows), model, labels=labels, test=test, metric="accuracy")


def scored(*arguments: Any, **keywords: Any) -> dict[str, Any]:
    result = train(*arguments, **keywords)
    return {"accuracy": round(result.test.accuracy, 4), "encoder": result.training.encoder}


def summary(results: Sequence[dict[str, Any]]) -> str:
    values = [result["accuracy"] for result in results]
    return f"{mean(values):.3f}" + (f" ±{stdev(values):.3f}" if len(values) > 1 else "")


def table(store: Store) -> None:
    rows = [["", "no labels", "5 of each", "10 of each"]]
    for title, name in _INTENTS.items():
        data, cells = public(name), [title]
        for count in (0, 5, 10):
            # With no labels there is nothing to draw.
            runs = {
                d: partial(scored, data, of_each(data, count, d), data.test) for d in DRAWS if count or not d
            }
            cells.append(summary([store.get(f"{name} {count} draw {d}", run) for d, run in runs.items()]))
        rows.append(cells)
    publish(PAGE, "table", rows)


def rounds(store: Store) -> None:
    data = public("banking77")

    def one_round(rows: list[int]) -> dict[str, Any]:
        result, chosen = train(data, rows, data.test), list[int]()
        tv.predict(
            result.model,
            partly_labelled(data, rows),
            next=_EACH_ROUND,
            on_batch=lambda batch: chosen.extend(row[0] for row in batch.rows),
        )
        return {"accuracy": round(result.test.accuracy, 4), "rows": chosen}

    labelled: list[int] = []
    results = []
    for number in range(_ROUNDS + 1):
        results.append(store.get(f"round {number}", partial(one_round, labelled)))
        labelled = labelled + results[-1]["rows"]
    total, shown = _ROUNDS * _EACH_ROUND, range(0, _ROUNDS + 1, 2)
    chance = [
        store.get(f"random draw {d}", partial(scored, data, at_random(data, total, d), data.test))
        for d in DRAWS
    ]
    publish(
        PAGE,
        "rounds",
        [
            ["labels", *(f"{number * _EACH_ROUND:,}" for number in shown), f"{total:,} at random"],
            ["accuracy", *(summary([results[number]]) for number in shown), summary(chance)],
        ],
    )


def two_labels(store: Store) -> None:
    """Both models have the same encoder, so the difference is the method's."""
    rows = [["20 labels", "encoder", "`few-shot`", "`embedding`"]]
    for title, name, size, settings in (
        ("Disaster tweets", "disaster-tweets", None, f",encoder={MINILM}"),
        ("IMDB: 1,000 training and 1,000 test reviews", "imdb", 1000, ""),
    ):

        def run(model: str, draw: int, name: str = name, size: int | None = size) -> dict[str, Any]:
            whole = public(name)
            assert whole.test is not None
            data, test = (part.take(at_random(part, size or len(part), 0)) for part in (whole, whole.test))
            return scored(data, of_each(data, 10, draw), test, model, names=False)

        both = [
            [store.get(f"{name} {model} draw {d}", partial(run, model + settings + more, d)) for d in DRAWS]
            for model, more in (("few-shot", ""), ("embedding", ",int8=true"))
        ]
        rows.append([title, both[0][0]["encoder"].rpartition("/")[2], *map(summary, both)])
    publish(PAGE, "two-labels", rows)


def setfit(store: Store, iterations: int) -> None:
    """Time both from an empty cache, up to a trained model. Scoring the test set is left out."""
    data = public("banking77")
    rows, test = of_each(data, 10, 0), data.test
    assert test is not None

    def ours() -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, TEXTVERDICT_CACHE=empty):
            started = time.process_time()
            model = train(data, rows, test.take(range(1)), f"few-shot,encoder={MINILM}").model
            seconds = time.process_time() - started
        return {"accuracy": round(tv.evaluate(model, test).accuracy, 4), "cpu_seconds": round(seconds, 1)}

    def theirs() -> dict[str, Any]:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        started, few = time.process_time(), data.take(rows)
        model = SetFitModel.from_pretrained(MINILM)
        with tempfile.TemporaryDirectory() as scratch:
            arguments = TrainingArguments(
                scratch,
                num_iterations=iterations,
                save_strategy="no",
                report_to="none",
                show_progress_bar=False,
            )
            examples = Dataset.from_dict(
                {"text": few.texts, "label": list(map(data.labels.index, few.targets))}
            )
            Trainer(model, arguments, train_dataset=examples).train()
        seconds = time.process_time() - started
        predicted = np.array(data.labels)[np.asarray(model.predict(list(test.texts)))]
        accuracy = float(np.mean(predicted == np.array(test.targets)))
        return {"accuracy": round(accuracy, 4), "cpu_seconds": round(seconds, 1)}

    results = {
        "`few-shot` on MiniLM": store.get("few-shot on MiniLM, cold", ours),
        f"SetFit on MiniLM, `num_iterations={iterations}`": store.get(f"setfit {iterations}", theirs),
    }
    body = ([name, summary([result]), f"{result['cpu_seconds']:.0f}"] for name, result in results.items())
    publish(PAGE, "setfit", [["", "accuracy", "CPU seconds"], *body])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["table", "rounds", "two-labels", "setfit"])
    parser.add_argument("--iterations", type=int, default=20, help="SetFit's pairs of each kind per example")
    parser.add_argument(
        "--seconds", type=float, default=np.inf, help="start nothing after this much CPU time"
    )
    given = parser.parse_args()
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    store = Store(given.seconds)
    for part in given.parts:
        if part == "setfit":
            setfit(store, given.iterations)
            continue
        with patch.object(onnx_encoder, "OnnxEncoder", KeptEncoder):
            {"table": table, "rounds": rounds, "two-labels": two_labels}[part](store)


if __name__ == "__main__":
    main()

"""Accuracy on public data: python -m benchmarks.accuracy [RUN ...]

Each run is one textverdict command. Its figures go to benchmarks/results/accuracy-RUN.json, and a run that
has such a file is passed over, so the whole list can be worked through in stages. It ends by writing the
tables of docs/accuracy.md; `--table` does only that.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import textverdict as tv
from benchmarks.machine import RESULTS, machine
from benchmarks.manual import publish
from textverdict.cache import cache_folder
from textverdict.data.readers import example_rows

_BERT = "bert,encoder=google-bert/bert-base-uncased"
_ASPECT_DATA = ("laptop", "laptop-xml", "restaurant-xml", "mams")
_IMDB_LEARNERS = {
    "voting": 0.9007,
    "ridge": 0.8990,
    "linear-svc": 0.8989,
    "logistic": 0.8949,
    "passive-aggressive": 0.8931,
    "naive-bayes": 0.8771,
}


@dataclass(frozen=True)
class Run:
    command: str
    data: str
    flags: str = ""
    # Published test scores, by model. For a run that recommends, the one to set beside its choice.
    published: dict[str, float] = field(default_factory=dict)
    # For data without a test part: the share of a plain random split that tests, as in the study.
    test_share: float | None = None


RUNS = {
    "tweets-default": Run("compare", "disaster-tweets"),
    "laptop-bert4gcn": Run(
        "train",
        "laptop",
        "--model bert4gcn,encoder=google-bert/bert-base-uncased,epochs=4",
        {"bert4gcn": 0.7749},
    ),
    **{
        f"span-{data}": Run(
            "train",
            data,
            f"--threads 1 --model span,encoder=FacebookAI/roberta-base,epochs={epochs}",
            {"span": best},
        )
        for data, epochs, best in (("laptop-xml", 4, 0.838), ("restaurant-xml", 4, 0.893), ("mams", 3, 0.0))
    },
    "restaurant-default": Run("compare", "restaurant-xml"),
    "tweets-5m": Run("compare", "disaster-tweets", "--budget 5m --tolerance 0", {"recommended": 0.8361}),
    "banking77-5m": Run("compare", "banking77", "--budget 5m --tolerance 0", {"recommended": 0.931}),
    "portuguese-5m": Run("compare", "portuguese-news", "--budget 5m --tolerance 0", test_share=0.25),
    "goemotions-20m": Run("compare", "goemotions", "--budget 20m --tolerance 0", {"recommended": 0.46}),
    "imdb-60m": Run("compare", "imdb", "--budget 60m --tolerance 0", {"recommended": 0.9387}),
    "study-imdb": Run(
        "compare",
        "imdb",
        "--budget none " + " ".join(f"--model {name},words=1-2" for name in _IMDB_LEARNERS),
        _IMDB_LEARNERS,
    ),
    "study-imdb-bert": Run("train", "imdb", f"--budget 60m --model {_BERT}", {"bert": 0.9387}),
    "study-tweets": Run(
        "compare",
        "disaster-tweets",
        f"--budget none --model automl --model {_BERT},clean=tweets",
        {"automl": 0.7875, "bert": 0.8361},
    ),
    "study-portuguese": Run(
        "compare",
        "portuguese-news",
        "--budget none --model boosting --model bert,epochs=4",
        {"boosting": 0.8480, "bert": 0.9093},
        0.25,
    ),
    "study-chinese": Run(
        "compare",
        "chinese-hotels",
        "--budget 90m --model boosting --model bert,encoder=google-bert/bert-base-chinese",
        {"boosting": 0.7399, "bert": 0.9381},
        0.15,
    ),
}


def perform(name: str) -> None:
    run, folder = RUNS[name], cache_folder("benchmarks") / name
    data = _random_split(run, folder.parent) if run.test_share else [f"dataset:{run.data}"]
    printed = _textverdict(run.command, *data, *shlex.split(run.flags), "--out", str(folder))
    whole = None
    if run.command == "compare" and any("random sample" in note for note in printed["run"]["notes"]):
        whole = _textverdict("evaluate", str(folder), data[-1])
    record(name, printed, whole)


def record(name: str, printed: dict[str, Any], whole: dict[str, Any] | None = None) -> None:
    """`whole` has the recommended model's scores on all test rows, where the run sampled them."""
    metric = printed["metric"]
    figures = {
        "machine": machine() | {"threads": printed["run"]["threads"]},
        "metric": metric,
        "seconds": round(printed["run"]["seconds"]),
        "test_examples": printed["data"]["test"],
        "recommended": printed.get("recommended"),
        "recommended_on_all_test_rows": whole[metric] if whole else None,
        "verdict": printed.get("verdict", {}).get("text"),
        "models": [_model_figures(model, metric) for model in printed.get("models", [printed])],
    }
    (RESULTS / f"accuracy-{name}.json").write_text(json.dumps(figures, indent=1) + "\n")


def _model_figures(model: dict[str, Any], metric: str) -> dict[str, Any]:
    if model["status"] != "done":
        return {"name": model["name"], "reason": model["reason"]}
    return {
        "name": model["name"],
        "replay": model["replay"],
        "validation": model["validation"][metric],
        "test": model["test"][metric],
        "test_macro_f1": model["test"]["macro_f1"],
        **{
            f"test_{key}": model["test"][key]
            for key in ("extraction_f1", "end_to_end_f1")
            if key in model["test"]
        },
        "test_without_overlap": model["test"].get("without_overlap", {}).get(metric),
        "texts_per_second": round(model["texts_per_second"]),
        "training": model["training"],
    }


def _textverdict(*arguments: str) -> Any:
    return json.loads(subprocess.check_output([sys.executable, "-m", "textverdict", *arguments, "--json"]))


def _random_split(run: Run, folder: Path) -> list[str]:
    from sklearn.model_selection import train_test_split

    rows = list(example_rows(tv.read(f"dataset:{run.data}")))
    paths = [folder / f"{run.data}-{part}.jsonl" for part in ("train", "test")]
    for path, part in zip(
        paths, train_test_split(rows, test_size=run.test_share, random_state=0), strict=True
    ):
        path.write_text("".join(json.dumps(row) + "\n" for row in part))
    return [str(paths[0]), "--test", str(paths[1])]


def rows(names: Iterable[str], *, aspects: bool) -> Iterator[list[str]]:
    found = ["finding F1", "end-to-end F1"] * aspects
    yield ["run", "model", "validation", "test", *found, "published"]
    for name in names:
        run, path = RUNS[name], RESULTS / f"accuracy-{name}.json"
        if not path.exists():
            published = ", ".join(
                f"{model} {_points(score)}" for model, score in run.published.items() if score
            )
            yield [f"`{name}`", "not run", "", "", *[""] * len(found), published]
            continue
        figures = json.loads(path.read_text())
        # Only a run with a budget is timed on an otherwise idle machine.
        title = f"`{name}`" + (
            f", {figures['seconds']} s" if run.command == "compare" and "none" not in run.flags else ""
        )
        for model in figures["models"]:
            short, chosen = model["name"].split(",")[0], model["name"] == figures["recommended"]
            if "test" not in model or short == "majority":
                continue
            training = model["training"]
            details = [
                f"`{short}`",
                "" if short in ("stack", "cascade") else (training["encoder"] or "").rpartition("/")[2],
                f"{training['epochs']:g} epochs" if training["epochs"] else "",
                "**recommended**" * chosen,
            ]
            published = run.published.get(short) or (run.published.get("recommended") if chosen else None)
            test = (chosen and figures["recommended_on_all_test_rows"]) or model["test"]
            finding = [model.get("test_extraction_f1"), model.get("test_end_to_end_f1")] * aspects
            yield [
                title,
                ", ".join(filter(None, details)),
                *map(_points, (model["validation"], test, *finding, published)),
            ]
            title = ""


def _points(score: float | None) -> str:
    return f"{100 * score:.1f}" if score else ""


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - set(RUNS):
        parser.error(f"there is no run {unknown.pop()}")
    for name in [] if arguments.table else arguments.runs or RUNS:
        if not (RESULTS / f"accuracy-{name}.json").exists():
            perform(name)
    on_aspects = [name for name, run in RUNS.items() if run.data in _ASPECT_DATA]
    publish("accuracy.md", "texts", rows((name for name in RUNS if name not in on_aspects), aspects=False))
    publish("accuracy.md", "aspects", rows(on_aspects, aspects=True))


if __name__ == "__main__":
    main()

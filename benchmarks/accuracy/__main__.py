"""Measure accuracy on public data.

    python -m benchmarks.accuracy [RUN ...]

Each run is one textverdict command. Its figures go to benchmarks/results/accuracy-RUN.json, and a run that
has such a file is passed over, so the whole list can be worked through in stages. It ends by writing the
manual's tables; `--table` does only that.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import textverdict as tv
from benchmarks.accuracy.runs import RUNS, Run
from benchmarks.accuracy.table import publish_tables
from benchmarks.machine import RESULTS, gpu_name, machine
from textverdict.cache import cache_folder
from textverdict.data.readers import example_rows


def perform(name: str, threads: int | None) -> None:
    run, folder = RUNS[name], cache_folder("benchmarks") / name
    data = _random_split(run, folder) if run.test_share else [f"dataset:{run.data}"]
    cores = ["--threads", str(threads)] if threads else []
    printed = _textverdict(run.command, *data, *shlex.split(run.flags), *cores, "--out", str(folder))
    figures = _figures(printed)
    if run.scored_whole:
        whole = _textverdict("evaluate", str(folder), data[-1], *cores)
        figures["recommended_on_all_test_rows"] = whole[printed["metric"]]
    if run.sentence:
        answer = tv.load(folder).predict([run.sentence])[0]
        figures["sentence"] = {"text": run.sentence, "label": answer.label, "confidence": answer.confidence}
    (RESULTS / f"accuracy-{name}.json").write_text(json.dumps(figures, indent=1) + "\n")


def _figures(printed: dict[str, Any]) -> dict[str, Any]:
    metric = printed["metric"]
    return {
        "machine": machine() | {"threads": printed["run"]["threads"], "gpu": gpu_name()},
        "metric": metric,
        "seconds": round(printed["run"]["seconds"]),
        "test_examples": printed["data"]["test"],
        "recommended": printed.get("recommended"),
        "recommended_on_all_test_rows": None,
        "models": [_model_figures(model, metric) for model in printed.get("models", [printed])],
    }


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
    from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

    rows = list(example_rows(tv.read(f"dataset:{run.data}")))
    paths = [folder.with_name(f"{folder.name}-{part}.jsonl") for part in ("train", "test")]
    splitter = GroupShuffleSplit if run.repeats_together else ShuffleSplit
    groups = [row["text"] for row in rows] if run.repeats_together else None
    [parts] = splitter(1, test_size=run.test_share, random_state=0).split(rows, groups=groups)
    for path, part in zip(paths, parts, strict=True):
        path.write_text("".join(json.dumps(rows[index]) + "\n" for index in part))
    return [str(paths[0]), "--test", str(paths[1])]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--table", action="store_true")
    parser.add_argument("--threads", type=int, help="with 1, two runs can share two cores")
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - set(RUNS):
        parser.error(f"there is no run {unknown.pop()}")
    for name in [] if arguments.table else arguments.runs or RUNS:
        if not (RESULTS / f"accuracy-{name}.json").exists():
            perform(name, arguments.threads)
    publish_tables()


if __name__ == "__main__":
    main()

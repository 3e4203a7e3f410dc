"""Write the stored figures as the tables of docs/accuracy.md and docs/study-results.md."""

import json
import re
from collections.abc import Iterator
from typing import Any

from benchmarks.accuracy.runs import RUNS, Run
from benchmarks.machine import RESULTS, cpu_and_cores
from benchmarks.manual import publish

_ASPECT_DATA = ("laptop", "laptop-xml", "restaurant-xml", "mams")
_FURTHER_SCORES = {
    "texts": {"without overlap": "test_without_overlap"},
    "study": {"without overlap": "test_without_overlap"},
    "aspects": {"extraction F1": "test_extraction_f1", "end-to-end F1": "test_end_to_end_f1"},
}


def publish_tables() -> None:
    tables = {
        table: [["run", "model", "validation", "test", *further, "published"]]
        for table, further in _FURTHER_SCORES.items()
    }
    for name, run in RUNS.items():
        table = "aspects" if run.data in _ASPECT_DATA else "study" if name.startswith("study-") else "texts"
        tables[table] += _rows(name, run, list(_FURTHER_SCORES[table].values()))
    for table, rows in tables.items():
        publish("study-results.md" if table == "study" else "accuracy.md", table, rows)


def _rows(name: str, run: Run, further: list[str]) -> Iterator[list[str]]:
    path, blanks = RESULTS / f"accuracy-{name}.json", [""] * len(further)
    if not path.exists():
        published = ", ".join(map(_points, run.published.values()))
        yield [f"`{name}`", "not run", "", "", *blanks, published]
        return
    figures = json.loads(path.read_text())
    title, whole = _title(name, run, figures), figures["recommended_on_all_test_rows"]
    for model in figures["models"]:
        short, chosen = model["name"].split(",")[0], model["name"] == figures["recommended"]
        if "test" in model and short != "majority":
            published = run.published.get(short) or (
                chosen and not whole and run.published.get("recommended")
            )
            scores = model["validation"], model["test"], *map(model.get, further), published
            yield [title, _described(short, model, chosen), *map(_points, scores)]
            title = ""
    if whole:
        scores = "", _points(whole), *blanks, _points(run.published["recommended"])
        yield ["", "the recommended model, on all test rows", *scores]


def _title(name: str, run: Run, figures: dict[str, Any]) -> str:
    """Name the run, with its time and processor if it had a budget."""
    title = f"`{name}`: {figures['test_examples']:,} test rows"
    if "--budget none" in run.flags or (run.command == "train" and "--budget" not in run.flags):
        return title
    machine = figures["machine"]
    return f"{title}, {figures['seconds']:,} s, {machine.get('gpu') or cpu_and_cores(machine)}"


def _described(name: str, model: dict[str, Any], chosen: bool) -> str:
    training = model["training"]
    start = re.search(r"start_from=([\w:-]+)", model["name"])
    encoder = f"from `{start[1]}`" if start else (training["encoder"] or "").rpartition("/")[2]
    details = [
        f"`{name}`",
        f"into `{student[1]}`" if (student := re.search(r"student=\[?([\w-]+)", model["replay"])) else "",
        "tuned" * (",tune=" in model["name"]),
        "" if name in ("stack", "cascade", "distilled") else encoder,
        f"{training['epochs']:g} epoch{'s' * (training['epochs'] != 1)}" if training["epochs"] else "",
        "**recommended**" * chosen,
    ]
    return ", ".join(filter(None, details))


def _points(score: float | None) -> str:
    return f"{100 * score:.1f}" if score else ""

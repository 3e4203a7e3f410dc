"""The stored figures as the tables of docs/accuracy.md."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.accuracy.runs import RUNS, Run
from benchmarks.machine import RESULTS, cpu_and_cores
from benchmarks.manual import publish

_ASPECT_DATA = ("laptop", "laptop-xml", "restaurant-xml", "mams")


def publish_tables() -> None:
    publish("accuracy.md", "texts", _rows(aspects=False))
    publish("accuracy.md", "aspects", _rows(aspects=True))


def _rows(*, aspects: bool) -> Iterator[list[str]]:
    finding = {"finding F1": "test_extraction_f1", "end-to-end F1": "test_end_to_end_f1"} if aspects else {}
    yield ["run", "model", "validation", "test", *finding, "published"]
    for name, run in RUNS.items():
        if (run.data in _ASPECT_DATA) != aspects:
            continue
        path = RESULTS / f"accuracy-{name}.json"
        if not path.exists():
            published = ", ".join(
                f"{model} {_points(score)}" for model, score in run.published.items() if score
            )
            yield [f"`{name}`", "not run", "", "", *[""] * len(finding), published]
            continue
        figures = json.loads(path.read_text())
        title = _title(name, run, figures)
        for model in figures["models"]:
            short, chosen = model["name"].split(",")[0], model["name"] == figures["recommended"]
            if "test" in model and short != "majority":
                published = run.published.get(short) or (chosen and run.published.get("recommended"))
                test = (chosen and figures["recommended_on_all_test_rows"]) or model["test"]
                scores = model["validation"], test, *map(model.get, finding.values()), published
                yield [title, _described(short, model["training"], chosen), *map(_points, scores)]
                title = ""


def _title(name: str, run: Run, figures: dict[str, Any]) -> str:
    """Time and CPU matter only to a run with a budget."""
    if "--budget none" in run.flags or (run.command == "train" and "--budget" not in run.flags):
        return f"`{name}`"
    return f"`{name}`: {figures['seconds']} s, {cpu_and_cores(figures['machine'])}"


def _described(name: str, training: dict[str, Any], chosen: bool) -> str:
    details = [
        f"`{name}`",
        "" if name in ("stack", "cascade") else (training["encoder"] or "").rpartition("/")[2],
        f"{training['epochs']:g} epochs" if training["epochs"] else "",
        "**recommended**" * chosen,
    ]
    return ", ".join(filter(None, details))


def _points(score: float | None) -> str:
    return f"{100 * score:.1f}" if score else ""

"""The comparison table's cells are worded once, for the terminal and the page."""

import math
from collections.abc import Sequence

from textverdict.clock import format_seconds
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.scores import Scores
from textverdict.experiment.results import Result


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}%"


def threshold(confidence: float) -> str:
    """Write a threshold on confidence, rounded down so that none reads as certainty."""
    return f"{min(math.floor(1000 * confidence), 999) / 1000:.3f}"


def signed(fraction: float) -> str:
    """Write a fraction in whole points, with a sign unless it is zero."""
    points = round(100 * fraction)
    return f"{points:+d}" if points else "0"


def table_of(results: Sequence[Result], metric: Metric) -> dict[str, list[str]]:
    """Make the trained models' table, column by column. A column that none of them fills is left out."""

    def value(scores: Scores | None) -> str:
        return percent(scores.of(metric)) if scores else ""

    rows = [
        {
            "model": result.name,
            "validation": value(result.validation),
            "test": value(result.test)
            + (f" ±{100 * result.spread:.1f}" if result.spread is not None else ""),
            "seeds": f"{percent(min(result.seeds))} to {percent(max(result.seeds))}" if result.seeds else "",
            "without overlap": value(result.test.without_overlap),
            "extraction F1": "" if result.test.extraction_f1 is None else percent(result.test.extraction_f1),
            "end-to-end F1": "" if result.test.end_to_end_f1 is None else percent(result.test.end_to_end_f1),
            "vs baseline": _difference(result),
            "training": format_seconds(result.train_seconds or 0),
            "texts/s": f"{float(f'{result.texts_per_second:.2g}'):,.0f}",
            "size": _size(result.size_bytes or 0),
        }
        for result in results
        if result.test
    ]
    return {name: [row[name] for row in rows] for name in rows[0] if any(row[name] for row in rows)}


def remarks(result: Result) -> list[str]:
    """Say what the table cannot hold about one model."""
    if result.training is None:
        return [f"{result.status}: {result.reason}"]
    training, parts = result.training, []
    if training.encoder and result.family != "combined":
        parts.append(training.encoder + (f", {training.epochs:g} epochs." if training.epochs else "."))
    if training.stopped_by == "budget" and result.family != "combined":
        parts.append(f"The budget ended training after {training.examples_seen:,} examples.")
    return [*parts, *(training.notes or ()), *acceptance_remarks(result.test)]


def acceptance_remarks(scores: Scores | None) -> list[str]:
    if not scores or not scores.accepted:
        return []
    accepted = scores.accepted
    if accepted.precision is None:
        return [f"It accepts from a confidence of {threshold(accepted.threshold)}, which was not tested."]
    return [
        f"From a confidence of {threshold(accepted.threshold)} it accepts {percent(accepted.coverage)} "
        f"of the test examples, and {percent(accepted.precision)} of those are right."
    ]


def _difference(result: Result) -> str:
    if not result.versus_baseline:
        return ""
    low, high = result.versus_baseline.interval
    return f"{100 * result.versus_baseline.difference:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def _size(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"

"""`report.html` shows a comparison, with its charts."""

from collections.abc import Iterator

from textverdict.evaluation.metrics import METRIC_NAMES
from textverdict.evaluation.scores import Scores
from textverdict.experiment.diagnostics import Diagnostics, LearningCurve
from textverdict.experiment.results import Comparison, Result
from textverdict.report.cells import remarks, table_of, threshold
from textverdict.report.charts import Chart, linear_axis, log_axis
from textverdict.report.pages import render

# Past this a grid is unreadable, and the commonest confusions say more.
_LABELS_IN_A_GRID = 12
_CONFUSIONS_LISTED = 15


def render_report(comparison: Comparison, diagnostics: Diagnostics, examples: bool = True) -> str:
    """Without `examples` the page quotes none of the data's texts."""
    best = next(result for result in comparison.models if result.name == comparison.recommended)
    assert best.test is not None
    single, metric = comparison.data.task != "multilabel", METRIC_NAMES[comparison.metric]
    trained = [result for result in comparison.models if result.test]
    curve = diagnostics.learning_curve
    return render(
        "report.html",
        comparison=comparison,
        diagnostics=diagnostics,
        examples=examples,
        metric=metric,
        threshold=threshold,
        table=table_of(comparison.models, comparison.metric),
        trained=trained,
        remarks={result.name: said for result in comparison.models if (said := remarks(result))},
        best=best,
        grid=single and len(best.test.confusion.labels) <= _LABELS_IN_A_GRID,
        confusions=_confusions(best.test) if single else [],
        cost_chart=_cost_chart(comparison, diagnostics, trained),
        calibration_chart=_calibration_chart(diagnostics.calibration),
        training_charts=list(_training_charts(trained, metric)),
        learning_chart=curve and _learning_chart(curve, metric),
    )


def _confusions(scores: Scores) -> list[tuple[float, str, str]]:
    labels = scores.confusion.labels
    cells = (
        (count, gold, given)
        for gold, row in zip(labels, scores.confusion.matrix, strict=True)
        for given, count in zip(labels, row, strict=True)
        if count and gold != given
    )
    return sorted(cells, key=lambda cell: -cell[0])[:_CONFUSIONS_LISTED]


def _cost_chart(comparison: Comparison, diagnostics: Diagnostics, trained: list[Result]) -> Chart:
    # The floor would squeeze the others into a corner.
    shown = [result for result in trained if result.family != "floor"] or trained
    points = {r.name: (r.texts_per_second or 1.0, r.test.of(comparison.metric)) for r in shown if r.test}
    ends = [end for name, (_, score) in points.items() for end in (score, *diagnostics.intervals[name])]
    chart = Chart(
        "Each model's test score and interval, against its speed",
        log_axis("texts a second", [speed for speed, _ in points.values()]),
        linear_axis(f"test {METRIC_NAMES[comparison.metric]}", ends, percent=True),
    )
    short = [name.split(",")[0] for name in points]
    for name, (speed, score) in points.items():
        kind = "chosen" if name == comparison.recommended else "plain"
        chart.line([(speed, end) for end in diagnostics.intervals[name]], f"{kind} whisker", dotted=False)
        chart.line([(speed, score)], kind)
    for name, (speed, score) in sorted(points.items(), key=lambda pair: -pair[1][1]):
        chart.label(name.split(",")[0] if short.count(name.split(",")[0]) == 1 else name, speed, score)
    return chart


def _calibration_chart(bins: list[list[float]]) -> Chart:
    values = [1.0, *(value for pair in bins for value in pair)]
    x, y = (linear_axis(title, values, percent=True) for title in ("confidence", "share that was right"))
    chart = Chart("How often the model is right, against its confidence", x, y)
    return chart.line([(x.low, x.low), (x.high, x.high)], "guide", dotted=False).line(bins, "chosen")


def _training_charts(trained: list[Result], metric: str) -> Iterator[tuple[str, list[Chart]]]:
    for result in trained:
        if result.training and (curve := result.training.curve):
            epochs, losses, scores = zip(*curve, strict=True)
            x = linear_axis("epochs", [0, *epochs])
            axes = (
                linear_axis("training loss", [0, *losses]),
                linear_axis(f"validation {metric}", scores, percent=True),
            )
            yield (
                result.name,
                [
                    Chart(f"{y.title} by epoch", x, y).line(list(zip(epochs, values, strict=True)), "chosen")
                    for y, values in zip(axes, (losses, scores), strict=True)
                ],
            )


def _learning_chart(curve: LearningCurve, metric: str) -> Chart:
    sizes, scores = zip(*curve.points, strict=True)
    x, y = (
        linear_axis("training examples", [0, *sizes]),
        linear_axis(f"validation {metric}", scores, percent=True),
    )
    return Chart("The validation score by the amount of training data", x, y).line(curve.points, "chosen")

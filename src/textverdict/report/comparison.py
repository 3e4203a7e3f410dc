"""`report.html`: one file that needs no network and runs no script."""

from textverdict.evaluation.verdict import metric_name
from textverdict.report.cells import percent, remarks, table_of
from textverdict.workflows.results import Comparison

# Past this a grid is unreadable, and the commonest confusions say more.
_LABELS_IN_A_GRID = 12
_CONFUSIONS_LISTED = 15


def render_report(comparison: Comparison) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("textverdict.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    best = next(result for result in comparison.models if result.name == comparison.recommended)
    assert best.test is not None
    labels, matrix = best.test.confusion.labels, best.test.confusion.matrix
    confusions = []
    if comparison.data.task != "multilabel":
        cells = (
            (count, gold, given)
            for gold, row in zip(labels, matrix, strict=True)
            for given, count in zip(labels, row, strict=True)
        )
        confusions = sorted(
            (cell for cell in cells if cell[0] and cell[1] != cell[2]), key=lambda cell: -cell[0]
        )
    return environment.get_template("report.html").render(
        comparison=comparison,
        metric=metric_name(comparison.metric),
        table=table_of(comparison.models, comparison.metric),
        trained=[result for result in comparison.models if result.test],
        remarks={result.name: said for result in comparison.models if (said := remarks(result))},
        best=best,
        grid=comparison.data.task != "multilabel" and len(labels) <= _LABELS_IN_A_GRID,
        confusions=confusions[:_CONFUSIONS_LISTED],
    )

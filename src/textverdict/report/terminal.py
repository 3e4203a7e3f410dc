"""Results are printed here. All text passes through `_plain`, so a user's is never markup or control."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from textverdict.language.printable import printable

if TYPE_CHECKING:
    from textverdict.evaluation.metrics import Metric
    from textverdict.evaluation.scores import Scores
    from textverdict.experiment.inspect import Inspection
    from textverdict.experiment.results import Comparison, DataSummary, Result, TrainResult

_SKIPPED_SHOWN = 20
_WIDTH_IN_A_FILE = 140


class Printer:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        if not self._console.is_terminal:
            self._console.width = _WIDTH_IN_A_FILE

    def line(self, text: str = "", style: str = "") -> None:
        self._console.print(_plain(text, style), soft_wrap=not self._console.is_terminal)

    def table(
        self, columns: Mapping[str, Sequence[str]], *, left: int = 1, strong: str | None = None
    ) -> None:
        """Print a table, in which the row whose first cell is `strong` stands out."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(columns):
            table.add_column(_plain(name), justify="left" if index < left else "right", overflow="fold")
        for row in zip(*columns.values(), strict=True):
            table.add_row(*map(_plain, row), style="bold" if row[0] == strong else None)
        self._console.print(table)

    def comparison(self, comparison: "Comparison") -> None:
        self._results(
            comparison.models,
            comparison.metric,
            comparison.data,
            comparison.run.notes,
            comparison.recommended,
        )
        self.line()
        self.line(f"Verdict: {comparison.verdict}", "bold")

    def trained(self, result: "TrainResult") -> None:
        from textverdict.report.cells import remarks

        if result.test:
            self._results([result], result.metric, result.data, result.run.notes)
        else:
            labels = len(result.model.labels)
            self.line(f"{result.data.name}: {result.name} learnt {labels:,} labels", "bold")
            self._lines([" ".join(remarks(result)), *result.run.notes])
        if result.versus_previous:
            self.line(result.versus_previous.text, "bold")
        self.line(f"To train it again: --model '{result.replay}' --seed {result.run.seed}")

    def scores(self, scores: "Scores") -> None:
        from textverdict.report.cells import acceptance_remarks, percent

        for where, part in (("", scores), (" that the model was not trained on", scores.without_overlap)):
            if part:
                micro = "" if part.micro_f1 is None else f", micro-F1 {percent(part.micro_f1)}"
                self.line(
                    f"On {part.examples:,} examples{where}: accuracy {percent(part.accuracy)}, "
                    f"macro-F1 {percent(part.macro_f1)}{micro}."
                )
        if scores.extraction_f1 is not None:
            self.line(
                f"Extraction: F1 {percent(scores.extraction_f1)}. "
                f"End to end, with the labels: F1 {percent(scores.end_to_end_f1)}."
            )
        if scores.opinion_f1 is not None:
            self.line(
                f"Opinion words: F1 {percent(scores.opinion_f1)}. "
                f"Triplets, with the aspect and the label: F1 {percent(scores.triplet_f1)}."
            )
        self._lines(acceptance_remarks(scores))
        self.line()
        rows = scores.per_label.values()
        shares = {
            name: [percent(getattr(row, name.lower())) for row in rows]
            for name in ("precision", "recall", "F1")
        }
        self.table(
            {"label": list(scores.per_label), **shares, "examples": [f"{row.support:,}" for row in rows]}
        )

    def inspection(self, found: "Inspection") -> None:
        lengths = found.words_per_text
        self.line(
            f"{found.name}: {found.examples:,} examples in {found.texts:,} texts, for the {found.task} task",
            "bold",
        )
        self.line(
            f"Read as {found.format}{f' in {found.encoding}' if found.encoding else ''}. Language: "
            f"{found.language.name}."
        )
        self._lines(found.notices)
        about = "about " if lengths.estimated else ""
        self.line(
            f"Words per text: {lengths.min:,} to {lengths.max:,}, "
            f"{about}{lengths.median:,} at the median and {lengths.p95:,} at the 95th percentile."
        )
        self.line()
        counts = {"examples": found.label_counts} | (
            {"in test": found.test.label_counts} if found.test else {}
        )
        labels = sorted(
            {label for part in counts.values() for label in part},
            key=lambda label: (-found.label_counts.get(label, 0), label),
        )
        self.table(
            {
                "label": labels,
                **{name: [f"{part.get(label, 0):,}" for label in labels] for name, part in counts.items()},
            }
        )
        self.line()
        if found.unlabelled:
            self.line(f"Unlabelled rows: {found.unlabelled:,}. few-shot learns from their texts.")
        # A few blanks among many labels may be slips, so those are listed.
        awaited = found.unlabelled >= found.texts
        for where, skipped in (
            ("", [row for row in found.skipped if not (awaited and row.is_unlabelled)]),
            (" in the test set", found.test.skipped if found.test else ()),
        ):
            if skipped:
                more = (
                    f"; the first {_SKIPPED_SHOWN} follow, and --json lists all"
                    if len(skipped) > _SKIPPED_SHOWN
                    else ""
                )
                self.line(f"{len(skipped):,} skipped{where}{more}:")
                self._lines(f"  {row.where}: {row.reason}" for row in skipped[:_SKIPPED_SHOWN])
        self._lines((f"Warning: {warning}" for warning in found.warnings), "yellow")
        if not found.warnings and not found.skipped:
            self.line("Every row was read, and nothing looks wrong.")

    def _results(
        self,
        results: Sequence["Result"],
        metric: "Metric",
        data: "DataSummary",
        notes: Sequence[str],
        recommended: str | None = None,
    ) -> None:
        from textverdict.report.cells import remarks, table_of

        self.line(
            f"{data.name}: {metric} on {data.validation:,} validation and {data.test:,} test examples, "
            f"after training on {data.train:,}",
            "bold",
        )
        self.line()
        self.table(table_of(results, metric), strong=recommended)
        self.line()
        self._lines(
            (
                f"{result.name.split(',')[0]}: {' '.join(said)}"
                for result in results
                if (said := remarks(result))
            ),
            "dim",
        )
        self._lines(notes, "dim")

    def _lines(self, texts: Iterable[str], style: str = "") -> None:
        for text in texts:
            self.line(text, style)


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)

"""The `demo` command runs the product on the bundled examples."""

from pathlib import Path

from typer import Exit

from textverdict import api
from textverdict.cli.binding import Invocation, command
from textverdict.cli.feedback import print_json
from textverdict.records import to_json


@command(api.demo)
def demo(call: Invocation) -> None:
    from textverdict.data.demo import DEMOS
    from textverdict.report.predictions import describe
    from textverdict.report.terminal import Printer

    out = Path(call.keywords["out"] or "textverdict-demo")
    printer, runs, printed = Printer(), call.run(api.demo, out=out), {}
    for example, comparison in zip(DEMOS, runs.values(), strict=False):
        predictions = comparison.model.predict(example.inputs)
        answers = [prediction.as_json(example.task) for prediction in predictions]
        printed[example.task] = to_json(comparison) | {"predictions": answers}
        if not call.json:
            printer.line(f"{example.about} The examples are model-written and model-labelled.", "bold")
            printer.comparison(comparison)
            printer.line()
            for item, prediction in zip(example.inputs, predictions, strict=True):
                printer.line(f"  {item.text}  ->  {describe(prediction)}")
            printer.line(f"Report: {out / example.task / 'report.html'}")
            printer.line()
        if comparison.run.interrupted:
            raise Exit(1)
    if call.json:
        print_json(printed)

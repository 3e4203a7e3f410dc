"""The `demo` command runs the product on the bundled examples."""

from pathlib import Path
from typing import Any

from typer import Exit

from textverdict import api
from textverdict.cli.binding import Invocation, command
from textverdict.cli.feedback import feedback, print_json
from textverdict.cli.opinions import print_opinions
from textverdict.records import to_json


@command(api.demo)
def demo(call: Invocation) -> None:
    from textverdict.data.demo import DEMOS
    from textverdict.report.predictions import describe
    from textverdict.report.terminal import Printer
    from textverdict.runtime.model import load
    from textverdict.runtime.ready import ENGLISH

    out = Path(call.keywords["out"] or "textverdict-demo")
    printed = {"opinions": _show_opinions(call, out / "opinions")}
    printer, runs = Printer(), call.run(api.demo, out=out)
    for example, comparison in zip(DEMOS, runs.values(), strict=False):
        # A few hundred sentences teach extraction poorly, so the ready model answers for aspects.
        is_ready = example.task == "aspect"
        model = load(ENGLISH, **_hardware(call)) if is_ready else comparison.model
        predictions = model.predict(example.inputs)
        answers = [prediction.as_json(example.task) for prediction in predictions]
        printed[example.task] = to_json(comparison) | {"predictions": answers}
        if not call.json:
            printer.line(f"{example.about} The examples are model-written and model-labelled.", "bold")
            printer.comparison(comparison)
            printer.line()
            printer.line(f"{ENGLISH if is_ready else comparison.recommended} says:")
            for item, prediction in zip(example.inputs, predictions, strict=True):
                printer.line(f"  {item.text}  ->  {describe(prediction)}")
            printer.line(f"Report: {out / example.task / 'report.html'}")
            printer.line()
        if comparison.run.interrupted:
            raise Exit(1)
    if call.json:
        print_json(printed)


def _show_opinions(call: Invocation, out: Path) -> Any:
    """This comes first, because it trains nothing and so takes only seconds."""
    from textverdict.data.demo import REVIEWS
    from textverdict.report.terminal import Printer
    from textverdict.reviews.run import PAGE

    with feedback(call.quiet) as progress:
        # The reviews never change, so a second demo loses nothing by replacing the first one's page.
        found = api.opinions(
            data=REVIEWS,
            group_column="product",
            out=out,
            overwrite=True,
            progress=progress,
            **_hardware(call),
        )
    if not call.json:
        printer = Printer()
        printer.line("What should a maker of headphones fix? The reviews are model-written.", "bold")
        printer.line()
        print_opinions(found)
        printer.line(f"Page: {out / PAGE}")
        printer.line()
    return to_json(found)


def _hardware(call: Invocation) -> dict[str, Any]:
    return {name: call.keywords[name] for name in ("threads", "device")}

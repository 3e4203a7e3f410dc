"""These commands use a saved model: evaluate, predict, export and serve."""

import sys
from json import dumps
from typing import TYPE_CHECKING

from textverdict import api, server
from textverdict.cli.binding import Invocation, command
from textverdict.language.printable import printable

if TYPE_CHECKING:
    from textverdict.evaluation.scores import Scores
    from textverdict.runtime.streaming import Labelled


@command(api.evaluate)
def evaluate(call: Invocation) -> None:
    from textverdict.report.confusions import commonest_confusions
    from textverdict.report.terminal import Printer

    def show(scores: "Scores") -> None:
        printer = Printer()
        printer.scores(scores)
        if confusions := commonest_confusions(scores.confusion):
            printer.line()
            printer.line("The commonest confusions:", "bold")
            printer.table(confusions, left=2)

    call.show(call.run(api.evaluate), show)


@command(api.predict)
def predict(call: Invocation) -> None:
    from textverdict.report.predictions import describe

    def show(batch: "Labelled") -> None:
        lines = (
            dumps(({"text": item.text} if call.keywords["next"] else {}) | prediction.as_json(batch.task))
            if call.json
            else f"{printable(describe(prediction))}\t{printable(item.text)}"
            for item, prediction in zip(batch.items, batch.predictions, strict=True)
        )
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        sys.stdout.flush()

    call.run(api.predict, on_batch=show if call.json or not call.keywords["out"] else None)


@command(api.export, json=False)
def export(call: Invocation) -> None:
    from textverdict.runtime.model import files_of, folder_of

    model = call.run(api.export)
    megabytes = sum(path.stat().st_size for path in files_of(model)) / 1e6
    print(f"The model is in {printable(str(folder_of(model)))}, and takes {megabytes:.1f} MB.")


@command(server.serve, json=False)
def serve(call: Invocation) -> None:
    call.run(server.serve)

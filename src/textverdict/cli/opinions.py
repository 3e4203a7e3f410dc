"""The `opinions` command prints the summary and the most faulted themes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from textverdict import api
from textverdict.cli.binding import Invocation, command
from textverdict.cli.feedback import print_json, tell
from textverdict.options.opinions import model_and_data

if TYPE_CHECKING:
    from textverdict.reviews.results import Opinions


@command(api.opinions)
def opinions(call: Invocation) -> None:
    from textverdict.reviews.run import MENTIONS, PAGE

    model, data = model_and_data(call.keywords["model"], call.keywords["data"])
    call = replace(call, keywords=call.keywords | {"model": model, "data": data})
    out = call.out_folder("opinions")
    found = call.run(api.opinions, out=out)
    (print_json if call.json else print_opinions)(found)
    tell(f"The page is {out / PAGE}, and every mention is in {out / MENTIONS}.", call.quiet)


def print_opinions(found: "Opinions") -> None:
    from textverdict.report.opinions import coverage, theme_table, trust
    from textverdict.report.terminal import Printer

    printer = Printer()
    for sentence in found.summary:
        printer.line(sentence, "bold")
    if found.themes:
        table = theme_table(found)
        printer.line()
        printer.table(table, left=1 + ("complaints such as" in table))
    printer.line()
    printer.line(f"{coverage(found)} {trust(found)}")

"""The `opinions` command prints the summary and the largest topics."""

from textverdict import api
from textverdict.cli.binding import Invocation, command
from textverdict.cli.feedback import print_json, tell


@command(api.opinions)
def opinions(call: Invocation) -> None:
    from textverdict.report.opinions import summary, topic_table
    from textverdict.report.terminal import Printer
    from textverdict.reviews.run import MENTIONS, PAGE

    out = call.out_folder("opinions")
    found = call.run(api.opinions, out=out)
    tell(f"The page is {out / PAGE}, and every mention is in {out / MENTIONS}.", call.quiet)
    if call.json:
        print_json(found)
        return
    printer = Printer()
    printer.line(summary(found))
    if found.topics:
        printer.line()
        printer.table(topic_table(found.topics))

"""These commands train models: compare and train."""

from typer import Exit

from textverdict import api
from textverdict.cli.binding import Invocation, command
from textverdict.cli.feedback import tell


@command(api.compare)
def compare(call: Invocation) -> None:
    from textverdict.report.terminal import Printer

    out = call.out_folder("compare")
    comparison = call.run(api.compare, out=out)
    call.show(comparison, Printer().comparison)
    tell(f"The model is in {out / 'model'}, and the report is {out / 'report.html'}.", call.quiet)
    if comparison.run.interrupted:
        tell("Warning: The run was interrupted. The same command resumes it.")
        raise Exit(1)


@command(api.train)
def train(call: Invocation) -> None:
    from textverdict.report.terminal import Printer

    out = call.out_folder("train")
    call.show(call.run(api.train, out=out), Printer().trained)
    tell(f"The model is in {out}.", call.quiet)

"""The `label` command serves the labelling page."""

from textverdict import server
from textverdict.cli.binding import Invocation, command


@command(server.label, json=False)
def label(call: Invocation) -> None:
    call.run(server.label)

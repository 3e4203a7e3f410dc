"""This package serves a model, and the labelling page, over HTTP."""

from pathlib import Path

from textverdict.options.flags import takes
from textverdict.options.labelling import LabelOptions
from textverdict.options.using import ServeOptions


@takes(ServeOptions)
def serve(options: ServeOptions) -> None:
    """Serve a saved model over HTTP, until the process is told to stop."""
    from textverdict.server import running

    running.serve(options.load_model(), options.host, options.port, options.queue)


@takes(LabelOptions)
def label(options: LabelOptions) -> Path:
    """Label texts on a page, with a model that learns as you go.

    It runs until the process is told to stop, and returns the folder of answers, which `compare` reads.
    """
    from textverdict.server.labelling import serve_page

    serve_page(options)
    return options.folder

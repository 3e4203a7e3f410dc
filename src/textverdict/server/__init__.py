"""This package serves a model over HTTP."""

from textverdict.options.flags import takes
from textverdict.options.using import ServeOptions


@takes(ServeOptions)
def serve(options: ServeOptions) -> None:
    """Serve a saved model over HTTP, until the process is told to stop."""
    from textverdict.server import running

    running.serve(options.load_model(), options.host, options.port, options.queue)

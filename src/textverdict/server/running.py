"""This module binds the port and serves until the process is told to stop."""

import ipaddress
import logging
import os
import signal
import socket

import uvicorn

from textverdict.errors import InputError
from textverdict.runtime.model import Model, manifest_of
from textverdict.server.app import create_app

TOKEN_VARIABLE = "TEXTVERDICT_TOKEN"
_SECONDS_TO_FINISH = 60

log = logging.getLogger(__name__)


def serve(model: Model, host: str, port: int, most_waiting: int) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not token and not ipaddress.ip_address(address).is_loopback:
            log.warning(
                f"Anyone who can reach {host}:{port} can use this model. "
                f"Set {TOKEN_VARIABLE} to require a token."
            )
        model.predict(["Warming up."])  # An aspect model's extractor is loaded only when first used.
        app = create_app(model, token=token, most_waiting=most_waiting)
        server = uvicorn.Server(
            uvicorn.Config(
                app, log_level="warning", access_log=False, timeout_graceful_shutdown=_SECONDS_TO_FINISH
            )
        )
        # Uvicorn raises the signal again after it finishes open requests, which must not count as a failure.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
        shown = f"[{address}]" if ":" in address else address
        log.info(f"Serving {manifest_of(model).name} at http://{shown}:{port}/")
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from error
    # Without this, a reply's second write waits some 40 ms for the first one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

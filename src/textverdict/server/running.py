"""This module binds the port and serves until the process is told to stop."""

import ipaddress
import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

import uvicorn
from fastapi import FastAPI

from textverdict.errors import InputError
from textverdict.runtime.model import Model, manifest_of
from textverdict.server.app import create_app

TOKEN_VARIABLE = "TEXTVERDICT_TOKEN"
_SECONDS_TO_FINISH = 60

log = logging.getLogger(__name__)


def serve(model: Model, host: str, port: int, most_waiting: int) -> None:
    with listening(host, port, "use this model") as (listener, token):
        model.predict(["Warming up."])  # An aspect model's extractor is loaded only when first used.
        app = create_app(model, token=token, most_waiting=most_waiting)
        run_app(app, listener, f"Serving {manifest_of(model).name}")


@contextmanager
def listening(host: str, port: int, at_stake: str) -> Iterator[tuple[socket.socket, str | None]]:
    """Yield the bound socket and any token. `at_stake` is what strangers could do without one."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not token and not ipaddress.ip_address(address).is_loopback:
            log.warning(
                f"Anyone who can reach {host}:{port} can {at_stake}. Set {TOKEN_VARIABLE} to require a token."
            )
        yield listener, token


def run_app(app: FastAPI, listener: socket.socket, doing: str) -> None:
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_level="warning", access_log=False, timeout_graceful_shutdown=_SECONDS_TO_FINISH
        )
    )
    # Uvicorn raises the signal again after it finishes open requests, which must not count as a failure.
    stops = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    earlier = {stop: signal.signal(stop, lambda *_: setattr(server, "should_exit", True)) for stop in stops}
    address, port = listener.getsockname()[:2]
    shown = f"[{address}]" if ":" in address else address
    log.info(f"{doing} at http://{shown}:{port}/")
    try:
        server.run([listener])
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, handler)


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

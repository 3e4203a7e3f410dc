"""This module prints notices, warnings and a progress bar to standard error."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textverdict.clock import OnProgress, Progress, format_seconds
from textverdict.language.printable import printable
from textverdict.records import to_json

_SECONDS_BETWEEN_LINES = 20
_BAR_WIDTH = 24


def print_json(value: Any) -> None:
    print(json.dumps(to_json(value), indent=1))


def tell(message: str, quiet: bool = False) -> None:
    if not quiet:
        print(printable(message), file=sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # The stream is looked up each time, since Rich replaces it in order to print above a live bar.
        print(prefix + printable(record.getMessage()), file=sys.stderr)


class _Bar:
    """This shows a live progress bar on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self._live: Any = None
        self._last_line = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        left = "" if progress.seconds_left is None else f"{format_seconds(progress.seconds_left)} left"
        if sys.__stderr__ and sys.__stderr__.isatty():
            live = self._live = self._live or self._start()
            live.reset(live.task_ids[0], completed=progress.fraction, description=progress.stage, left=left)
        elif left and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            bar = ("#" * round(_BAR_WIDTH * progress.fraction)).ljust(_BAR_WIDTH, ".")
            print(f"{progress.stage} [{bar}] {progress.fraction:.0%}, {left}", file=sys.stderr)

    def close(self) -> None:
        if self._live:
            self._live.stop()

    @staticmethod
    def _start() -> Any:
        from rich import progress
        from rich.console import Console

        live = progress.Progress(
            progress.SpinnerColumn(finished_text=" "),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(_BAR_WIDTH),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[left]}"),
            console=Console(stderr=True),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
        )
        live.add_task("", total=1, left="")
        live.start()
        return live


@contextmanager
def feedback(quiet: bool) -> Iterator[OnProgress | None]:
    logger, handler, bar = logging.getLogger("textverdict"), _Notices(), _Bar()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield None if quiet else bar
    finally:
        bar.close()
        logger.removeHandler(handler)
        logger.setLevel(level)

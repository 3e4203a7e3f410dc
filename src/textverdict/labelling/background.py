"""The learner runs in a process of its own, so that no import or fit can hold up the page.

It is started as a plain program, because `multiprocessing` would run the caller's script again. It reads
lessons from its standard input, and so it ends when the server does, however that ends.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from textverdict.labelling.messages import Advice, Setup
from textverdict.labelling.session import Session

_SECONDS_BETWEEN_ASKING = 3

log = logging.getLogger(__name__)


@contextmanager
def learning(session: Session, setup: Setup) -> Iterator[None]:
    """Keep the session's advice up to date while the block runs."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    assert process.stdin and process.stdout
    lessons, advices, stopping = process.stdin, process.stdout, Event()

    def converse() -> None:
        try:
            pickle.dump(setup, lessons)
            while not stopping.is_set():
                session.to_learn.clear()
                pickle.dump(session.lesson(), lessons)
                lessons.flush()
                advice = pickle.load(advices)
                if advice.warning and advice.warning != session.advice.warning:
                    log.warning(advice.warning)
                session.advice = advice
                session.to_learn.wait(_SECONDS_BETWEEN_ASKING if advice.catching_up else None)
        except (OSError, EOFError, pickle.UnpicklingError):
            if not stopping.is_set():
                warning = (
                    "The model has stopped. Answers are still saved; start the command again for guesses."
                )
                log.warning(warning)
                session.advice = Advice("none", groups=[], warning=warning)

    thread = Thread(target=converse, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        session.to_learn.set()
        process.kill()
        thread.join()
        with suppress(OSError):  # A lesson may be half written.
            process.__exit__(None, None, None)


def _answer_lessons() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    if hasattr(os, "nice"):
        os.nice(10)
    # Whatever a library prints must not mix with the advice.
    advices = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    from threadpoolctl import threadpool_limits

    from textverdict.labelling.learner import Learner

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        setup = pickle.load(sys.stdin.buffer)
        learner = Learner(setup)
        while True:
            lesson = pickle.load(sys.stdin.buffer)
            with threadpool_limits(setup.threads):
                pickle.dump(learner.advise(lesson), advices)
            advices.flush()
    os._exit(0)  # The encoder's thread may be deep in a library, which an orderly exit would wait for.


if __name__ == "__main__":
    _answer_lessons()

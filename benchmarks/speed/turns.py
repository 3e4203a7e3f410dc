"""Contenders take turns, each in its own process.

A shared machine's speed drifts by the minute, and turns spread the drift over all alike. Processes
keep one contender's allocator settings and thread pools from helping or hurting another.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.machine import THREADS, peak_megabytes

# A contender gets ready, then does one round's work for each number that the iterator gives.
Contender = Callable[[Iterator[int]], None]


@dataclass
class Measured:
    seconds: list[float] = field(default_factory=list)
    # This is the process's peak so far, after each round.
    megabytes: list[float] = field(default_factory=list)


def take_turns(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Measured]:
    os.environ.update(
        OMP_NUM_THREADS=str(THREADS), TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1"
    )
    context = multiprocessing.get_context("spawn")
    pipes, processes = {}, []
    for name, contender in contenders.items():
        pipes[name], theirs = context.Pipe()
        processes.append(context.Process(target=_serve, args=(contender, theirs), daemon=True))
        processes[-1].start()
        theirs.close()
    try:
        for pipe in pipes.values():
            pipe.recv()
        measured = {name: Measured() for name in contenders}
        for number in range(rounds):
            for name in list(pipes)[:: -1 if number % 2 else 1]:
                time.sleep(0.25)  # The last contender's threads spin for a moment before they sleep.
                pipes[name].send(number)
                seconds, megabytes = pipes[name].recv()
                measured[name].seconds.append(seconds)
                measured[name].megabytes.append(megabytes)
        return measured
    finally:
        for process in processes:
            process.kill()
            process.join()


def _serve(contender: Contender, pipe: "Connection[Any, Any]") -> None:
    def turns() -> Iterator[int]:
        pipe.send(None)
        while True:
            number = pipe.recv()
            started = time.perf_counter()
            yield number
            pipe.send((time.perf_counter() - started, peak_megabytes()))

    sys.stdout = sys.stderr
    contender(turns())

"""This module chooses the cores and the device that a run may use."""

import os
import re
from dataclasses import dataclass

from textverdict.errors import InputError


@dataclass(frozen=True)
class Hardware:
    threads: int
    device: str = "auto"

    @classmethod
    def choose(cls, threads: int | None = None, device: str = "auto") -> "Hardware":
        if threads is not None and threads < 1:
            raise InputError(f"--threads {threads} is too few. Give 1 or more.")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise InputError(f"--device {device} is not known. Use auto, cpu, cuda or cuda:N.")
        return cls(threads or _usable_cores(), device)


def _usable_cores() -> int:
    """Count physical cores, since two threads on one core share its vector units and slow each other."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, int(psutil.cpu_count(logical=False) or allowed))


def available_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().available)

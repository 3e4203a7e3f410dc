"""Telling glibc's allocator what is coming. On other systems these do nothing."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# M_TRIM_THRESHOLD and M_MMAP_MAX, with their defaults.
_TRIM_THRESHOLD, _MMAP_MAX = (-1, 128 * 1024), (-4, 65536)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Every training step frees and wants the same large blocks. By default glibc hands them back to the
    system, which then has to fault each page in again."""
    if libc := _glibc():
        libc.mallopt(_TRIM_THRESHOLD[0], 2**31 - 1)
        libc.mallopt(_MMAP_MAX[0], 0)
    try:
        yield
    finally:
        if libc:
            libc.mallopt(*_TRIM_THRESHOLD)
            libc.mallopt(*_MMAP_MAX)
        return_freed_memory()


def return_freed_memory() -> None:
    """Many small blocks that were freed stay with the process, and are of no use for one large array."""
    if libc := _glibc():
        libc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None

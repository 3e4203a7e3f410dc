"""These functions tune glibc's memory allocator. On other systems they do nothing."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# These are mallopt's parameters M_TRIM_THRESHOLD and M_MMAP_MAX, each with its default value.
_TRIM_THRESHOLD, _MMAP_MAX = (-1, 128 * 1024), (-4, 65536)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Keep freed memory in the process for the length of the block.

    Every training step frees and reallocates the same large blocks. By default glibc returns them to the
    system, which then has to fault each page in again.
    """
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
    """Return freed memory to the system, since many small free blocks cannot serve one large array."""
    if libc := _glibc():
        libc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None

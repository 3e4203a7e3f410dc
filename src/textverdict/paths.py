"""This module finds the file that a setting names. On a cluster's worker, that is a temporary copy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_COPIES: ContextVar[Mapping[str, Path] | None] = ContextVar("copies", default=None)


def local_path(name: str) -> Path:
    return (_COPIES.get() or {}).get(name) or Path(name).expanduser()


@contextmanager
def using_copies(copies: Mapping[str, Path]) -> Iterator[None]:
    token = _COPIES.set(copies)
    try:
        yield
    finally:
        _COPIES.reset(token)

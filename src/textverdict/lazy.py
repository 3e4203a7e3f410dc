"""Code that needs an optional library is imported by name, when it is first used."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from textverdict.errors import UnavailableError


def import_member(path: str, purpose: str, extra: str = "neural") -> Any:
    """Import `module:Name` from textverdict. If a library is missing, name the extra that installs it."""
    module, name = path.split(":")
    with importing(purpose, extra):
        return getattr(import_module(f"textverdict.{module}"), name)


@contextmanager
def importing(purpose: str, extra: str = "neural") -> Iterator[None]:
    """Raise `UnavailableError` if a library that the block imports is missing or cannot load."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'Install textverdict with its {extra} extra: pip install ".[{extra}]" in its folder.'
        ) from error
    # A DLL that fails on Windows is an OSError from torch, and an ImportError from most other libraries.
    except (ImportError, OSError) as error:
        advice = (
            "Raise any limit on memory (ulimit -v), or install it on a disk that may hold programs."
            if "failed to map segment" in str(error)
            else "Reinstall it. On Windows, install Microsoft's Visual C++ Redistributable too."
        )
        raise UnavailableError(
            f"{purpose} needs a library that is installed but cannot load ({error}). {advice}"
        ) from error

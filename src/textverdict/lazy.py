"""Code that needs an optional library is imported by name, when it is first used."""

from importlib import import_module
from typing import Any

from textverdict.errors import UnavailableError


def import_member(path: str, purpose: str, extra: str = "neural") -> Any:
    """Import `module:Name` from within textverdict, and name the extra that brings a missing library."""
    module, name = path.split(":")
    try:
        return getattr(import_module(f"textverdict.{module}"), name)
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'Install textverdict with its {extra} extra: pip install ".[{extra}]" in its folder.'
        ) from error

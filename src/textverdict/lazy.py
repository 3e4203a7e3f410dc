"""Code that needs an optional library is imported by name, when it is first used."""

from importlib import import_module
from typing import Any

from textverdict.errors import UnavailableError


def import_member(path: str, purpose: str, extra: str = "neural") -> Any:
    """Import `module:Name` from textverdict. If a library is missing, name the extra that installs it."""
    module, name = path.split(":")
    try:
        return getattr(import_module(f"textverdict.{module}"), name)
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'Install textverdict with its {extra} extra: pip install ".[{extra}]" in its folder.'
        ) from error

"""Pickles made by version 0.1.0 name `Model` at this path, so it stays importable here."""

from textverdict.runtime.model import Model

__all__ = ["Model"]

"""The replay command runs a comparison again, with all that the clock decided fixed."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textverdict.data.dataset import Dataset
from textverdict.data.joining import is_several
from textverdict.experiment.contender import Contender
from textverdict.options.flags import flags_of
from textverdict.options.training import CompareOptions
from textverdict.runtime.hardware import Hardware

# These change no score.
_LEFT_OUT = ("data", "baseline", "examples", "overwrite", "cluster", "refit")


def replay_command(options: CompareOptions, done: Sequence[Contender], hardware: Hardware) -> str:
    """Write the command for a POSIX shell."""
    specs = [c.trials[0].trained.model.spec for c in done if c.entry.family != "floor"]
    fixed = replace(options, models=specs, budget="none", threads=hardware.threads, out="replay")
    sources = options.data if is_several(options.data) else [options.data]
    words = ["textverdict", "compare", *map(_word, sources)]
    for name, (flag, _) in flags_of(CompareOptions).items():
        value, default = getattr(fixed, name), getattr(CompareOptions, name, None)
        if name not in _LEFT_OUT and value is not None and (default is None or value != default):
            for each in value if flag.many else [value]:
                words += [
                    f"--{flag.name or name.replace('_', '-')}",
                    *([] if each is True else [_word(each)]),
                ]
    return shlex.join(words)


def _word(value: Any) -> str:
    """Spell a value. A frame has no name, so the user has to save it as DATA."""
    name = value.source.name if isinstance(value, Dataset) else value
    word = str(name) if isinstance(name, str | float | int | os.PathLike) else "DATA"
    return f"./{word}" if word.startswith("-") and word != "-" else word

"""No output may take the place of an input."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from textverdict.data.dataset import JOINER, Dataset
from textverdict.errors import InputError
from textverdict.storage.output import OutputFolder


def protect_inputs(out: str | os.PathLike[str] | None, inputs: Iterable[object]) -> None:
    """Refuse an output that would replace one of `inputs`, however either path is spelt or linked.

    An input is a file, a folder, `-`, a `Dataset` or a list of these. Anything else is passed over.
    """
    if out is None or not (target := Path(out)).exists():
        return
    replaced = OutputFolder(target).written_files() if target.is_dir() else {target}
    # An input folder loses a file that lies in it. An output folder within a corpus is no part of the corpus.
    folders = {parent for file in replaced for parent in file.resolve().parents}
    if target.is_dir():
        folders -= set(target.resolve().parents)
    at_risk = [path.stat() for path in (*replaced, *folders) if path.exists()]
    for name in _names(inputs):
        if (found := _status(name)) and any(os.path.samestat(found, other) for other in at_risk):
            raise InputError(
                f"Writing {out} would replace {'standard input' if name == '-' else name}, "
                "which this command reads. Choose another name for the output."
            )


def _names(inputs: Iterable[object]) -> Iterator[object]:
    for given in inputs:
        if isinstance(given, list | tuple):
            yield from _names(given)
        elif isinstance(given, Dataset):
            yield from (given.source.name, *given.source.name.split(JOINER))
        else:
            yield given


def _status(name: object) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        if isinstance(name, str | os.PathLike):
            return os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).expanduser().stat()
    return None

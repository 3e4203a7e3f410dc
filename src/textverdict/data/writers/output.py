"""An output file is checked before the work starts, and is then written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from textverdict.data.writers.cells import Row, WriteRows
from textverdict.data.writers.delimited import write_delimited
from textverdict.data.writers.jsonl import write_jsonl
from textverdict.data.writers.parquet import write_parquet
from textverdict.data.writers.xlsx import write_xlsx
from textverdict.errors import InputError

# A format is given a path in a scratch folder of its own, and has finished the file when it exits.
_FORMATS: dict[str, Callable[[Path, Sequence[str]], AbstractContextManager[WriteRows]]] = {
    ".csv": partial(write_delimited, separator=","),
    ".tsv": partial(write_delimited, separator="\t"),
    ".xlsx": write_xlsx,
    ".jsonl": write_jsonl,
    ".parquet": write_parquet,
}
ENDINGS = tuple(_FORMATS)


class Writer:
    """A writer takes a table's rows, in as many chunks as the caller likes."""

    def __init__(self, write_rows: WriteRows, width: int) -> None:
        self._write_rows = write_rows
        self._width = width

    def write(self, rows: Iterable[Row]) -> None:
        self._write_rows(map(self._checked, rows))

    def _checked(self, row: Row) -> Row:
        if len(row) != self._width:
            raise ValueError(f"A row has {len(row)} cells, but the table has {self._width} columns.")
        return row


@contextmanager
def open_writer(
    path: Path, columns: Sequence[str], *, overwrite: bool, for_spreadsheets: bool = True
) -> Iterator[Writer]:
    """Write a table to `path`, which changes only if the `with` block ends without an error.

    A CSV or TSV that is not `for_spreadsheets` has no byte-order mark, which programs take for text.
    """
    write_format = _FORMATS.get(path.suffix.lower())
    if write_format is None:
        raise InputError(f"Cannot tell which format to write {path} in. End its name with {_endings()}.")
    if isinstance(write_format, partial):
        write_format = partial(write_format, for_spreadsheets=for_spreadsheets)
    with whole_output(path, overwrite=overwrite) as draft, write_format(draft, columns) as write_rows:
        yield Writer(write_rows, len(columns))


@contextmanager
def whole_output(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block ends without an error."""
    try:
        _check_target(path, overwrite)
        # Through a link, it is the linked file that is replaced.
        target = Path(os.path.realpath(path))
        scratch = Path(tempfile.mkdtemp(prefix=".textverdict-", dir=target.parent))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from error

    draft = scratch / path.name
    try:
        yield draft
        _put_in_place(draft, target, overwrite)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _endings() -> str:
    return f"{', '.join(ENDINGS[:-1])} or {ENDINGS[-1]}"


def _check_target(path: Path, overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not path.exists():
        return
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise InputError(f"Cannot write {path}: it is {kind}. Give the name of a file.")
    if not overwrite:
        raise InputError(f"{path} already exists. Add --overwrite to replace it, or choose another name.")
    try:
        # Opening changes nothing, and finds both a read-only file and one that Excel has locked.
        path.open("r+b").close()
    except OSError as error:
        raise InputError(
            f"Cannot replace {path}: it is read-only or open in another program. "
            "Close it, or choose another name."
        ) from error


def _put_in_place(draft: Path, target: Path, overwrite: bool) -> None:
    # The work may have taken long enough for a file to appear.
    _check_target(target, overwrite)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)

"""Each command of the command line calls its function in `api`, and prints the result."""

import io
import os
import sys
from typing import Annotated

import typer

from textverdict.cli import demo, describing, labelling, opinions, training, using
from textverdict.errors import InputError, is_full_disk, is_out_of_memory
from textverdict.language.printable import printable
from textverdict.version import __version__

_FULL_DISK = (
    "The disk is full: that of the output, the caches or the temporary folder. "
    "Earlier results are untouched. Free some space, and run the same command again."
)
_NO_MEMORY = (
    "There is not enough memory. Earlier results are untouched. Close other programs, raise any limit on "
    "the process (ulimit -v), or choose a smaller encoder or batch size. If it is a GPU's memory that ran "
    "out, --device cpu may work."
)

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    demo.demo,
    describing.inspect,
    training.compare,
    training.train,
    using.evaluate,
    using.predict,
    opinions.opinions,
    labelling.label,
    using.export,
    using.serve,
    describing.models,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"textverdict {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Do you need BERT, or will TF-IDF do? Start with: textverdict compare YOUR_FILE"""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # On Windows, Typer would otherwise expand $NAME, %NAME% and * in every argument, texts included.
        app(prog_name="textverdict", windows_expand_args=False)
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if is_out_of_memory(error):
            _fail(_NO_MEMORY, 1)
        if isinstance(error, InputError):
            _fail(str(error), 2)
        if is_full_disk(error):
            _fail(_FULL_DISK, 1)
        if not isinstance(error, OSError):
            raise
        _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", 1)
    except SystemExit as stop:
        if stop.code == 130:  # This is Typer's status for Ctrl-C.
            _fail("Interrupted.", 1)
        raise


def _fail(message: str, status: int) -> None:
    print(f"Error: {printable(message, keep_newlines=True)}", file=sys.stderr)
    sys.exit(status)

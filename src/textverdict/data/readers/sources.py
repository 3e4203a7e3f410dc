"""This module opens any source as a `Table`. Its content tells the format; the ending only breaks ties."""

import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from textverdict.data.readers.decoding import TextStream
from textverdict.data.readers.formats import frames, json_files, lines, sheets, triplets
from textverdict.data.readers.formats.delimited import read_delimited
from textverdict.data.readers.options import ReadOptions
from textverdict.data.readers.reading import Reading, quoted
from textverdict.data.readers.streams import ByteStream
from textverdict.data.readers.table import Table
from textverdict.errors import InputError

if TYPE_CHECKING:
    from textverdict.data.readers.formats.archives import Member

_TEXT_FORMATS = (
    "csv",
    "tsv",
    "json",
    "jsonl",
    "xml",
    "fasttext",
    "three-line",
    "tokens",
    "triplets",
    "lines",
)
FORMATS = (*_TEXT_FORMATS, "xlsx", "xls", "ods", "parquet", "folders")
_ALIASES = {"txt": "lines", "text": "lines", "ndjson": "jsonl", "seg": "three-line", "conll": "tokens"}
_ENDING = re.compile(r"\.(\w+?)(\.gz|\.bz2|\.xz)?$")
_XML_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|sentences?[\s>]|Reviews?[\s>])", re.IGNORECASE)
_OLE_START = b"\xd0\xcf\x11\xe0"
_ARCHIVE_LEVELS = 2


@dataclass(frozen=True)
class Opened:
    table: Table
    reading: Reading
    # Opens a corpus's test part, given the options that the training part settled.
    test: "Callable[[ReadOptions], Opened] | None" = None


@dataclass(frozen=True)
class EncodedFile:
    """This file's encoding is known, and is used unless the user names another."""

    path: Path
    encoding: str


def open_source(source: object, options: ReadOptions, stack: ExitStack, *, labelled: bool) -> Opened:
    """Open a source as a table. The files that it is read from stay open until `stack` closes."""
    options = _checked(options)
    if isinstance(source, EncodedFile):
        options = replace(options, encoding=options.encoding or source.encoding)
        source = source.path
    if not isinstance(source, str | os.PathLike):
        reading = Reading("data", options, labelled)
        return Opened(frames.read_memory(source, reading), reading)
    if source == "-" or source == Path("-"):
        reading = Reading("standard input", options, labelled)
        return _open_stream(ByteStream(reading.name, sys.stdin.buffer, live=not labelled), reading, stack)
    reading = Reading(os.fspath(source), options, labelled)
    try:
        path = Path(source).expanduser()
        file = None if path.is_dir() else stack.enter_context(path.open("rb"))
    except FileNotFoundError:
        raise InputError(f"{reading.name} does not exist. Check the path.") from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{reading.name[:300]} cannot be opened: {reason}. Check the path.") from None
    if file is None:
        from textverdict.data.readers.formats.archives import folder_members

        return _open_members(folder_members(path), reading, stack, 0)
    is_pipe = not path.is_file()
    stream = ByteStream(reading.name, file, live=is_pipe and not labelled, path=None if is_pipe else path)
    return _open_stream(stream, reading, stack)


def _checked(options: ReadOptions) -> ReadOptions:
    if options.task not in (None, "text", "multilabel", "aspect"):
        raise InputError(
            f"--task {quoted(str(options.task))} is not known. Choose text, multilabel or aspect."
        )
    if options.format is None:
        return options
    name = options.format.lower().lstrip(".")
    name = _ALIASES.get(name, name)
    if name not in FORMATS:
        raise InputError(f"--format {quoted(options.format)} is not known. Choose from {', '.join(FORMATS)}.")
    return replace(options, format=name)


def _open_stream(stream: ByteStream, reading: Reading, stack: ExitStack, level: int = 0) -> Opened:
    stream = stream.unpacked()
    start = stream.peek(512)
    is_parquet = start.startswith(b"PAR1") and b"\0" in start
    is_zip, is_tar = (
        start.startswith((b"PK\x03\x04", b"PK\x05\x06")),
        start[257:263] in (b"ustar\0", b"ustar "),
    )
    if not (is_parquet or is_zip or is_tar or start.startswith(_OLE_START)):
        if stream.is_packed and reading.labelled:
            # Unpacking is far quicker than parsing, so a bomb is found before its rows fill the memory.
            stream = ByteStream(stream.name, stream.seekable(stack))
        return Opened(_read_text(stream, reading), reading)

    from textverdict.data.readers.formats import archives

    stream.live = False
    if is_tar:
        return _open_members(archives.tar_members(stream, stack), reading, stack, level + 1)
    file = stream.seekable(stack)
    if is_parquet:
        reading.format = "parquet"
        return Opened(frames.read_parquet(stream.path or file.read(), reading), reading)
    reading.format = "xls"
    if is_zip:
        archive = archives.open_zip(file, reading.name)
        names = set(archive.namelist())
        if not names & {"[Content_Types].xml", "META-INF/manifest.xml"}:
            return _open_members(archives.zip_members(archive, reading.name), reading, stack, level + 1)
        if names & {"word/document.xml", "ppt/presentation.xml"}:
            raise InputError(f"{reading.name} is a document, not a table. Save its rows as CSV or XLSX.")
        reading.format = "ods" if "content.xml" in names else "xlsx"
        sheets.check_extent(archive, reading.name)
    return Opened(sheets.read_workbook(file, reading), reading)


def _open_members(members: "list[Member]", reading: Reading, stack: ExitStack, level: int) -> Opened:
    from textverdict.data.readers.formats import corpora

    if level > _ARCHIVE_LEVELS:
        raise InputError(
            f"{reading.name} is nested in more than {_ARCHIVE_LEVELS} archives. Unpack it first."
        )
    layout = corpora.find_layout(members, reading)
    name = reading.name

    def open_part(part: "list[Member]", reading: Reading) -> Opened:
        if layout.class_depth is not None:
            return Opened(corpora.read_documents(part, layout.class_depth, reading), reading)
        (member,) = part
        reading.name = f"{name.rstrip('/')}/{member.name}"
        if member.read is None:
            raise InputError(f"{reading.name} is a link, not a file. Name the file itself.")
        file = stack.enter_context(member.path.open("rb")) if member.path else io.BytesIO(member.read())
        return _open_stream(ByteStream(reading.name, file, path=member.path), reading, stack, level)

    def open_test(options: ReadOptions) -> Opened:
        return open_part(list(layout.test), Reading(f"{name} (test)", options))

    train = open_part(list(layout.train), reading)
    return replace(train, test=open_test) if layout.test else train


def _read_text(stream: ByteStream, reading: Reading) -> Table:
    asked = reading.options.format
    if asked and asked not in _TEXT_FORMATS:
        raise InputError(
            f"{reading.name} is not in the format {asked}. Leave --format out to have it inferred."
        )
    text = TextStream(stream, reading)
    if reading.labelled and text.is_whole and not text.head.strip():
        raise InputError(f"{reading.name} is empty. It needs rows with a text and a label.")
    match = _ENDING.search(reading.name.lower())
    ending = match[1] if match else ""
    kind = asked or _text_format(text, ending)
    if kind == "json":
        kind = json_files.json_kind(text, surely=True)
    # Prediction from these holds nothing in memory, so their packed files may be of any size.
    if not reading.labelled and kind not in ("json", "xml", "tokens"):
        stream.lift_size_limit()
    if kind in (None, "csv", "tsv"):
        surely = bool(asked or reading.options.text_columns) or ending in ("csv", "tsv")
        if table := read_delimited(text, reading, surely=surely):
            return table
    reading.format = kind or "lines"
    reading.unit = "line"
    if reading.format == "xml":
        from textverdict.data.readers.formats.semeval import read_semeval

        return read_semeval(text, reading)
    return _READERS[reading.format](text, reading)


def _text_format(text: TextStream, ending: str) -> str | None:
    start = text.head.lstrip()[:1]
    if _XML_START.match(text.head) or (ending == "xml" and start == "<"):
        return "xml"
    if json_files.json_kind(text, surely=ending in ("json", "jsonl", "ndjson") and '"' in text.head):
        return "json"
    sample = [line for line in text.head_lines()[:600] if line.strip()]
    tests = {
        "triplets": triplets.is_triplets,
        "fasttext": lines.is_fasttext,
        "three-line": lines.is_three_lines,
        "tokens": lines.is_token_lines,
    }
    return next((kind for kind, test in tests.items() if sample and test(sample)), None)


_READERS: dict[str, Callable[[TextStream, Reading], Table]] = {
    "json": json_files.read_json,
    "jsonl": json_files.read_json_lines,
    "fasttext": lines.read_fasttext,
    "three-line": lines.read_three_lines,
    "tokens": lines.read_token_lines,
    "triplets": triplets.read_triplets,
    "lines": lines.read_lines,
}

"""The one decoder: bytes to text, whatever the locale."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from textverdict.data.readers import encodings, limits
from textverdict.data.readers.reading import Reading, quoted
from textverdict.data.readers.streams import BLOCK_BYTES, ByteStream
from textverdict.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_DECLARED = re.compile(rb"\s*<\?xml[^>]*encoding=[\"']([\w-]+)")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_BINARY_STARTS = (
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF87a",
    b"GIF89a",
    b"%PDF-",
    b"PK\x03\x04",
    b"SQLite format",
)
_LOOK_AHEAD_BYTES = 1 << 22
# Undecodable bytes become a lone surrogate first, which tells them from a U+FFFD that the file holds.
_FAULT = "\udfff"
_MARK_FAULTS = "textverdict-mark"
codecs.register_error(_MARK_FAULTS, lambda error: (_FAULT, getattr(error, "end", 0)))


def stated_encoding(start: bytes, reading: Reading) -> str | None:
    """The encoding that the first bytes or the user give away."""
    marked = next((name for mark, name in _MARKS if start.startswith(mark)), None)
    if not (asked := reading.options.encoding):
        return marked or ("utf-8" if start.startswith(codecs.BOM_UTF8) else encodings.guess_wide(start))
    if not (name := _codec_name(asked)):
        raise InputError(f"--encoding {quoted(asked)} is not known. Try utf-8, utf-16, cp1252 or gb18030.")
    if name in ("utf-16", "utf-32"):
        return marked or encodings.guess_wide(start) or f"{name}-le"
    return name


def guess_encoding(sample: bytes, reading: Reading) -> str:
    if encodings.is_mostly_utf8(sample):
        return "utf-8"
    name = encodings.guess_code_page(sample)
    reading.notices.append(f"The encoding was guessed to be {name}. If letters look wrong, give --encoding.")
    return name


def _codec_name(name: str) -> str | None:
    try:
        b"\xff ab".decode(name, _MARK_FAULTS)
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name


def decode(data: bytes, encoding: str, place: str, reading: Reading) -> str:
    """A whole small file."""
    text = data.decode(encoding, _MARK_FAULTS).removeprefix("\ufeff")
    if _FAULT in text:
        reading.warn_at(place, _fault_warning(encoding))
    return text.replace(_FAULT, "\ufffd")


def _fault_warning(encoding: str) -> str:
    return f"Bytes that are not {encoding} were read as \ufffd; if there are many, give --encoding"


def is_binary(start: bytes, text: str) -> bool:
    text = text[:4096].rstrip("\0")
    return start.startswith(_BINARY_STARTS) or len(_CONTROL.findall(text)) > max(2, len(text) / 25)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, U+0085 and its kin end no line."""
    return io.StringIO(text, newline="").readlines()


class TextStream:
    """Decoded text, read once. `head` is its beginning, by which the format is told."""

    def __init__(self, stream: ByteStream, reading: Reading) -> None:
        self.live = stream.live
        self._stream = stream
        self._reading = reading
        start = stream.peek(BLOCK_BYTES)
        self._blocks = self._decode(stated_encoding(start, reading), start)
        self.head = next(self._blocks, "").lstrip("\ufeff")
        if is_binary(start, self.head):
            raise InputError(
                f"{reading.name} is not text, nor a table in a known format. Save it as CSV or XLSX; "
                "if it is text, give --encoding."
            )
        while self.live and len(self.head) < BLOCK_BYTES and not self.head.endswith(("\n", "\r")):
            if "\n" in self.head or (more := next(self._blocks, None)) is None:
                break
            self.head += more
        self.is_whole = not self.live and not stream.peek(1)

    def head_lines(self) -> list[str]:
        lines = split_lines(self.head)
        cut_short = not self.is_whole and len(lines) > 1 and not lines[-1].endswith(("\n", "\r"))
        return lines[:-1] if cut_short else lines

    def blocks(self) -> Iterator[str]:
        return chain([self.head], self._blocks)

    def line_batches(self) -> Iterator[list[str]]:
        """Whole lines, as many at a time as have arrived."""
        unfinished: list[str] = []
        for block in self.blocks():
            # A final CR may be half of a CRLF.
            cut = max(block.rfind("\n"), block.rfind("\r", 0, -1)) + 1
            if cut:
                yield split_lines("".join([*unfinished, block[:cut]]))
                unfinished = []
            unfinished.append(block[cut:])
            if sum(map(len, unfinished)) > limits.TEXT_CHARACTERS:
                raise limits.text_too_long(self._reading.name)
        # DOS programs end a file with Ctrl-Z, and some others pad it with zeros.
        if last := "".join(unfinished).rstrip("\x1a\0"):
            yield split_lines(last)

    def numbered_lines(self) -> Iterator[list[tuple[int, str]]]:
        """Batches of lines without their ends, numbered from 1."""
        first = 1
        for lines in self.line_batches():
            yield [(number, line.rstrip("\r\n")) for number, line in enumerate(lines, first)]
            first += len(lines)

    def _decode(self, encoding: str | None, start: bytes) -> Iterator[str]:
        self._reading.encoding = encoding or "utf-8"
        line = 1
        data = self._stream.read()
        # ASCII reads alike in every narrow encoding, so the guess waits for the first other byte.
        while not encoding and data and data.isascii():
            yield data.decode("ascii")
            line += data.count(b"\n")
            data = self._stream.read()
        encoding = self._reading.encoding = encoding or self._guess(data, start)
        decoder = codecs.getincrementaldecoder(encoding)(_MARK_FAULTS)
        while True:
            text = decoder.decode(data, final=not data)
            if _FAULT in text:
                for number, content in enumerate(text.split("\n"), line):
                    if _FAULT in content:
                        self._reading.warn_at(f"line {number}", _fault_warning(encoding))
                text = text.replace(_FAULT, "\ufffd")
            line += text.count("\n")
            if text:
                yield text
            if not data:
                return
            data = self._stream.read()

    def _guess(self, data: bytes, start: bytes) -> str:
        try:
            if not codecs.getincrementaldecoder("utf-8")().decode(data).isascii() or not data:
                return "utf-8"
        except UnicodeDecodeError:
            pass
        sample = data if self.live and data[-1] < 128 else data + self._stream.peek(_LOOK_AHEAD_BYTES)
        declared = _DECLARED.match(start)
        name = declared and _codec_name(declared[1].decode())
        if name and name.startswith(("iso8859", "cp", "gb", "big5", "shift", "euc", "koi")):
            return "utf-8" if encodings.is_mostly_utf8(sample) else name
        return guess_encoding(sample, self._reading)

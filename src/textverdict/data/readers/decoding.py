"""This module turns bytes into text, and text into lines, whatever the locale."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain

from textverdict.data.readers import limits
from textverdict.data.readers.reading import Place, Reading, quoted
from textverdict.data.readers.streams import BLOCK_BYTES, ByteStream
from textverdict.errors import InputError

SAMPLE_BYTES = 1 << 20
# Windows-1252 serves better than the first two, and the others would reinterpret plain ASCII.
_EXCLUDED = ("iso8859-1", "iso8859-15", "utf-7", "hz")
# Undecodable bytes become a lone surrogate first, which tells them from a U+FFFD that the file holds.
_INVALID = "\udfff"
MARK_INVALID = "textverdict-mark"
codecs.register_error(MARK_INVALID, lambda error: (_INVALID, getattr(error, "end", 0)))


def choose_encoding(sample: bytes, reading: Reading) -> str:
    """Return the encoding that the user named, or else the one that chardet finds in `sample`."""
    if asked := reading.options.encoding:
        try:
            b"\xff ab".decode(asked, MARK_INVALID)
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {quoted(asked)} is not known. Try utf-8, utf-16, cp1252 or gb18030."
            ) from None
        return codecs.lookup(asked).name
    import chardet

    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, exclude_encodings=_EXCLUDED, compat_names=False)
    if not (name := found["encoding"]):
        raise InputError(
            f"{reading.name} is not text, nor a table in a known format. Save it as CSV or XLSX; "
            "if it is text, give --encoding."
        )
    if not name.startswith(("utf", "ascii")):
        reading.notices.append(
            f"The encoding was guessed to be {name}. If letters look wrong, give --encoding."
        )
    # ASCII is a subset of UTF-8, and the text may go on past the sample.
    return "utf-8" if name == "ascii" else name


def replace_invalid(text: str, place: Place, reading: Reading) -> str:
    """Put U+FFFD where bytes of `text` could not be decoded, and warn of it."""
    if _INVALID in text:
        message = (
            f"Bytes that are not {reading.encoding} were read as \ufffd; if there are many, give --encoding"
        )
        reading.warn_at(place, message)
    return text.replace(_INVALID, "\ufffd")


def split_lines(text: str) -> list[str]:
    """Split `text` into lines with their ends. Unlike in `str.splitlines`, only CR and LF end a line."""
    return io.StringIO(text, newline="").readlines()


class TextStream:
    """A text stream is read once. Its format is told from `head`, which holds its beginning."""

    def __init__(self, stream: ByteStream, reading: Reading) -> None:
        self._reading = reading
        reading.encoding = choose_encoding(stream.peek(SAMPLE_BYTES), reading)
        self._blocks = self._decode(stream, reading.encoding)
        self.head = next(self._blocks, "").lstrip("\ufeff")
        while stream.live and len(self.head) < BLOCK_BYTES and not self.head.endswith(("\n", "\r")):
            if "\n" in self.head or (more := next(self._blocks, None)) is None:
                break
            self.head += more
        self.is_whole = not stream.live and not stream.peek(1)

    def head_lines(self) -> list[str]:
        lines = split_lines(self.head)
        cut_short = not self.is_whole and len(lines) > 1 and not lines[-1].endswith(("\n", "\r"))
        return lines[:-1] if cut_short else lines

    def blocks(self) -> Iterator[str]:
        return chain([self.head], self._blocks)

    def line_batches(self) -> Iterator[list[str]]:
        """Yield whole lines, as many at a time as have arrived."""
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
        """Yield batches of lines without their ends, numbered from 1."""
        first = 1
        for lines in self.line_batches():
            yield [(number, line.rstrip("\r\n")) for number, line in enumerate(lines, first)]
            first += len(lines)

    def _decode(self, stream: ByteStream, encoding: str) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(encoding)(MARK_INVALID)
        line = 1
        for data in chain(iter(stream.read, b""), [b""]):
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                raise InputError(
                    f"{stream.name} cannot be read as {encoding} ({error}). "
                    "Give another --encoding, such as utf-16-le."
                ) from None
            if _INVALID in text:
                lines = enumerate(text.split("\n"), line)
                text = "\n".join(replace_invalid(own, f"line {n}", self._reading) for n, own in lines)
            line += text.count("\n")
            if text:
                yield text

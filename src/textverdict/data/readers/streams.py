"""This module reads bytes from a file, an archive member or a pipe, and unpacks them on the way."""

import bz2
import gzip
import lzma
import re
import select
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any

from textverdict.data.readers import limits
from textverdict.errors import InputError

BLOCK_BYTES = 1 << 17
_SPOOL_BYTES = 1 << 26
# How long a pipe may pause before what has come so far is answered.
_PAUSE_SECONDS = 0.02
_PACKINGS: dict[bytes, Callable[[Any], BufferedIOBase]] = {
    rb"\x1f\x8b\x08": lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\x00": lzma.LZMAFile,
}


class ByteStream:
    """A byte stream allows peeking ahead. A `live` one returns what has arrived instead of waiting."""

    def __init__(
        self, name: str, file: IO[bytes] | BufferedIOBase, *, live: bool = False, path: Path | None = None
    ) -> None:
        self.name = name
        self.live = live
        # Set where the bytes are exactly this file's, for libraries that seek.
        self.path = path
        self.bytes_read = 0
        self._file = file
        self._ahead = b""
        self._packed: ByteStream | None = None

    def peek(self, size: int) -> bytes:
        if len(self._ahead) < size and (not self._ahead or self._has_arrived()):
            self._ahead += self._fetch(size - len(self._ahead))
        return self._ahead[:size]

    def read(self, size: int = BLOCK_BYTES) -> bytes:
        data = self.peek(size)
        self._ahead = self._ahead[size:]
        return data

    def unpacked(self) -> "ByteStream":
        """Return this stream without its gzip, bzip2 or xz compression, if it has any."""
        for magic, unpack in _PACKINGS.items():
            if re.match(magic, self.peek(10)):
                inner = ByteStream(self.name, unpack(self))
                inner._packed = self
                return inner
        return self

    @property
    def is_packed(self) -> bool:
        return self._packed is not None

    def seekable(self, stack: ExitStack) -> IO[bytes]:
        """Return all the bytes as a file that stays open until `stack` closes."""
        if self.path:
            return stack.enter_context(self.path.open("rb"))
        copy = spool(stack)
        while block := self.read():
            copy.write(block)
        copy.seek(0)
        return copy

    def lift_size_limit(self) -> None:
        self._packed = None

    def _fetch(self, size: int) -> bytes:
        try:
            data = self._read_arrived(size) if self.live else self._file.read(size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise damaged(self.name, error) from None
        self.bytes_read += len(data)
        if self._packed:
            limits.check_unpacked(self.name, self.bytes_read, self._packed.bytes_read)
        return data

    def _read_arrived(self, size: int) -> bytes:
        read_some = getattr(self._file, "read1", self._file.read)
        data = block = read_some(size)
        # A single short wait: a steady trickle of lines must not keep the first from being answered.
        pause = _PAUSE_SECONDS if not self.bytes_read else 0
        while block and len(data) < size and self._has_arrived(pause):
            block = read_some(size - len(data))
            data += block
            pause = 0
        return bytes(data)

    def _has_arrived(self, pause: float = 0) -> bool:
        if not self.live:
            return True
        try:
            return bool(select.select([self._file], [], [], pause)[0])
        except (OSError, ValueError):  # Windows cannot poll a pipe, nor anyone a stream in memory.
            return False


def spool(stack: ExitStack) -> IO[bytes]:
    """Open a temporary file that is held in memory while it is small."""
    import tempfile

    return stack.enter_context(tempfile.SpooledTemporaryFile(_SPOOL_BYTES))


def damaged(name: str, error: BaseException) -> InputError:
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    return InputError(f"{name} is damaged or cut short ({detail!r}). Save or download it again.")

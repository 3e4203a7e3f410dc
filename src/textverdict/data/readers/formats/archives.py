"""This module lists the files in a folder, zip or tar. Members are read in place, never written out."""

import os
import tarfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from textverdict.data.readers import limits
from textverdict.data.readers.decoding import choose_encoding
from textverdict.data.readers.formats.sheets import native_errors
from textverdict.data.readers.options import DEFAULT_OPTIONS
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.streams import BLOCK_BYTES, ByteStream, spool
from textverdict.errors import InputError

_TAR_BLOCK = 512
_UTF8_NAME_FLAG = 0x800


@dataclass(frozen=True)
class Member:
    parts: tuple[str, ...]
    # None for a link or a device, which is never followed out of an archive.
    read: Callable[[], bytes] | None
    path: Path | None = None

    @property
    def name(self) -> str:
        return "/".join(self.parts)


def _parts(name: str) -> tuple[str, ...]:
    printable = name.encode("utf-8", "backslashreplace").decode()
    return tuple(part for part in printable.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def folder_members(folder: Path) -> list[Member]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.")

    def read(path: Path) -> bytes:
        with native_errors(str(path)):
            return path.read_bytes()

    members = []
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        visited.add(here.resolve())
        folders[:] = [f for f in folders if not f.startswith(".") and (here / f).resolve() not in visited]
        above = _parts(here.relative_to(folder).as_posix())
        for name in files:
            path = here / name
            members.append(
                Member((*above, *_parts(name)), partial(read, path) if path.is_file() else None, path)
            )
    return members


def open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    size = file.seek(0, os.SEEK_END)
    # Listing a huge directory takes seconds, but its length stands in the Zip64 record at the end.
    file.seek(max(0, size - (1 << 17)))
    _, found, record = file.read().rpartition(b"PK\x06\x06")
    if found and record[52:56] == b"PK\x06\x07":
        limits.check_members(name, int.from_bytes(record[28:36], "little"))
    with native_errors(name):
        archive = zipfile.ZipFile(file)
    limits.check_members(name, len(archive.infolist()))
    limits.check_unpacked(name, sum(entry.file_size for entry in archive.infolist()), size)
    return archive


def zip_members(archive: zipfile.ZipFile, name: str) -> list[Member]:
    def read(entry: zipfile.ZipInfo) -> bytes:
        # Reading by the declared size keeps a member that lies about it from unpacking further.
        with native_errors(name), archive.open(entry) as member:
            return member.read(entry.file_size + 1)

    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    # Windows and macOS write names in their own encoding without saying which.
    unmarked = {
        e: e.filename.encode("cp437", "replace") for e in entries if not e.flag_bits & _UTF8_NAME_FLAG
    }
    encoding = choose_encoding(b"\n".join(unmarked.values()), Reading(name, DEFAULT_OPTIONS))
    return [
        Member(
            _parts(unmarked[e].decode(encoding, "replace") if e in unmarked else e.filename), partial(read, e)
        )
        for e in entries
    ]


def tar_members(stream: ByteStream, stack: ExitStack) -> list[Member]:
    def read(entry: tarfile.TarInfo) -> bytes:
        with native_errors(stream.name):
            member = archive.extractfile(entry)
            return member.read() if member else b""

    copy = spool(stack)
    _copy_tar_within_limits(stream, copy)
    size = copy.tell()
    copy.seek(0)
    with native_errors(stream.name):
        archive = stack.enter_context(tarfile.open(fileobj=copy, mode="r:", encoding="utf-8"))  # noqa: SIM115
        entries = [entry for entry in archive if not entry.isdir()]
    # Sparse members and hard links unpack to more than they take up.
    limits.check_unpacked(stream.name, sum(entry.size for entry in entries), size)
    return [Member(_parts(entry.name), partial(read, entry) if entry.isfile() else None) for entry in entries]


def _copy_tar_within_limits(stream: ByteStream, copy: IO[bytes]) -> None:
    """Copy a tar and check its headers on the way. `tarfile` would take half a minute to reach the limits."""
    copied = next_header = members = 0
    while block := stream.read(8 * BLOCK_BYTES):
        start, last = next_header - copied, len(block) - _TAR_BLOCK
        while start <= last:
            digits = block[start + 124 : start + 136]
            try:
                size = int.from_bytes(digits[1:]) if digits[0] == 0x80 else abs(int(digits.strip(b"\0 "), 8))
                members += block[start + 156] not in b"xgLK5"
            except ValueError:  # The padding at the end, or damage that `tarfile` will report.
                size = 0
            start += _TAR_BLOCK + size + -size % _TAR_BLOCK
        next_header = copied + start
        limits.check_members(stream.name, members)
        limits.check_unpacked(stream.name, next_header, next_header)
        copied += copy.write(block)

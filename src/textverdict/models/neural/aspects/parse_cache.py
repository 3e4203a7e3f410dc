"""Parses of training sentences are cached on disk between runs."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from textverdict.cache import cache_folder
from textverdict.language.parses import NO_PARSER, Parse, Parser

_CREATE = "CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, parse BLOB, checksum BLOB)"

log = logging.getLogger(__name__)


class CachedParser(Parser):
    """This parser stores sentences only as hashes. A broken cache costs time, and changes no result."""

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Parse]:
        if self.version == NO_PARSER or not sentences:
            return super().parse(sentences)
        keys = [_digest(json.dumps([self.fingerprint, list(words)]).encode()) for words in sentences]
        path = cache_folder("parses") / "parses.sqlite"
        known = _fetch(path, keys)
        missing = {key: words for key, words in zip(keys, sentences, strict=True) if key not in known}
        if missing:
            new = dict(zip(missing, super().parse(list(missing.values())), strict=True))
            _store(path, new)
            known |= new
        return [known[key] for key in keys]


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def _fetch(path: Path, keys: Sequence[bytes]) -> dict[bytes, Parse]:
    found = {}
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute(_CREATE)
            for key in keys:
                row = database.execute("SELECT parse, checksum FROM parses WHERE key = ?", (key,)).fetchone()
                # SQLite notices damage to its own structure, but not to a value.
                if row and isinstance(row[0], bytes) and _digest(key + row[0]) == row[1]:
                    found[key] = Parse(*json.loads(row[0]))
    except sqlite3.Error as error:
        _discard(path, error)
    return found


def _store(path: Path, parses: Mapping[bytes, Parse]) -> None:
    values = ((key, json.dumps([p.heads, p.relations, p.tags]).encode()) for key, p in parses.items())
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(_CREATE)
            database.executemany(
                "REPLACE INTO parses VALUES (?, ?, ?)",
                ((key, value, _digest(key + value)) for key, value in values),
            )
    except sqlite3.Error as error:
        _discard(path, error)


def _discard(path: Path, error: sqlite3.Error) -> None:
    """Delete a broken cache so that it is rebuilt, unless another run has merely locked it."""
    log.debug("The parse cache %s cannot be used: %s", path, error)
    if "locked" not in str(error):
        with suppress(OSError):
            path.unlink()

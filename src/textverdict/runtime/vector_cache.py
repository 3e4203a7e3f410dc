"""Vectors are kept on disk, because someone who labels in rounds embeds the same texts again and again."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from textverdict.arrays import Floats
from textverdict.cache import cache_folder
from textverdict.runtime.tokens import Tokens
from textverdict.storage.manifest import hash_file

_MOST_BYTES = 2**31
_WAIT_SECONDS = 60


class VectorCache:
    """This holds one ONNX graph's vectors, each under a hash of its tokens. It holds no text."""

    def __init__(self, graph: Path, encode: Callable[[Sequence[Tokens]], Floats]) -> None:
        self._encode = encode
        self._path = cache_folder("vectors") / f"{hash_file(graph)[:24]}.sqlite"
        try:
            self._connect().close()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise
            self._path.unlink()
        self._path.touch()
        self._path.chmod(0o600)
        _drop_least_used(self._path.parent)

    def known(self, inputs: Sequence[Tokens]) -> list[Floats | None]:
        """Return each input's vector, or None where it has yet to be computed."""
        with closing(self._connect()) as store:
            found = [
                store.execute("SELECT vector FROM vectors WHERE key = ?", (_key(tokens),)).fetchone()
                for tokens in inputs
            ]
        return [np.frombuffer(row[0], dtype=np.float32) if row else None for row in found]

    def __call__(self, inputs: Sequence[Tokens]) -> Floats:
        """Return an array of the shape (inputs, width), computing and storing what is new."""
        vectors = self.known(inputs)
        if new := [row for row, vector in enumerate(vectors) if vector is None]:
            computed = self._encode([inputs[row] for row in new])
            with closing(self._connect()) as store, store:
                for row, vector in zip(new, computed, strict=True):
                    vectors[row] = vector
                    store.execute("REPLACE INTO vectors VALUES (?, ?)", (_key(inputs[row]), vector.tobytes()))
        return np.array(vectors, dtype=np.float32)

    def _connect(self) -> sqlite3.Connection:
        """Each call has its own connection, so that threads and processes can share the file."""
        store = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return store


def _key(tokens: Tokens) -> bytes:
    return hashlib.blake2b(np.array(tokens.ids, dtype="<u4").tobytes(), digest_size=16).digest()


def _drop_least_used(folder: Path) -> None:
    files = sorted(folder.glob("*.sqlite"), key=lambda path: -path.stat().st_mtime)
    totals = np.cumsum([path.stat().st_size for path in files])
    for path, total in zip(files[1:], totals[1:], strict=True):
        if total > _MOST_BYTES:
            path.unlink(missing_ok=True)

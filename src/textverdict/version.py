"""The version number and a digest of the source say which textverdict this is."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.2.0"


@cache
def source_digest() -> str:
    """Hash the source, to tell two states of it apart whatever their version numbers and line ends."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()

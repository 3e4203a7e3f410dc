"""The cache keeps results between runs. Everything in it can be computed again."""

import atexit
import logging
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

_log = logging.getLogger(__name__)


def cache_folder(name: str) -> Path:
    """Return a writable folder for the cache called `name`, creating it if necessary.

    It lies under `TEXTVERDICT_CACHE`, or else in the platform's user cache. Where that cannot be written, a
    temporary folder stands in until the process ends.
    """
    try:
        folder = _root() / name
        folder.mkdir(parents=True, exist_ok=True)
        # Permission bits do not reveal a read-only mount; only writing does.
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:  # RuntimeError: there is no home folder.
        _log.debug("The %s cache is temporary: %s", name, error)
        folder = _temporary_root() / name
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _root() -> Path:
    if chosen := os.environ.get("TEXTVERDICT_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("textverdict", appauthor=False, opinion=False)


@cache
def _temporary_root() -> Path:
    # The name is random, since another user could plant files under a predictable one.
    folder = tempfile.mkdtemp(prefix="textverdict-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)

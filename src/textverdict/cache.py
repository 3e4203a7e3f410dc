"""Where results that can be worked out again are kept between runs."""

import atexit
import logging
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

_log = logging.getLogger(__name__)


def cache_folder(name: str) -> Path:
    """A writable folder for the cache called `name`, created if need be.

    It lies under `TEXTVERDICT_CACHE`, or else in the platform's user cache. Where that
    cannot be written, a temporary folder stands in until the process ends.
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
    if sys.platform == "win32":
        user_cache = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    elif sys.platform == "darwin":
        user_cache = Path.home() / "Library" / "Caches"
    else:
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return user_cache / "textverdict"


@cache
def _temporary_root() -> Path:
    # A fresh name, since another user could plant files under a predictable one.
    folder = tempfile.mkdtemp(prefix="textverdict-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)

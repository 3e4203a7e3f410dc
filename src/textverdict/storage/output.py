"""An output folder: claimed before the work, filled only when the work is whole.

Work in progress lives in a hidden folder inside it, and not beside it, so that the output may be the
current folder or a mounted volume. Files that textverdict did not write are never touched.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from textverdict.errors import InputError
from textverdict.storage.manifest import CARD, MANIFEST, read_manifest

RESULTS = "results.json"
_WORK = ".textverdict"
_READY = "ready"
_LOCK = ".textverdict.lock"
_CLUTTER = {_LOCK, ".DS_Store", "Thumbs.db"}


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / _WORK
        self._ready = self.work / _READY
        self._old = self.work / "old"
        self._replaced = self.work / "replaced.json"

    def results(self) -> dict[str, Any] | None:
        """The results that an earlier run left here."""
        with suppress(OSError, ValueError):
            stored = json.loads((self.path / RESULTS).read_bytes())
            if isinstance(stored, dict) and "textverdict_version" in stored.get("run", ()):
                return stored
        return None

    def written_names(self) -> set[str]:
        """The entries that an earlier run or save wrote here."""
        names: set[str] = set()
        if results := self.results():
            names |= {RESULTS, *results["run"]["outputs"]}
        with suppress(InputError):
            names |= {MANIFEST, CARD, *(name.split("/")[0] for name in read_manifest(self.path).files)}
        return names & {entry.name for entry in self.path.iterdir()}

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to fill. When the block ends well, its entries replace the earlier ones."""
        draft = self.work / "draft"
        remove(draft)
        draft.mkdir(parents=True)
        yield draft
        written = self.written_names()
        for entry in draft.iterdir():
            if entry.name not in written and (self.path / entry.name).exists():
                raise InputError(
                    f"{self.path / entry.name} is in the way, and is not textverdict's. Move it."
                )
        for path in draft.rglob("*"):
            if path.is_file():
                flush_to_disk(path)
        self._replaced.write_text(json.dumps(sorted(written)), encoding="ascii")
        draft.rename(self._ready)
        self.finish_publishing()

    def finish_publishing(self) -> None:
        """Move what is ready into place. If the process dies here, the next claim carries on."""
        if not self._ready.exists():
            return
        if self._replaced.exists():
            replaced = json.loads(self._replaced.read_bytes())
            self._old.mkdir(exist_ok=True)
            # Moved aside and not removed: a rename is whole, and takes no time.
            for entry in list(self.path.iterdir()):
                if entry.name in replaced:
                    remove(self._old / entry.name)
                    entry.replace(self._old / entry.name)
            self._replaced.unlink()
        # The files that announce a whole result come last.
        for entry in sorted(self._ready.iterdir(), key=lambda entry: entry.name in (MANIFEST, RESULTS)):
            entry.replace(self.path / entry.name)
        self._ready.rmdir()
        remove(self._old)


@contextmanager
def claim(path: Path) -> Iterator[OutputFolder]:
    """Hold `path` against other runs. A folder made here is removed again if nothing comes of the work."""
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and the output is a folder. Choose another --out.")
    output, made = OutputFolder(path), not path.exists()
    has_files = not made and any(entry.name not in _CLUTTER for entry in path.iterdir())
    if has_files and not output.work.exists() and not output.written_names():
        raise InputError(f"{path} holds files that textverdict did not write. Choose a new or empty --out.")
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {path}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Choose another --out.") from error
    try:
        output.finish_publishing()
        yield output
    finally:
        lock.release()
        with suppress(OSError):
            (path / _LOCK).unlink(missing_ok=True)
            if made:
                path.rmdir()


def recover(path: Path) -> None:
    """For readers: complete the move into `path`, or its parent, of a run that died during it."""
    for folder in (path, path.parent):
        if (folder / _WORK / _READY).exists():
            with suppress(InputError), claim(folder):
                pass


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `path` when the block ends well."""
    draft = path.with_name(f"{path.name}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    yield draft
    flush_to_disk(draft)
    draft.replace(path)


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

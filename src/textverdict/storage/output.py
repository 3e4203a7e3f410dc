"""An output folder is claimed before the work starts, and filled only when the work is complete.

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
from textverdict.storage.manifest import MANIFEST, files_of_model, stays_inside

RESULTS, SCHEMA_VERSION = "results.json", 1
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
        """Return the results that an earlier run left here, if textverdict wrote them."""
        with suppress(OSError, ValueError):
            match stored := json.loads((self.path / RESULTS).read_bytes()):
                case {"run": {"textverdict_version": _, "outputs": list()}}:
                    return dict(stored)
        return None

    def written_files(self) -> set[Path]:
        """Return the files that an earlier run or save wrote here, and none that a user added."""
        results = self.results()
        names = [RESULTS, *results["run"]["outputs"]] if results else []
        files = set(files_of_model(self.path))
        for entry in self.path.iterdir() if self.path.is_dir() else ():
            if entry.name in names:
                # What a link points to is the user's, so only the link itself is replaced.
                files.update(files_of_model(entry) if entry.is_dir() and not entry.is_symlink() else [entry])
        return files

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield a folder to fill. When the block ends well, its files replace the earlier ones."""
        draft = self.work / "draft"
        remove(draft)
        draft.mkdir(parents=True)
        yield draft
        written = self.written_files()
        for path in draft.rglob("*"):
            target = self.path / path.relative_to(draft)
            merges = path.is_dir() and target.is_dir() and not target.is_symlink()
            if os.path.lexists(target) and not merges and written.isdisjoint([target, *target.parents]):
                raise InputError(f"{target} is in the way, and is not textverdict's. Move it.")
            if path.is_file():
                flush_to_disk(path)
        names = sorted(path.relative_to(self.path).as_posix() for path in written)
        self._replaced.write_text(json.dumps(names), encoding="ascii")
        draft.rename(self._ready)
        self.finish_publishing()

    def finish_publishing(self) -> None:
        """Move what is ready into place. If the process dies here, the next claim carries on."""
        if not self._ready.exists():
            return
        if self._replaced.exists():
            for name in filter(stays_inside, json.loads(self._replaced.read_bytes())):
                # Moved aside and not removed: a rename is whole, and takes no time.
                _move(self.path / name, self._old / name)
                for folder in Path(name).parents[:-1]:
                    with suppress(OSError):  # A folder that holds the user's files stays.
                        (self.path / folder).rmdir()
            self._replaced.unlink()
        # The files that announce a whole result come last.
        files = (path for path in self._ready.rglob("*") if path.is_file())
        for path in sorted(files, key=lambda p: (p.name == RESULTS, p.name == MANIFEST, -len(p.parts))):
            _move(path, self.path / path.relative_to(self._ready))
        remove(self._ready)
        remove(self._old)


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


@contextmanager
def claim(path: Path, marker: str = _WORK) -> Iterator[OutputFolder]:
    """Hold `path` against other runs. A folder made here is removed again if nothing comes of the work.

    A folder that holds `marker` is one that this kind of work was begun in.
    """
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and the output is a folder. Choose another --out.")
    output, made = OutputFolder(path), not path.exists()
    has_files = not made and any(entry.name not in _CLUTTER for entry in path.iterdir())
    if has_files and not (path / marker).exists() and not output.written_files():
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
    """Complete the move into `path`, or into its parent, of a run that died during it."""
    for folder in (path, path.parent):
        if (folder / _WORK / _READY).exists():
            with suppress(InputError), claim(folder):
                pass


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` when the block ends well."""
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

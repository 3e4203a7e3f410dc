"""This module gets a public data set's files from the user's own folder, the cache or their source."""

import csv
import gzip
import hashlib
import io
import json
import logging
import os
import tarfile
import tempfile
from pathlib import Path

from textverdict.cache import cache_folder
from textverdict.clock import uncounted
from textverdict.data.public.catalogue import DATASETS, Download
from textverdict.data.readers.sources import EncodedFile
from textverdict.data.writers import open_writer
from textverdict.errors import InputError

FOLDER_VARIABLE = "TEXTVERDICT_DATASETS"
_SPLIT_TEST = "test.csv"

log = logging.getLogger(__name__)


def public_files(name: str) -> list[EncodedFile]:
    """Return the training file or corpus, followed by the test file if there is a separate one."""
    if name not in DATASETS:
        raise InputError(f"There is no dataset:{name}. The public data sets are {', '.join(DATASETS)}.")
    data = DATASETS[name]
    log.info(f"dataset:{name} is the work of {data.credit}. Terms: {data.terms}.")
    test = _SPLIT_TEST if data.train.kind == "table-to-split" else data.test.name if data.test else None
    names = filter(None, (data.train.name, test))
    if kept := os.environ.get(FOLDER_VARIABLE):
        paths = [_kept_file(Path(kept, data.folder, name).expanduser()) for name in names]
    else:
        folder = cache_folder(f"datasets/{data.folder}")
        for download in filter(None, (data.train, data.test)):
            if not (folder / download.name).exists():
                _fetch(download, folder)
        paths = [folder / name for name in names]
    if data.train.kind == "lists-of-pairs":
        paths = _as_tables(paths[0], cache_folder(f"datasets/{data.folder}"))
    return [EncodedFile(path, data.encoding) for path in paths]


def _as_tables(source: Path, folder: Path) -> list[Path]:
    content = source.read_bytes()
    parts = json.loads(gzip.decompress(content) if source.suffix == ".gz" else content)
    paths = [folder / f"{part}.jsonl" for part in ("train", "test")]
    for path in paths:
        with open_writer(path, ["text", "label"], overwrite=True) as writer:
            writer.write(parts[path.stem])
    return paths


def _kept_file(path: Path) -> Path:
    for candidate in (path, path.with_name(f"{path.name}.gz")):
        if candidate.exists():
            return candidate
    raise InputError(f"{FOLDER_VARIABLE} is set, but {path} is not there. Add it, or unset the variable.")


def _fetch(download: Download, folder: Path) -> None:
    import pooch

    log.info(f"Downloading {download.url}")
    pooch.get_logger().setLevel(logging.WARNING)
    is_tree = download.kind == "tree"
    with uncounted(), tempfile.TemporaryDirectory(dir=folder) as scratch:
        received, prepared = Path(scratch, "received"), Path(scratch, download.name)
        try:
            pooch.retrieve(download.url, None if is_tree else download.sha256, received.name, scratch)
            if is_tree and _keep_class_folders(received, download.root, prepared) != download.sha256:
                raise ValueError(download.sha256)
        except (OSError, EOFError, tarfile.TarError) as error:
            raise InputError(
                f"{download.url} cannot be downloaded ({error}). Try again, "
                f"or name a folder with a copy in {FOLDER_VARIABLE}."
            ) from error
        except ValueError:
            raise InputError(f"{download.url} has changed: its hash differs. Nothing was kept.") from None
        if download.kind == "table-to-split":
            _split(received, prepared, folder / _SPLIT_TEST)
        # The rename comes last, so that a file in the cache is whole.
        (prepared if prepared.exists() else received).replace(folder / download.name)


def _keep_class_folders(archive: Path, root: str, target: Path) -> str:
    digests = []
    with tarfile.open(archive) as source, tarfile.open(target, "w:gz") as kept:
        for member in source:
            path = member.name.partition("/")[2]  # Below the folder named after the commit.
            inner = path.removeprefix(root)
            wanted = path.startswith(root) and inner.count("/") == 1 and not inner.startswith(("__", "."))
            if wanted and inner.endswith(".txt") and member.isfile() and (file := source.extractfile(member)):
                content = file.read()
                digests.append(hashlib.sha256(content).hexdigest())
                entry = tarfile.TarInfo(inner)
                entry.size = len(content)
                kept.addfile(entry, io.BytesIO(content))
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


def _split(table: Path, train: Path, test: Path) -> None:
    """The competition's own test labels are secret, so a quarter of its training rows stands in."""
    from sklearn.model_selection import train_test_split

    with table.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    parts = train_test_split(rows, test_size=0.25, random_state=0, stratify=[row[-1] for row in rows])
    for path, part in zip((train, test), parts, strict=True):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *part])

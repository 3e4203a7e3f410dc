"""A manifest makes a folder a model. It says what the model is, and has a hash of each file."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from textverdict.data.dataset import Columns, Task
from textverdict.errors import InputError
from textverdict.evaluation.calibration import Calibration
from textverdict.evaluation.familiarity import Familiarity
from textverdict.records import from_json, to_json
from textverdict.version import __version__

MANIFEST = "manifest.json"
# It is for people to read and add to, so it has no hash.
CARD = "MODEL_CARD.md"
FORMAT = "textverdict-model"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Finder:
    """This names what extracts aspects: the model's `own` scorer, or a `span` or `words` model beside it."""

    kind: str
    config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Origin:
    """This describes the data that a model learnt from."""

    name: str
    examples: int
    language: str
    # Aspect data that marks one term a text, from which extraction is hard to learn.
    one_target: bool = False


@dataclass(frozen=True)
class Manifest:
    spec: str  # with every choice fixed, so that it trains this model again
    task: Task
    labels: tuple[str, ...]
    seed: int
    columns: Columns
    scorer: str  # which code runs the files
    config: dict[str, Any]  # that scorer's own facts
    calibration: Calibration
    origin: Origin
    finder: Finder | None = None
    encoder: str | None = None
    encoder_revision: str | None = None
    licences: dict[str, str | None] = field(default_factory=dict)
    # Probabilities on built-in sentences, to notice a machine or library that computes differently.
    samples: list[list[float]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    # Endings of the paths that a deployment may leave out.
    optional: tuple[str, ...] = ()
    # The names that `--labels` gave, each with its description, which may be empty.
    descriptions: dict[str, str] | None = None
    # Aspect models have none, nor do models with no held-out texts or those that 0.1.0 saved.
    familiarity: Familiarity | None = None
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    textverdict_version: str = __version__

    @property
    def calibrated(self) -> bool:
        """Say whether held-out labels have checked the confidences. Those of a constant need no check."""
        return self.scorer == "constant" or self.calibration.scale != 1.0

    @property
    def name(self) -> str:
        """The model's name is its SPEC without the settings."""
        return self.spec.partition(",")[0]


def write_json(path: Path, value: Any) -> None:
    # ASCII escapes carry any string, lone surrogates included.
    path.write_text(json.dumps(to_json(value), indent=1) + "\n", encoding="ascii")


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Hash everything in `folder`, and write the manifest beside it."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    manifest = replace(
        manifest, files={path.relative_to(folder).as_posix(): hash_file(path) for path in paths}
    )
    store_manifest(folder, manifest)
    return manifest


def store_manifest(folder: Path, manifest: Manifest) -> None:
    stored = to_json(manifest)
    write_json(folder / MANIFEST, stored | {"checksum": _checksum(stored)})


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        what = (
            f"has no {MANIFEST}" if folder.is_dir() else "is a file" if folder.exists() else "does not exist"
        )
        raise InputError(f"{folder} is not a model: it {what}. Name a folder that train or compare wrote.")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError("another format")
        newer = stored["format_version"] > FORMAT_VERSION
        manifest = None if newer else from_json(Manifest, stored)
        if manifest and not all(map(stays_inside, manifest.files)):
            raise ValueError("a path that leaves the folder")
        intact = stored.pop("checksum", None) == _checksum(stored)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is not textverdict's. Copy the model again.") from error
    if manifest is None:
        raise InputError(
            f"{folder} has model format {stored['format_version']}, and textverdict {__version__} "
            f"reads up to {FORMAT_VERSION}. Upgrade textverdict."
        )
    if not intact:
        raise InputError(f"{path} has changed since the model was saved. Copy the model again.")
    return manifest


def verify_files(folder: Path, manifest: Manifest) -> list[str]:
    """Check the manifest's files against their hashes, and return those that are present."""
    present = []
    for name, expected in manifest.files.items():
        path = folder / name
        if not path.is_file():
            if name.endswith(manifest.optional):
                continue
            raise InputError(f"{path} is missing from the model. Copy the whole folder again.")
        if hash_file(path) != expected:
            raise InputError(f"{path} has changed since the model was saved. Copy the model again.")
        present.append(name)
    return present


def files_of_model(folder: Path) -> list[Path]:
    """Return the files that a manifest in `folder` claims, even if the model is no longer intact."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        names = [MANIFEST, CARD, *filter(stays_inside, stored["files"])] if stored["format"] == FORMAT else []
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [folder / name for name in names if (folder / name).is_file()]


def _checksum(stored: dict[str, Any]) -> str:
    """Hash the values and not the bytes, so that a tool may change the file's line ends or layout."""
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return (
        bool(path.parts) and not path.is_absolute() and ".." not in path.parts and not {"\\", ":"} & set(name)
    )


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""The ready models ship with the package, and are named `ready:NAME` wherever a model folder goes."""

import tempfile
from pathlib import Path

from filelock import FileLock

from textverdict.cache import cache_folder
from textverdict.errors import InputError, UnavailableError
from textverdict.lazy import import_member
from textverdict.storage.manifest import MANIFEST, hash_file

PREFIX = "ready:"
ENGLISH, MULTILINGUAL = "ready:reviews", "ready:reviews-multilingual"
# These are the languages that the multilingual model's encoder was trained on, and English.
LANGUAGES = frozenset(
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nb "  # noqa: SIM905
    "nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh".split()
)
WEIGHTS = Path(__file__).parents[1] / "weights"
# A model that has this file ships only its changes to a public encoder.
CHANGES_FILE = "changes.safetensors"


def ready_for(language: str | None) -> str | None:
    """Return the ready model for the language with this ISO code, if there is one."""
    return ENGLISH if language == "en" else MULTILINGUAL if language in LANGUAGES else None


def shipped_folder(name: str) -> Path:
    if name not in (ENGLISH, MULTILINGUAL):
        raise InputError(f"There is no model '{name}'. The ready models are {ENGLISH} and {MULTILINGUAL}.")
    folder = WEIGHTS / name.removeprefix(PREFIX)
    if not (folder / MANIFEST).is_file():
        raise UnavailableError(f"{name} is missing from this copy of textverdict. Install it again.")
    return folder


def ready_folder(name: str) -> Path:
    """Return a ready model's folder. One that ships only its changes is merged into the cache, once."""
    shipped = shipped_folder(name)
    if not (shipped / CHANGES_FILE).exists():
        return shipped
    cache = cache_folder("ready")
    merged = cache / f"{shipped.name}-{hash_file(shipped / MANIFEST)[:16]}"
    with FileLock(cache / f"{merged.name}.lock"):
        if not merged.exists():
            merge = import_member(
                "models.neural.aspects.ready_files:merge_changes", f"The first use of {name}"
            )
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                merge(shipped, Path(scratch, "model"))
                Path(scratch, "model").rename(merged)
    return merged

"""An encoder's files come from a folder, the local cache or Hugging Face.

An encoder is named as FOLDER, ID or ID@REVISION, where a revision is a branch, a tag or a commit.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from textverdict.clock import uncounted
from textverdict.errors import UnavailableError, is_full_disk
from textverdict.paths import local_path
from textverdict.storage.manifest import stays_inside

_CONFIG, _CARD, MODULES = "config.json", "README.md", "modules.json"
PROMPTS = "config_sentence_transformers.json"
SENTENCEPIECE_FILES = ("spm.model", "spiece.model", "sentencepiece.bpe.model", "sentencepiece.model")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", *SENTENCEPIECE_FILES)
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
# A .bin file is read by torch's weights-only loader, which runs no code. An index lists shards.
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_WEIGHTS_OR_INDEX = tuple(name + ending for name in WEIGHTS for ending in ("", ".index.json"))
_TIMEOUT_SECONDS = 8

log = logging.getLogger(__name__)
# The hub is asked only once in a process about a snapshot that it could not complete.
_used_unchecked: set[Path] = set()


@dataclass(frozen=True)
class EncoderFiles:
    # A hub model's name ends in @COMMIT, so that a replay or another machine gets the same files.
    name: str
    folder: Path

    @property
    def revision(self) -> str | None:
        return self.folder.name if re.fullmatch(r"[0-9a-f]{40}", self.folder.name) else None

    @property
    def id(self) -> str:
        """Return the name without its commit, as people know it."""
        return self.name.removesuffix(f"@{self.revision}")

    @cached_property
    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = json.loads((self.folder / _CONFIG).read_bytes())
        return config

    @cached_property
    def card(self) -> str:
        path = self.folder / _CARD
        return path.read_text("utf-8", "replace") if path.is_file() else ""

    @property
    def licences(self) -> dict[str, str | None]:
        """Map the encoder's name to the licence that its model card states, if any."""
        stated = re.search(r"^license: *(\S+)", self.card, re.MULTILINE)
        return {self.id: stated[1] if stated else None}

    @property
    def made_for_sentences(self) -> bool:
        """Tell whether this is a sentence-transformers model."""
        return (self.folder / MODULES).exists()


def fetch_encoder(name: str) -> EncoderFiles:
    folder = local_path(name)
    try:
        if folder.is_dir():
            if not _has_network(folder):
                raise UnavailableError(f"The encoder folder {name} lacks config.json or some of its weights.")
            return EncoderFiles(name, folder)
        model, _, revision = name.partition("@")
        snapshot = _snapshot(model, revision or None)
    except (UnavailableError, MemoryError):
        raise
    # The hub's client raises its own errors, its HTTP library's and the system's, with no common base.
    except Exception as error:
        if is_full_disk(error):
            raise
        raise UnavailableError(f"The encoder {name} cannot be had: {_reason(error, name)}") from error
    return EncoderFiles(f"{model}@{snapshot.name}", snapshot)


def read_modules(folder: Path) -> list[tuple[str, str]]:
    """Return the kind and the subfolder of each sentence-transformers module after the encoder."""
    listed = json.loads((folder / MODULES).read_bytes()) if (folder / MODULES).is_file() else []
    modules = [(module["type"].rpartition(".")[2], module["path"]) for module in listed]
    if not all(stays_inside(path) for _, path in modules if path):
        raise ValueError(f"{MODULES} names a path outside its folder")
    return [(kind, path) for kind, path in modules if path and kind != "Transformer"]


def _snapshot(model: str, revision: str | None) -> Path:
    """Return the model's cached snapshot, after fetching any files that another program left out of it."""
    config = huggingface_hub.try_to_load_from_cache(model, _CONFIG, revision=revision)
    cached = Path(config).parent if isinstance(config, str) else None
    if cached is None or not _is_usable(cached):
        return _download(model, revision)
    if cached in _used_unchecked or _is_complete(cached):
        return cached
    try:
        return _download(model, revision)
    except Exception:
        log.warning(
            f"The cached copy of {model} may lack the files that say how it pools, and Hugging Face did not "
            "supply them. It is used as it is. Run once with the network to complete it."
        )
        _used_unchecked.add(cached)
        return cached


def _has_network(folder: Path) -> bool:
    weights = next((name for name in _WEIGHTS_OR_INDEX if (folder / name).is_file()), None)
    return weights is not None and _has_all(folder, [_CONFIG, *_shards(folder / weights)])


def _is_usable(snapshot: Path) -> bool:
    return _has_network(snapshot) and any((snapshot / name).is_file() for name in _VOCABULARIES)


def _is_complete(snapshot: Path) -> bool:
    with suppress(OSError, ValueError):
        return _has_all(snapshot, json.loads(_record_of(snapshot).read_bytes()))
    # transformers never fetches the model card, so a snapshot that has one was downloaded as a whole.
    needed = [f"{path}/{_CONFIG}" for kind, path in read_modules(snapshot) if kind in ("Pooling", "Dense")]
    if "\n- sentence-transformers" in EncoderFiles("", snapshot).card:
        needed.append(MODULES)
    return _has_all(snapshot, [_CARD, *needed])


def _has_all(folder: Path, names: list[str]) -> bool:
    return all((folder / name).is_file() for name in names)


def _shards(weights: Path) -> list[str]:
    if weights.suffix != ".json":
        return []
    return sorted(set(json.loads(weights.read_bytes())["weight_map"].values()))


def _record_of(snapshot: Path) -> Path:
    """A finished download lists its files here, so that the list is copied and deleted with the model."""
    return snapshot.parents[1] / ".textverdict" / f"{snapshot.name}.json"


def _download(model: str, revision: str | None) -> Path:
    """Fetch each file by name, because a mirror may serve files and yet not list them."""
    with uncounted():
        # One quick request comes first, because the download itself would retry for minutes.
        url = huggingface_hub.hf_hub_url(model, _CONFIG, revision=revision)
        huggingface_hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS)
        log.info(f"Downloading {model}. The budget waits.")
        disable_progress_bars()
        snapshot = Path(huggingface_hub.hf_hub_download(model, _CONFIG, revision=revision)).parent
        names = [name for name in _wanted_files(snapshot) if _download_file(model, name, snapshot.name)]
    if not _has_network(snapshot):
        raise UnavailableError(f"The encoder {model} cannot be had: it has no weights for torch.")
    with suppress(OSError):  # The cache may be read-only.
        _record_of(snapshot).parent.mkdir(exist_ok=True)
        _record_of(snapshot).write_text(json.dumps(names), encoding="ascii")
    return snapshot


def _wanted_files(snapshot: Path) -> Iterator[str]:
    """Yield the files to ask for. Each must be fetched before the next, as some files name others."""

    def weights_in(subfolder: str, choices: tuple[str, ...]) -> Iterator[str]:
        for name in choices:
            yield subfolder + name
            if (snapshot / subfolder / name).is_file():
                yield from _shards(snapshot / subfolder / name)
                return

    yield from (*_VOCABULARIES, *_TOKENIZER_SETTINGS, MODULES, PROMPTS)
    for kind, path in read_modules(snapshot):
        if kind != "Normalize":
            yield f"{path}/{_CONFIG}"
        if kind in ("Dense", "LayerNorm"):
            yield from weights_in(f"{path}/", WEIGHTS)
    yield from weights_in("", _WEIGHTS_OR_INDEX)
    # The card comes last, because it marks a snapshot as complete.
    yield _CARD


def _download_file(model: str, name: str, commit: str) -> bool:
    """Fetch a file into the cache, and tell whether the model has it."""
    try:
        huggingface_hub.hf_hub_download(model, name, revision=commit)
    except Exception as error:
        answer = _http_error(error)
        if answer is None or answer.response.status_code != HTTPStatus.NOT_FOUND:
            raise
        return False
    return True


def _http_error(error: BaseException) -> HfHubHTTPError | None:
    """The client reports most answers, a mirror's bare 404 included, as the cause of a lost connection."""
    return next((each for each in (error, error.__cause__) if isinstance(each, HfHubHTTPError)), None)


def _reason(error: Exception, name: str) -> str:
    answer = _http_error(error)
    status = answer.response.status_code if answer else 0
    if isinstance(answer, GatedRepoError):
        return "it is gated. Accept its terms on Hugging Face, and set HF_TOKEN to a token of that account."
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return "Hugging Face is limiting requests (429). Try again later, or set HF_TOKEN for a higher limit."
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return f"Hugging Face has a server error ({status}). Try again later, or give encoder=FOLDER."
    if status == HTTPStatus.FORBIDDEN:
        return "Hugging Face, or a proxy, refuses access (403). Check HF_TOKEN, or give encoder=FOLDER."
    if isinstance(error, json.JSONDecodeError | KeyError | TypeError):
        return f"its {MODULES} or its index of weights is damaged. Copy or download it again."
    if answer or isinstance(error, ValueError):
        spelling = "its name and revision" if "@" in name else "its name"
        return (
            f"it is neither a folder nor a model that Hugging Face serves. Check {spelling}, "
            "set HF_TOKEN if it is private, or give encoder=FOLDER."
        )
    if isinstance(error, PermissionError):
        return f"{error.filename} may not be used. Check its permissions, or set HF_HOME to another folder."
    return "Hugging Face is out of reach. Check the network, or give encoder=FOLDER."

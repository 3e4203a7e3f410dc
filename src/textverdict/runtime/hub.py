"""An encoder's files come from a folder, the local cache or Hugging Face."""

import json
import logging
import re
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from textverdict.clock import uncounted
from textverdict.errors import UnavailableError
from textverdict.paths import local_path

_SMALL_FILES = [
    "README.md",
    "config.json",
    "modules.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "sentencepiece.bpe.model",
    "spm.model",
]
# transformers reads the second with torch's weights-only loader, which runs no code.
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_PATIENCE_SECONDS = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncoderFiles:
    name: str
    folder: Path

    @property
    def revision(self) -> str | None:
        return self.folder.name if re.fullmatch(r"[0-9a-f]{40}", self.folder.name) else None

    @cached_property
    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())
        return config

    @property
    def licences(self) -> dict[str, str | None]:
        """Map the encoder's name to the licence that its model card states, if any."""
        card = self.folder / "README.md"
        stated = card.is_file() and re.search(
            r"^license: *(\S+)", card.read_text("utf-8", "replace"), re.MULTILINE
        )
        return {self.name: stated[1] if stated else None}

    @property
    def made_for_sentences(self) -> bool:
        """Tell whether this is a sentence-transformers model."""
        return (self.folder / "modules.json").exists()


def fetch_encoder(name: str) -> EncoderFiles:
    folder = local_path(name)
    if folder.is_dir():
        if not _whole(folder):
            raise UnavailableError(f"The encoder folder {name} lacks config.json or model.safetensors.")
        return EncoderFiles(name, folder)
    try:
        return EncoderFiles(name, _cached(name) or _download(name))
    # The hub's client raises its own errors, its HTTP library's and the system's, with no common base.
    except Exception as error:
        answered = isinstance(error, HfHubHTTPError | ValueError)
        why = (
            "it is neither a folder nor a model that Hugging Face serves"
            if answered
            else "Hugging Face is out of reach"
        )
        raise UnavailableError(
            f"The encoder {name} cannot be had: {why}. Check its name and the network, "
            "or give encoder=FOLDER."
        ) from error


def _whole(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any((folder / weights).is_file() for weights in _WEIGHTS)


def _cached(name: str) -> Path | None:
    config = huggingface_hub.try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) and _whole(Path(config).parent) else None


def _download(name: str) -> Path:
    """Fetch each file by name, because a mirror may serve files and yet not list them."""
    with uncounted():
        # One quick question first: the download itself would retry for minutes.
        huggingface_hub.get_hf_file_metadata(
            huggingface_hub.hf_hub_url(name, "config.json"), timeout=_PATIENCE_SECONDS
        )
        log.info(f"Downloading {name}. The budget waits.")
        disable_progress_bars()
        # Weights come last, so that a cached folder that has them has everything.
        for file in (*_SMALL_FILES, *_WEIGHTS):
            if (path := _download_file(name, file)) and file in _WEIGHTS:
                return path.parent
    raise ValueError(f"{name} has no weights")


def _download_file(name: str, file: str) -> Path | None:
    """Return the file's place in the cache, or None where the model has no such file."""
    try:
        return Path(huggingface_hub.hf_hub_download(name, file))
    except EntryNotFoundError as error:
        # A mirror's 404 lacks the hub's error code, so the client reports it as a lost connection.
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(answer, HfHubHTTPError) and answer.response.status_code == HTTPStatus.NOT_FOUND:
            return None
        raise

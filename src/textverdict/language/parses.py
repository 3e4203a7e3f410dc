"""spaCy gives dependency parses of sentences that are already split into words."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path
from typing import Any

from textverdict.errors import UnavailableError
from textverdict.language.detect import Language
from textverdict.paths import local_path

NO_PARSER = "none"
_UNUSED = ("ner", "lemmatizer", "senter")


@dataclass(frozen=True, slots=True)
class Parse:
    """A parse gives each word's head, arc label and part of speech. A root is its own head."""

    heads: list[int]
    relations: list[str]
    tags: list[str]


def default_parser(language: Language) -> str:
    if language.english:
        return "en_core_web_sm"
    return f"{language.code}_core_{'web' if language.code in ('en', 'zh') else 'news'}_sm"


def _is_installed(name: str) -> bool:
    """Check the package's metadata as spaCy does, because being importable is not enough."""
    try:
        distribution(name)
    except (PackageNotFoundError, ValueError):
        return False
    return True


def require_pipeline(name: str, setting: str = "parser") -> None:
    if not (local_path(name) / "config.cfg").is_file() and not _is_installed(name):
        without = (
            f", or set parser={NO_PARSER} to link each word to its neighbours" if setting == "parser" else ""
        )
        raise UnavailableError(
            f"The spaCy pipeline {name} is not installed. Run 'python -m spacy download {name}', "
            f"or give {setting}=FOLDER{without}."
        )


def load_pipeline(name: str, setting: str = "parser") -> Any:
    require_pipeline(name, setting)
    try:
        import spacy

        return spacy.load(name if _is_installed(name) else local_path(name), exclude=_UNUSED)
    except (OSError, ValueError, AttributeError, TypeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(
            f"spaCy {version('spacy')} cannot load {name} ({cause}). Give another {setting}."
        ) from error


class Parser:
    """A parser is a spaCy pipeline's name or folder, or `none`, which links each word to the one before."""

    def __init__(self, name: str) -> None:
        self._pipeline = None if name == NO_PARSER else load_pipeline(name)
        if self._pipeline is not None and "parser" not in self._pipeline.pipe_names:
            raise UnavailableError(f"The spaCy pipeline {name} has no parser. Give another.")

    @property
    def version(self) -> str:
        if self._pipeline is None:
            return NO_PARSER
        return "{lang}_{name} {version}".format(**self._pipeline.meta)

    @cached_property
    def fingerprint(self) -> str:
        """Identify all that a parse depends on, including weights, as custom pipelines share a version."""
        if self._pipeline is None:
            return NO_PARSER
        weights = hashlib.sha256(self._pipeline.to_bytes(exclude=["vocab", "tokenizer"])).hexdigest()
        return f"{self.version}, spaCy {version('spacy')}, {weights}"

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Parse]:
        if self._pipeline is None:
            return [
                Parse([0, *range(len(words) - 1)], [""] * len(words), [""] * len(words))
                for words in sentences
            ]
        from spacy.tokens import Doc

        # New strings are freed afterwards, so memory stays flat and none is saved with the parser.
        with self._pipeline.memory_zone():
            documents = self._pipeline.pipe(
                Doc(self._pipeline.vocab, words=list(words)) for words in sentences
            )
            # Some pipelines give only the coarse part of speech.
            return [
                Parse([w.head.i for w in doc], [w.dep_ for w in doc], [w.tag_ or w.pos_ for w in doc])
                for doc in documents
            ]

    def save(self, folder: Path) -> None:
        if self._pipeline is not None:
            self._pipeline.to_disk(folder)

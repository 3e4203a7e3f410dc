"""A scorer runs the files of a saved model, whose manifest names it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.arrays import Flags, Floats
from textverdict.data.dataset import Item
from textverdict.evaluation.familiarity import UNFAMILIAR_BELOW, signs_of
from textverdict.language.words import Span
from textverdict.runtime.centres import Centres
from textverdict.runtime.features import Features, cleaned_texts
from textverdict.runtime.hardware import Hardware

if TYPE_CHECKING:
    from textverdict.runtime.tokens import Tokens
    from textverdict.runtime.vector_cache import VectorCache

ONNX_FILE = "encoder.onnx"
_HEAD = "head.safetensors"


@dataclass(frozen=True)
class Output:
    """An output has one row per item, or one per aspect where items have aspects."""

    logits: Floats  # (examples, labels)
    truncated: Flags  # (examples,)
    # A scorer of whole texts says how far each is from the training texts, on a scale of its own.
    distances: Floats | None = None
    # `run` adds this, unless the scorer has it from a model within it.
    familiarity: Floats | None = None

    @classmethod
    def whole(cls, logits: Floats, distances: Floats | None = None) -> "Output":
        return cls(logits, np.zeros(len(logits), dtype=bool), distances)

    @classmethod
    def joined(cls, parts: Sequence["Output"]) -> "Output":
        columns: Any = zip(*(vars(part).values() for part in parts), strict=True)
        arrays: Any = (None if column[0] is None else np.concatenate(column) for column in columns)
        return cls(*arrays)

    @property
    def signs(self) -> Floats:
        return signs_of(self.logits, self.distances)

    @property
    def unfamiliar(self) -> Flags:
        """Flag the unfamiliar examples. A model that has no familiarity flags none."""
        if self.familiarity is None:
            return np.zeros(len(self.logits), dtype=bool)
        return self.familiarity < UNFAMILIAR_BELOW


@dataclass(frozen=True, slots=True)
class FoundOpinion:
    span: Span
    label: int  # an index into the model's labels
    confidence: float
    aspect: Span | None


@dataclass(frozen=True)
class Extraction:
    spans: list[list[Span]]  # per text, in order
    # An extractor that also classifies the aspects gives its output from the same pass.
    rated: Output | None = None
    # A model that has learnt opinion words gives them for each text, in order.
    opinions: list[list[FoundOpinion]] | None = None


class Extractor(Protocol):
    def find(self, texts: Sequence[str]) -> Extraction: ...


class Scorer(Protocol):
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None: ...

    def score(self, items: Sequence[Item]) -> Output: ...


@dataclass(frozen=True)
class LinearHead:
    weights: Floats  # (features, labels)
    bias: Floats  # (labels,)

    def __call__(self, rows: Any) -> Floats:
        """Return the logits of sparse or dense `rows`, which have the shape (examples, features)."""
        if isinstance(rows, np.ndarray):
            # einsum avoids BLAS, whose threads would keep spinning and compete with the encoder's.
            return np.asarray(np.einsum("ef,fl->el", rows, np.ascontiguousarray(self.weights)) + self.bias)
        return np.asarray(rows @ self.weights + self.bias)

    def save(self, folder: Path) -> None:
        arrays = {"weights": self.weights, "bias": self.bias}
        save_file(
            {name: np.ascontiguousarray(a, dtype=np.float32) for name, a in arrays.items()}, folder / _HEAD
        )

    @classmethod
    def load(cls, folder: Path) -> "LinearHead":
        return cls(**load_file(folder / _HEAD))


class ConstantScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        self._logits = np.array(config["logits"])

    def score(self, items: Sequence[Item]) -> Output:
        examples = sum(1 if item.aspects is None else len(item.aspects) for item in items)
        return Output.whole(np.tile(self._logits, (examples, 1)))


class LinearScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        self.features, self.head = Features.load(folder, config), LinearHead.load(folder)

    def score(self, items: Sequence[Item]) -> Output:
        rows, novelty = self.features.rows_and_novelty(items)
        return Output.whole(self.head(rows), novelty)


class OnnxScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        from textverdict.runtime.onnx_encoder import OnnxEncoder
        from textverdict.runtime.tokens import EncoderTokenizer

        self._tokenizer = EncoderTokenizer.load(folder, config["unknown_piece"])
        self._encoder = OnnxEncoder(folder / ONNX_FILE, hardware.threads)
        self.head = LinearHead.load(folder)
        self._centres = Centres.load(folder) if config.get("centres") else None
        self._folder, self._config = folder, config

    def score(self, items: Sequence[Item]) -> Output:
        inputs = self._tokenised(items)
        truncated = np.array([tokens.truncated for tokens in inputs], dtype=bool)
        vectors = self._encoder.vectors(inputs)
        distances = self._centres.distances(vectors) if self._centres else None
        return Output(self.head(vectors), truncated, distances)

    def kept_vectors(self, items: Sequence[Item]) -> Floats:
        """Return the head's inputs, and keep them on disk for the next time that they are asked for."""
        return self._cache(self._tokenised(items))

    @cached_property
    def _cache(self) -> "VectorCache":
        from textverdict.runtime.vector_cache import VectorCache

        return VectorCache(self._folder / ONNX_FILE, self._encoder.vectors)

    def _tokenised(self, items: Sequence[Item]) -> "list[Tokens]":
        return self._tokenizer.texts(cleaned_texts(items, self._config["clean"]), self._config["max_pieces"])

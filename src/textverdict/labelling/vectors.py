"""The page's model reads TF-IDF vectors at once, and an encoder's from the time that it has caught up."""

from collections.abc import Sequence
from threading import Thread
from typing import Any, Protocol

import numpy as np
from scipy.sparse import vstack

from textverdict.arrays import Floats
from textverdict.data.dataset import Dataset, Item
from textverdict.errors import InputError
from textverdict.language.detect import detect_language
from textverdict.models.contract import Context, Problem
from textverdict.models.default_encoders import frozen_encoder
from textverdict.models.ngram_features import FeatureSettings, choose_features, fit_features
from textverdict.runtime.hardware import Hardware

# The start of a long text says enough for a guess.
_CHARACTERS = 2000
_TEXTS_AT_ONCE = 32


class Vectors(Protocol):
    name: str

    def of(self, texts: Sequence[str]) -> Any:
        """Return a dense or sparse array of the shape (texts, width)."""

    def at_hand(self, texts: Sequence[str]) -> list[bool]:
        """Say which texts' vectors can be had without a wait."""


def sample_problem(texts: Sequence[str]) -> Problem:
    """Dress texts as a problem, from which the usual defaults for features and encoders follow."""
    data = Dataset("text", [text[:_CHARACTERS] for text in texts], [""] * len(texts))
    return Problem(data, data.take([]), ("",), "accuracy", detect_language(texts))


class TfidfVectors:
    name = "TF-IDF"

    def __init__(self, sample: Problem, hardware: Hardware) -> None:
        fitted = fit_features(choose_features(FeatureSettings(), sample), sample, Context(hardware))
        self._features, self._matrix = fitted.features, fitted.train
        self._rows = {text: row for row, text in enumerate(sample.train.texts)}

    def of(self, texts: Sequence[str]) -> Any:
        texts = [text[:_CHARACTERS] for text in texts]
        if new := [text for text in dict.fromkeys(texts) if text not in self._rows]:
            self._rows |= {text: row for row, text in enumerate(new, self._matrix.shape[0])}
            self._matrix = vstack([self._matrix, self._features.rows(list(map(Item, new)))], format="csr")
        return self._matrix[np.array([self._rows[text] for text in texts], dtype=int)]

    def at_hand(self, texts: Sequence[str]) -> list[bool]:
        return [True] * len(texts)


class EncoderVectors:
    """This loads an encoder and embeds `wanted`, in order, in a thread of its own."""

    def __init__(self, name: str | None, sample: Problem, wanted: Sequence[str], hardware: Hardware) -> None:
        self.name, self.failure = "", ""
        self._known: dict[str, Floats] = {}
        self._thread = Thread(target=self._catch_up, args=(name, sample, wanted, hardware), daemon=True)
        self._thread.start()

    @property
    def is_working(self) -> bool:
        return self._thread.is_alive()

    def of(self, texts: Sequence[str]) -> Any:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            vectors = self._encoder.vectors(new)
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            self._known.update(zip(new, vectors, strict=True))
        found = [self._known[text] for text in texts]
        return np.array(found, dtype=np.float32).reshape(len(texts), self._encoder.width)

    def at_hand(self, texts: Sequence[str]) -> list[bool]:
        return [text in self._known for text in texts]

    def _catch_up(self, name: str | None, sample: Problem, wanted: Sequence[str], hardware: Hardware) -> None:
        from textverdict.models.prepared_encoder import PreparedEncoder

        try:
            self._encoder = PreparedEncoder(name or frozen_encoder(sample), hardware)
            self.name = self._encoder.files.id.rpartition("/")[2]
            for start in range(0, len(wanted), _TEXTS_AT_ONCE):
                self.of(wanted[start : start + _TEXTS_AT_ONCE])
        except (InputError, OSError) as error:
            self.failure = f"The guesses come from TF-IDF alone. {error}"

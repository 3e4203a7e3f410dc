"""An `Embedder` turns texts into vectors and remembers them, so that contenders and folds share the work."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from textverdict.arrays import Floats
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.tokens import EncoderTokenizer, Tokens


class Embedder:
    def __init__(
        self, tokenizer: EncoderTokenizer, encode: Callable[[Sequence[Tokens]], Floats], width: int
    ) -> None:
        """`encode` maps tokenised texts to an array of the shape (texts, width)."""
        self.tokenizer, self.width, self._encode = tokenizer, width, encode
        self._vectors: dict[tuple[int, ...], Floats] = {}

    @classmethod
    def from_onnx(cls, path: Path, tokenizer: EncoderTokenizer, threads: int) -> "Embedder":
        """Run an exported encoder, which needs no torch."""
        encoder = OnnxEncoder(path, threads)
        return cls(tokenizer, encoder.vectors, encoder.width)

    def count_new(self, inputs: Sequence[Tokens]) -> int:
        """Count the distinct inputs whose vectors have yet to be computed."""
        return len({tuple(tokens.ids) for tokens in inputs}.difference(self._vectors))

    def vectors(self, inputs: Sequence[Tokens]) -> Floats:
        """Return an array of the shape (inputs, width)."""
        keys = [tuple(tokens.ids) for tokens in inputs]
        if new := {key: tokens for key, tokens in zip(keys, inputs, strict=True) if key not in self._vectors}:
            self._vectors.update(zip(new, self._encode(list(new.values())), strict=True))
        return np.array([self._vectors[key] for key in keys], dtype=np.float32).reshape(len(keys), self.width)

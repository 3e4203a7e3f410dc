"""A `TextNetwork` is an encoder under a linear head, which can start from more than chance."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from textverdict.arrays import Floats
from textverdict.errors import InputError
from textverdict.models.contract import Problem
from textverdict.models.dense_head import logistic_path
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.neural.encoder.network import FOLDER, Encoder, Pooling
from textverdict.models.neural.encoder.packed import can_pack
from textverdict.models.neural.encoder.pooling import SentencePooling
from textverdict.models.neural.training.step import network_outputs
from textverdict.runtime.hub import EncoderFiles
from textverdict.runtime.model import folder_of, load
from textverdict.runtime.scorers import LinearHead
from textverdict.runtime.tokens import Tokens

_PROBE_C = 3.0


class TextNetwork(nn.Module):
    def __init__(self, encoder: Encoder, pooling: Pooling, labels: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling
        self.dropout, self.head = Dropout(dropout), nn.Linear(encoder.vector_width, labels)
        # Only the packed pass draws no number from torch's generator, which all threads share.
        self.is_thread_safe = can_pack(encoder.model.config)

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        logits: Tensor = self.head(self.dropout(self.encoder.pool(texts, self.pooling)))
        return logits

    def vectors(self, texts: Sequence[Tokens]) -> Floats:
        return network_outputs(_Pooled(self.encoder, self.pooling), texts, self.encoder.vector_width)

    def fit_head(self, vectors: Floats, problem: Problem, class_weights: bool | None) -> None:
        """Fit the head to the first training rows' vectors, as `embedding` would.

        A random head for many labels takes hundreds of steps to learn, and bends the encoder meanwhile.
        """
        targets, weights = problem.targets[: len(vectors)], problem.example_weights(class_weights)
        *_, head = logistic_path(
            vectors, targets, weights[: len(vectors)], [_PROBE_C], multilabel=problem.multilabel
        )
        self.head.load_state_dict({"weight": torch.tensor(head.weights).T, "bias": torch.tensor(head.bias)})

    def take_weights(self, name: str, labels: Sequence[str]) -> None:
        """Take a saved model's encoder and head. A label that it lacks keeps its fresh row of the head."""
        model = load(name)
        folder = folder_of(model)
        if not (folder / FOLDER / "model.safetensors").is_file():
            raise InputError(f"{name} lacks its {FOLDER} folder, which training needs. Copy the whole model.")
        weights = Encoder.load(folder / FOLDER).model.state_dict()
        try:
            self.encoder.model.load_state_dict(weights)
        except RuntimeError:
            raise InputError(f"{name} has another encoder. Leave out encoder=, or start_from=.") from None
        head = LinearHead.load(folder)
        for row, label in enumerate(labels):
            if label in model.labels:
                column = model.labels.index(label)
                self.head.weight.data[row] = torch.tensor(head.weights[:, column])
                self.head.bias.data[row] = float(head.bias[column])


class _Pooled(nn.Module):
    def __init__(self, encoder: Encoder, pooling: Pooling) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        return self.encoder.pool(texts, self.pooling)


def usual_pooling(files: EncoderFiles, width: int) -> Pooling:
    if not files.made_for_sentences:
        return "first"
    return "mean" if SentencePooling(files, width).is_plain_mean else "own"

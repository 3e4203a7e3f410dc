"""ASGCN is the aspect-specific graph convolutional network of Zhang et al. (2019), as in GeneZC/ASGCN.

H is a BiLSTM over the word vectors, and q weighs each word by its nearness to the aspect:

    X = Conv(q Conv(q H))
    a = sum of X over the aspect
    logits = Lin(sum over i of softmax(a . H(i)) H(i))
"""

from dataclasses import dataclass

from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import (
    GraphConvolution,
    Recurrent,
    dot_attention,
    initialise,
    weighted_sum,
)
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import PlainAdam, WithParser, WithWordVectors
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting


@dataclass(frozen=True)
class AsgcnSettings(PlainAdam, WithWordVectors, WithParser):
    epochs: int | None = 100
    weight_decay: float = 1e-5
    patience: int = 5
    units: int = setting(300, "of the BiLSTM, per direction", low=1)
    dropout: float = setting(0.3, "on the word vectors", low=0, high=0.95)


def position_weights(batch: AspectBatch) -> Tensor:
    """Return q in the shape (batch, words). It is 1 - distance / other words, and 0 on the aspect."""
    others = (batch.lengths - batch.aspect_lengths).clamp(min=1)
    return (1 - batch.offsets.abs() / others[:, None]) * (batch.is_word & ~batch.is_aspect)


class AsgcnHead(nn.Module):
    """The head maps H, of the shape (batch, words, width), to logits."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(GraphConvolution(width, width) for _ in range(2))
        self.classify = nn.Linear(width, labels)

    def forward(self, words: Tensor, batch: AspectBatch) -> Tensor:
        states, nearness = words, position_weights(batch)[:, :, None]
        for convolution in self.convolutions:
            states = convolution(nearness * states, batch.adjacency)
        aspect = weighted_sum(states, batch.is_aspect)
        logits: Tensor = self.classify(dot_attention(words, batch.is_word, aspect))
        return logits


class AsgcnNetwork(nn.Module):
    def __init__(self, settings: AsgcnSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.dropout = Dropout(settings.dropout)
        self.read = Recurrent(parts.vector_width, settings.units, bidirectional=True)
        self.head = AsgcnHead(2 * settings.units, parts.labels)
        initialise(self)

    def forward(self, batch: AspectBatch) -> Tensor:
        logits: Tensor = self.head(self.read(self.dropout(batch.word_vectors), batch.lengths), batch)
        return logits


class Asgcn(AspectLearner[AsgcnSettings]):
    settings_type = AsgcnSettings
    network_type = AsgcnNetwork

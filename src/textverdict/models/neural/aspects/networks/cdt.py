"""CDT (Sun et al. 2019) convolves over a dependency tree, as in Guangzidetiaoyue/CDT_ABSA.

    X = drop(BiLSTM(drop([word vector; part of speech; offset from the aspect])))
    X(i) = relu((sum over j of A(i, j) X(j) W + b) / (degree(i) + 1)), once per layer
    logits = Lin(mean of X over the aspect)

The parse and the parts of speech come from `parser`, whereas the authors' code ships its own.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import GraphConvolution, NamedEmbedding, Recurrent, masked_mean
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import PlainAdam, WithParser, WithWordVectors
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting


@dataclass(frozen=True)
class CdtSettings(PlainAdam, WithWordVectors, WithParser):
    epochs: int | None = 100
    rate: float = 0.01
    optimiser: Literal["adamw", "adam", "adamax"] = "adamax"
    units: int = setting(50, "of the BiLSTM per direction, and of the graph layers", low=1)
    tag_width: int = setting(30, "of the embeddings of parts of speech and of offsets", low=1)
    graph_layers: int = setting(2, "convolutions; Twitter takes 7", low=1, search=[1, 2, 3, 7])
    dropout: float = setting(0.7, "on the inputs", low=0, high=0.95)
    inner_dropout: float = setting(0.1, "before each graph layer", low=0, high=0.95)


class CdtNetwork(nn.Module):
    def __init__(self, settings: CdtSettings, parts: NetworkParts) -> None:
        super().__init__()
        units, self.reach = settings.units, settings.max_length
        self.tags = NamedEmbedding(parts.tags, settings.tag_width)
        self.offsets = nn.Embedding(2 * self.reach + 1, settings.tag_width)
        self.dropout, self.inner_dropout = Dropout(settings.dropout), Dropout(settings.inner_dropout)
        self.read = Recurrent(parts.vector_width + 2 * settings.tag_width, units, bidirectional=True)
        self.convolutions = nn.ModuleList(
            GraphConvolution(units if layer else 2 * units, units, divide_bias=True)
            for layer in range(settings.graph_layers)
        )
        self.classify = nn.Linear(units, parts.labels)

    def forward(self, batch: AspectBatch) -> Tensor:
        tags = self.tags(batch.padded(self.tags.rows(parse.tags) for parse in batch.parses))
        inputs = torch.cat([batch.word_vectors, tags, self.offsets(batch.offsets + self.reach)], 2)
        states = self.read(self.dropout(inputs), batch.lengths)
        for convolution in self.convolutions:
            states = convolution(self.inner_dropout(states), batch.adjacency)
        logits: Tensor = self.classify(masked_mean(states, batch.is_aspect))
        return logits


class Cdt(AspectLearner[CdtSettings]):
    settings_type = CdtSettings
    network_type = CdtNetwork

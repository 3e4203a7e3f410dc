"""BERT+GCN runs two graph convolutions over the encoder's tokens.

    logits = Lin(mean over the aspect's tokens of Conv(Conv(drop(last layer of the pair))))

This is an unverified reconstruction. The BERT4GCN paper says only that the graph follows Huang et al.
2020, whose text and code were not consulted. The graph, the layers and the recipe are all chosen here.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import GraphConvolution, initialise, masked_mean
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import BertRecipe, WithParser
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting


@dataclass(frozen=True)
class BertGcnSettings(BertRecipe, WithParser):
    weight_decay: float = 1e-5
    graph_layers: int = setting(2, "convolutions", low=1, search=[1, 2, 3])
    dropout: float = setting(0.1, "on the encoder's last layer", low=0, high=0.95)


def token_graph(batch: AspectBatch) -> Tensor:
    """Return an undirected graph with self-loops, in the shape (batch, tokens, tokens).

    A word's first token inherits its arcs, and its other tokens link to the first.
    """
    members = batch.word_tokens.float()  # (batch, words, tokens)
    firsts = members * (members.cumsum(2) == 1)
    arcs, to_first = firsts.mT @ batch.adjacency @ firsts, members.mT @ firsts
    return (arcs + to_first + to_first.mT + torch.diag_embed(members.sum(1)) > 0).float()


class BertGcnNetwork(nn.Module):
    def __init__(self, settings: BertGcnSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.encoder = parts.encoder
        width = self.encoder.width
        self.dropout = Dropout(settings.dropout)
        self.convolutions = nn.ModuleList(
            GraphConvolution(width, width) for _ in range(settings.graph_layers)
        )
        self.classify = nn.Linear(width, parts.labels)
        initialise(self.convolutions, self.classify)

    def forward(self, batch: AspectBatch) -> Tensor:
        states, graph = self.dropout(self.encoder(batch.pairs).at(batch.token_positions)), token_graph(batch)
        for convolution in self.convolutions:
            states = convolution(states, graph)
        logits: Tensor = self.classify(masked_mean(states, batch.is_aspect_token))
        return logits


class BertGcn(AspectLearner[BertGcnSettings]):
    settings_type = BertGcnSettings
    network_type = BertGcnNetwork

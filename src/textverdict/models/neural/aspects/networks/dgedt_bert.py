"""DGEDT-BERT is the dependency graph enhanced dual transformer of Tang et al. (2020).

A word is the sum of its tokens' last states. A BiLSTM over the words gives X and its final states u.
From Y = Z = X, each round has its own Transformer block, and all share W and V:

    Y = Block(Y)
    Z(i) += drop(relu(sum over j of A(i, j) Z(j) W / degree(i)))
    I = Y V Z';  Y, Z = Y + softmax(I) Z, Z + softmax(I') Y

With y and x the sums of Y and X over the aspect, the logits are Lin([u; y; x; y x; |y - x|]).

This is the active configuration of tomsonsgs/DGEDT-senti-master, which leaves out the paper's directed
convolution and final attention. AdamW with one clipping norm stands in for its Adam variant, and long
examples, which it drops, are kept.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import (
    Recurrent,
    initialise,
    last_states,
    masked_softmax,
    weighted_sum,
)
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import AspectRecipe, WithParser
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.neural.training.recipe import EncoderRecipe
from textverdict.models.settings import setting


@dataclass(frozen=True)
class DgedtBertSettings(AspectRecipe, EncoderRecipe, WithParser):
    decays_new_norms: ClassVar[bool] = False

    epochs: int | None = 20
    rate: float = 5e-5
    patience: int = 4
    units: int = setting(100, "of the BiLSTM, per direction", low=1)
    exchanges: int = setting(3, "rounds between the Transformer and the graph", low=1)
    dropout: float = setting(0.1, "on the words and the convolution", low=0, high=0.95)
    inner_dropout: float = setting(0.3, "within the Transformer blocks", low=0, high=0.95)


class TransformerBlock(nn.Module):
    """This is BERT's block, with one head and a feed-forward layer no wider than its input."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.attended_norm, self.output_norm = (nn.LayerNorm(width, eps=1e-12) for _ in range(2))
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, is_word: Tensor) -> Tensor:
        scores = self.query(states) @ self.key(states).mT / states.shape[2] ** 0.5
        attended = self.dropout(masked_softmax(scores, is_word[:, None, :])) @ self.value(states)
        states = self.attended_norm(states + self.dropout(self.output(attended)))
        outputs: Tensor = self.output_norm(states + self.dropout(self.feed_forward(states)))
        return outputs


class DgedtBertNetwork(nn.Module):
    def __init__(self, settings: DgedtBertSettings, parts: NetworkParts) -> None:
        super().__init__()
        width = 2 * settings.units
        self.encoder = parts.encoder
        self.dropout = Dropout(settings.dropout)
        self.read = Recurrent(self.encoder.width, settings.units, bidirectional=True)
        self.blocks = nn.ModuleList(
            TransformerBlock(width, settings.inner_dropout) for _ in range(settings.exchanges)
        )
        self.convolve, self.affinity = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.classify = nn.Linear(5 * width, parts.labels)
        initialise(self.read, self.blocks, self.convolve, self.affinity, self.classify)

    def forward(self, batch: AspectBatch) -> Tensor:
        tokens = self.encoder(batch.sentences).at(batch.token_positions)
        words = self.read(self.dropout(batch.word_tokens.to(tokens.dtype) @ tokens), batch.lengths)
        forwards, backwards = words.chunk(2, dim=2)
        finals = [last_states(forwards, batch.lengths), backwards[:, 0]]

        mean_of_neighbours = batch.adjacency / batch.adjacency.sum(2, keepdim=True).clamp(min=1)
        is_key = batch.is_word[:, None, :]
        flat = graph = words  # Y and Z
        for block in self.blocks:
            flat = block(flat, batch.is_word)
            graph = graph + self.dropout(torch.relu(self.convolve(mean_of_neighbours @ graph)))
            interaction = self.affinity(flat) @ graph.mT  # (batch, words, words)
            flat, graph = (
                flat + masked_softmax(interaction, is_key) @ graph,
                graph + masked_softmax(interaction.mT, is_key) @ flat,
            )
        after, before = weighted_sum(flat, batch.is_aspect), weighted_sum(words, batch.is_aspect)
        features = [*finals, after, before, after * before, (after - before).abs()]
        logits: Tensor = self.classify(torch.cat(features, 1))
        return logits


class DgedtBert(AspectLearner[DgedtBertSettings]):
    settings_type = DgedtBertSettings
    network_type = DgedtBertNetwork
    base_encoder_rate = 5e-5

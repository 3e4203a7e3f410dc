"""IAN is the interactive attention network of Ma et al. (2017), as ABSA-PyTorch builds it.

Two forward LSTMs turn the sentence into C and the aspect into Q. Each is then summarised under the
other's mean, by bilinear attention:

    logits = Lin([Att(Q, mean C); Att(C, mean Q)])
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import (
    ProjectedAttention,
    Recurrent,
    initialise,
    length_mask,
    masked_mean,
)
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import GloveRecipe, WithWordVectors
from textverdict.models.settings import setting


@dataclass(frozen=True)
class IanSettings(GloveRecipe, WithWordVectors):
    units: int = setting(300, "of each LSTM", low=1)


class IanNetwork(nn.Module):
    def __init__(self, settings: IanSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.read_sentence = Recurrent(parts.vector_width, settings.units, bidirectional=False)
        self.read_aspect = Recurrent(parts.vector_width, settings.units, bidirectional=False)
        self.attend_to_aspect = ProjectedAttention(settings.units, "bilinear")
        self.attend_to_sentence = ProjectedAttention(settings.units, "bilinear")
        self.classify = nn.Linear(2 * settings.units, parts.labels)
        initialise(self)

    def forward(self, batch: AspectBatch) -> Tensor:
        sentence = self.read_sentence(batch.word_vectors, batch.lengths)
        aspect = self.read_aspect(batch.aspect_vectors, batch.aspect_lengths)
        in_aspect = length_mask(batch.aspect_lengths)
        summaries = [  # each (batch, 1, units)
            self.attend_to_aspect(aspect, in_aspect, masked_mean(sentence, batch.is_word)[:, None]),
            self.attend_to_sentence(sentence, batch.is_word, masked_mean(aspect, in_aspect)[:, None]),
        ]
        logits: Tensor = self.classify(torch.cat(summaries, 2)[:, 0])
        return logits


class Ian(AspectLearner[IanSettings]):
    settings_type = IanSettings
    network_type = IanNetwork

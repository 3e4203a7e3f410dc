"""AOA is the attention-over-attention network of Huang et al. (2018), as ABSA-PyTorch builds it.

Two BiLSTMs turn the sentence into C and the aspect into Q. With I = C Q':

    E = softmax of I over the sentence's words
    g = mean over the sentence's words of (softmax of I over the aspect's words)
    logits = Lin(g E' C)
"""

from dataclasses import dataclass

from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import (
    Recurrent,
    initialise,
    length_mask,
    masked_mean,
    masked_softmax,
    weighted_sum,
)
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import GloveRecipe, WithWordVectors
from textverdict.models.settings import setting


@dataclass(frozen=True)
class AoaSettings(GloveRecipe, WithWordVectors):
    units: int = setting(300, "of each BiLSTM, per direction", low=1)


class AoaNetwork(nn.Module):
    def __init__(self, settings: AoaSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.read_sentence = Recurrent(parts.vector_width, settings.units, bidirectional=True)
        self.read_aspect = Recurrent(parts.vector_width, settings.units, bidirectional=True)
        self.classify = nn.Linear(2 * settings.units, parts.labels)
        initialise(self)

    def forward(self, batch: AspectBatch) -> Tensor:
        sentence = self.read_sentence(batch.word_vectors, batch.lengths)
        aspect = self.read_aspect(batch.aspect_vectors, batch.aspect_lengths)
        interaction = sentence @ aspect.mT  # (batch, words, aspect words)
        over_sentence = masked_softmax(interaction, batch.is_word[:, :, None], dim=1)
        over_aspect = masked_softmax(interaction, length_mask(batch.aspect_lengths)[:, None, :])
        word_weights = weighted_sum(over_sentence.mT, masked_mean(over_aspect, batch.is_word))
        logits: Tensor = self.classify(weighted_sum(sentence, word_weights))
        return logits


class Aoa(AspectLearner[AoaSettings]):
    settings_type = AoaSettings
    network_type = AoaNetwork

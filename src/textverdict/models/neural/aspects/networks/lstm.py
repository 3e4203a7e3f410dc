"""This baseline from ABSA-PyTorch classifies the last state of a forward LSTM over the sentence.

It ignores the aspect, so all aspects of a sentence that needs no cropping get the same answer.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import Recurrent, initialise, last_states
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import GloveRecipe, WithWordVectors
from textverdict.models.settings import setting


@dataclass(frozen=True)
class LstmSettings(GloveRecipe, WithWordVectors):
    units: int = setting(300, "of the LSTM", low=1)


class LstmNetwork(nn.Module):
    def __init__(self, settings: LstmSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.read = Recurrent(parts.vector_width, settings.units, bidirectional=False)
        self.classify = nn.Linear(settings.units, parts.labels)
        initialise(self)

    def forward(self, batch: AspectBatch) -> Tensor:
        states = self.read(batch.word_vectors, batch.lengths)
        logits: Tensor = self.classify(last_states(states, batch.lengths))
        return logits


class Lstm(AspectLearner[LstmSettings]):
    settings_type = LstmSettings
    network_type = LstmNetwork

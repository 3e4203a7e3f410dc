"""BERT-SPC (Song et al. 2019) puts a linear layer on the pooled vector of a sentence and aspect pair."""

from dataclasses import dataclass

from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import initialise
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import BertRecipe
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting


@dataclass(frozen=True)
class BertSpcSettings(BertRecipe):
    dropout: float = setting(0.1, "on the pooled vector", low=0, high=0.95)


class BertSpcNetwork(nn.Module):
    def __init__(self, settings: BertSpcSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.encoder = parts.encoder
        self.dropout = Dropout(settings.dropout)
        self.classify = nn.Linear(self.encoder.width, parts.labels)
        initialise(self.classify)

    def forward(self, batch: AspectBatch) -> Tensor:
        logits: Tensor = self.classify(self.dropout(self.encoder.pool(batch.pairs, "first")))
        return logits


class BertSpc(AspectLearner[BertSpcSettings]):
    settings_type = BertSpcSettings
    network_type = BertSpcNetwork

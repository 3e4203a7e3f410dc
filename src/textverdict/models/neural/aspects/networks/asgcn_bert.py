"""ASGCN-BERT is ASGCN (Zhang et al. 2019) with an encoder in place of the word vectors and the BiLSTM.

    H = drop(last layer of the pair, at each word's first token)

ASGCN's authors released no such variant, so this is a reconstruction with its own input and recipe.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import initialise
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.networks.asgcn import AsgcnHead
from textverdict.models.neural.aspects.settings import BertRecipe, WithParser
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting


@dataclass(frozen=True)
class AsgcnBertSettings(BertRecipe, WithParser):
    weight_decay: float = 1e-5
    dropout: float = setting(0.1, "on the encoder's last layer", low=0, high=0.95)


class AsgcnBertNetwork(nn.Module):
    def __init__(self, settings: AsgcnBertSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.encoder = parts.encoder
        self.dropout = Dropout(settings.dropout)
        self.head = AsgcnHead(self.encoder.width, parts.labels)
        initialise(self.head)

    def forward(self, batch: AspectBatch) -> Tensor:
        logits: Tensor = self.head(self.dropout(self.encoder(batch.pairs).at(batch.first_tokens)), batch)
        return logits


class AsgcnBert(AspectLearner[AsgcnBertSettings]):
    settings_type = AsgcnBertSettings
    network_type = AsgcnBertNetwork

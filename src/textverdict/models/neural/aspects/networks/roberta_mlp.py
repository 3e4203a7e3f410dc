"""RoBERTa-MLP (Dai et al. 2021) classifies the aspect's token states, as in ROGERDJQ/RoBERTaABSA.

The encoder reads the sentence alone, with its case preserved:

    a = element-wise maximum of drop(last layer) over the aspect's tokens
    logits = Lin(drop(relu(Lin(a))))

A batch is 32 examples, whereas the authors' code packs about 2,000 tokens.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import ROBERTA, AspectRecipe
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.neural.training.recipe import EncoderRecipe
from textverdict.models.settings import setting


@dataclass(frozen=True)
class RobertaMlpSettings(AspectRecipe, EncoderRecipe):
    encoder: str | None = ROBERTA
    epochs: int | None = 40
    rate: float = 2e-5
    warmup: float = 0.01
    clip: float = 0.0
    lowercase: bool = False
    dropout: float = setting(0.5, "on the encoder's last layer", low=0, high=0.95)
    inner_dropout: float = setting(0.3, "on the hidden layer", low=0, high=0.95)


class RobertaMlpNetwork(nn.Module):
    def __init__(self, settings: RobertaMlpSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.encoder = parts.encoder
        width = self.encoder.width
        self.dropout = Dropout(settings.dropout)
        self.classify = nn.Sequential(
            nn.Linear(width, width),
            nn.ReLU(),
            Dropout(settings.inner_dropout),
            nn.Linear(width, parts.labels),
        )

    def forward(self, batch: AspectBatch) -> Tensor:
        tokens = self.dropout(self.encoder(batch.sentences).at(batch.token_positions))
        aspect = tokens.masked_fill(~batch.is_aspect_token[:, :, None], -torch.inf).amax(1)
        logits: Tensor = self.classify(aspect)
        return logits


class RobertaMlp(AspectLearner[RobertaMlpSettings]):
    settings_type = RobertaMlpSettings
    network_type = RobertaMlpNetwork

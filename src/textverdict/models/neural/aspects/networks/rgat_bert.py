"""RGAT-BERT is RGAT (Wang et al. 2020) on an encoder, as in shenwzh3/RGAT-ABSA.

H is the pair's last layer at each word's first token, and r is RGAT's summary of it by relation heads:

    logits = MLP(drop([r; pooled vector]))

As in RGAT, the heads are trained unless `train_heads` is off, and the parse comes from `parser`.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.networks.rgat import RelationRecipe, RelationSummary, classifier
from textverdict.models.neural.training.recipe import EncoderRecipe


@dataclass(frozen=True)
class RgatBertSettings(RelationRecipe, EncoderRecipe):
    rate: float = 5e-5
    optimiser: Literal["adamw", "adam", "adamax"] = "adamw"
    heads: int = 7
    dropout: float = 0.3
    classifier_width: int = 300


class RgatBertNetwork(nn.Module):
    def __init__(self, settings: RgatBertSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.encoder = parts.encoder
        self.relate = RelationSummary(settings, parts, self.encoder.width, highway_layers=0)
        self.classify = classifier(2 * self.encoder.width, parts.labels, settings)

    def forward(self, batch: AspectBatch) -> Tensor:
        encoded = self.encoder(batch.pairs)
        related = self.relate(encoded.at(batch.first_tokens), batch)
        pooled = self.encoder.pooler(encoded.last[encoded.starts])
        logits: Tensor = self.classify(torch.cat([related, pooled], 1))
        return logits


class RgatBert(AspectLearner[RgatBertSettings]):
    settings_type = RgatBertSettings
    network_type = RgatBertNetwork
    base_encoder_rate = 5e-5

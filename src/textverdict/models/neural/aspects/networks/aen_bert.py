"""AEN-BERT is the attentional encoder network of Song et al. (2019), as ABSA-PyTorch builds it.

One encoder reads the sentence into C and, apart from it, the aspect into Q, special tokens included:

    X = FF(Att(C, C))    Y = FF(Att(C, Q))    Z = Att(X, Y)
    logits = Lin([mean X; sum of Z / length of C; mean Y])

Z has Q's length, yet ABSA-PyTorch divides by C's, and so does this. It defines label smoothing of
0.2 and never trains with it, so that is off unless set.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import ProjectedAttention, initialise, masked_mean, weighted_sum
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import BertRecipe
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting
from textverdict.runtime.tokens import Tokens

_HEADS = 8


@dataclass(frozen=True)
class AenBertSettings(BertRecipe):
    units: int = setting(300, "width of the attention and feed-forward layers", low=1)
    dropout: float = setting(0.1, "after the encoder and each layer", low=0, high=0.95)
    label_smoothing: float = setting(0.0, "share of a target spread over all labels", low=0, high=1)


class AenBertNetwork(nn.Module):
    def __init__(self, settings: AenBertSettings, parts: NetworkParts) -> None:
        super().__init__()
        units, rate = settings.units, settings.dropout

        def attention(width: int) -> ProjectedAttention:
            return ProjectedAttention(width, "additive", heads=_HEADS, outputs=units, dropout=rate)

        def feed_forward() -> nn.Module:
            return nn.Sequential(nn.Linear(units, units), nn.ReLU(), nn.Linear(units, units), Dropout(rate))

        self.dropout = Dropout(rate)
        self.attend_within, self.feed_sentence = attention(parts.encoder.width), feed_forward()
        self.attend_from_aspect, self.feed_aspect = attention(parts.encoder.width), feed_forward()
        self.attend_across = attention(units)
        self.classify = nn.Linear(3 * units, parts.labels)
        initialise(self)
        self.encoder = parts.encoder  # It is added last, so that it keeps its pretrained weights.

    def forward(self, batch: AspectBatch) -> Tensor:
        sentence, in_sentence = self._encode(batch.sentences, batch)
        aspect, in_aspect = self._encode(batch.aspects, batch)
        context = self.feed_sentence(self.attend_within(sentence, in_sentence, sentence))
        target = self.feed_aspect(self.attend_from_aspect(sentence, in_sentence, aspect))
        across = self.attend_across(context, in_sentence, target)
        features = [
            masked_mean(context, in_sentence),
            weighted_sum(across, in_aspect) / in_sentence.sum(1, keepdim=True),
            masked_mean(target, in_aspect),
        ]
        logits: Tensor = self.classify(torch.cat(features, 1))
        return logits

    def _encode(self, texts: Sequence[Tokens], batch: AspectBatch) -> tuple[Tensor, Tensor]:
        """Return states of the shape (batch, tokens, width), and a mask of the real tokens."""
        states = self.encoder(texts).at(batch.padded(torch.arange(len(text)) for text in texts))
        return self.dropout(states), batch.padded([True] * len(text) for text in texts)


class AenBert(AspectLearner[AenBertSettings]):
    settings_type = AenBertSettings
    network_type = AenBertNetwork

"""MemNet is the memory network of Tang et al. (2016), as ABSA-PyTorch builds it.

The memory is the sentence's word vectors without the aspect's, and x starts as the aspect's mean
vector. Every hop has the same weights:

    y = Lin(x)
    x = y + Att(memory, y)

The logits are Lin(x). As in ABSA-PyTorch, the paper's weighting by location is left out.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import ProjectedAttention, initialise, masked_mean
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import GloveRecipe, WithWordVectors
from textverdict.models.settings import setting


@dataclass(frozen=True)
class MemNetSettings(GloveRecipe, WithWordVectors):
    hops: int = setting(3, "how often the memory is read", low=1, search=[1, 3, 5, 7])


class MemNetNetwork(nn.Module):
    def __init__(self, settings: MemNetSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.hops = settings.hops
        self.transform = nn.Linear(parts.vector_width, parts.vector_width)
        self.attend = ProjectedAttention(parts.vector_width, "additive")
        self.classify = nn.Linear(parts.vector_width, parts.labels)
        initialise(self)

    def forward(self, batch: AspectBatch) -> Tensor:
        is_context = batch.is_word & ~batch.is_aspect
        memory = batch.word_vectors * is_context[:, :, None]
        # A sentence that is all aspect gets one zero vector as its memory.
        is_memory = is_context | (~is_context.any(1, keepdim=True) & (batch.positions == 0))
        state = masked_mean(batch.word_vectors, batch.is_aspect)[:, None]  # (batch, 1, width)
        for _ in range(self.hops):
            query = self.transform(state)
            state = query + self.attend(memory, is_memory, query)
        logits: Tensor = self.classify(state[:, 0])
        return logits


class MemNet(AspectLearner[MemNetSettings]):
    settings_type = MemNetSettings
    network_type = MemNetNetwork

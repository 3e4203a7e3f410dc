"""BERT4GCN (Xiao et al., EMNLP 2021) feeds an encoder's intermediate layers into a graph network.

A BiLSTM reads the word vectors. Four stages then each add one of the encoder's blocks to the words'
states and convolve over the parse, with arcs added and pruned by that block's attention:

    R_k = norm(drop(relu(G_k U_k)) + O_(k-1))
    M_k(i) = sum over j of S_k(i, j) (R_k(j) + P(clip(j - i))) W_k
    O_k = drop(relu(M_k / divisor))

The authors' released code computes another network than the paper's equations. `preset` chooses
between the two, and each difference is also a setting of its own.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from textverdict.errors import InputError
from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import Recurrent, initialise, masked_mean
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import AspectRecipe, WithParser, WithWordVectors
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.neural.training.recipe import EncoderRecipe
from textverdict.models.settings import setting
from textverdict.runtime.prediction import Rewiring, Stage

Divisor = Literal["degree-plus-one", "degree"]
# These are blocks out of twelve. An encoder of another depth is read at the same fractions.
_BLOCKS = (1, 5, 9, 12)
_PRESETS: dict[str, dict[str, Any]] = {
    "released": {
        "convolutions": 3,
        "layer_norm": True,
        "divisor": "degree-plus-one",
        "bias": "projection",
        "dropout": 0.5,
    },
    "published": {
        "convolutions": 4,
        "layer_norm": False,
        "divisor": "degree",
        "bias": "convolution",
        "dropout": 0.8,
    },
}


@dataclass(frozen=True)
class Bert4GcnSettings(AspectRecipe, EncoderRecipe, WithWordVectors, WithParser):
    epochs: int | None = 10
    epsilon: float = 1e-6
    patience: int = 3
    least_gain: float = 0.01
    preset: Literal["released", "published"] = setting(
        "released", "the authors' code, or the paper's equations"
    )
    window: int = setting(3, "distances between words are clipped to this", low=0, search=[1, 2, 3, 5, 8])
    positions: bool = setting(True, "add a learnt vector for each neighbour's distance")
    attention_edges: bool = setting(True, "let attention add and prune arcs")
    alpha: float = setting(0.25, "attention from which an arc is added")
    beta: float = setting(0.01, "attention up to which an arc is pruned")
    units: int = setting(300, "of the BiLSTM, per direction", low=1)
    convolutions: int | None = setting(
        None, "3 ends on the last fusion; auto follows the preset", low=3, high=4
    )
    layer_norm: bool | None = setting(None, "one LayerNorm shared by the fusions; auto follows the preset")
    divisor: Divisor | None = setting(None, "degree-plus-one or degree; auto follows the preset")
    bias: Literal["projection", "convolution"] | None = setting(
        None, "which of the two has one; auto follows the preset"
    )
    dropout: float | None = setting(None, "auto follows the preset", low=0, high=0.95, search=[0.1, 0.3, 0.5])
    plain_norm_start: bool = setting(
        False, "start the LayerNorm at gain 1 and shift 0, and not at random as released"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.beta >= self.alpha:
            raise InputError(
                f"beta={self.beta} must be below alpha={self.alpha}: it prunes what alpha would add."
            )

    def with_preset(self) -> "Bert4GcnSettings":
        return replace(
            self,
            **{name: value for name, value in _PRESETS[self.preset].items() if getattr(self, name) is None},
        )


def stage_graph(parse: Tensor, attention: Tensor, alpha: float, beta: float) -> Tensor:
    """Return S, which is directed and may lose self-loops. All tensors are (batch, words, words)."""
    return torch.where(attention >= alpha, 1.0, torch.where(attention <= beta, 0.0, parse))


def gather_neighbours(graph: Tensor, states: Tensor, offsets: Tensor | None) -> Tensor:
    """Return M before it is multiplied by W. `offsets` is P, of the shape (2 window + 1, width).

    Counting each word's neighbours per offset spares a tensor of (batch, words, words, width).
    """
    if offsets is None:
        return graph @ states
    window, positions = len(offsets) // 2, torch.arange(graph.shape[1], device=graph.device)
    clipped = (positions - positions[:, None]).clamp(-window, window) + window  # (words, words)
    counts = graph.new_zeros(*graph.shape[:2], len(offsets)).scatter_add(2, clipped.expand_as(graph), graph)
    return graph @ states + counts @ offsets


class Convolution(nn.Module):
    def __init__(self, width: int, divisor: Divisor | None, *, bias: bool) -> None:
        super().__init__()
        self.transform = nn.Linear(width, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(width)) if bias else None
        self._divisor = divisor

    def forward(self, neighbours: Tensor, degrees: Tensor) -> Tensor:
        """Convolve neighbour sums of the shape (words, width), given degrees of the shape (words, 1)."""
        mean = self.transform(neighbours) / (
            degrees.clamp(min=1) if self._divisor == "degree" else degrees + 1
        )
        return torch.relu(mean if self.bias is None else mean + self.bias)


class Bert4GcnNetwork(nn.Module):
    def __init__(self, settings: Bert4GcnSettings, parts: NetworkParts) -> None:
        super().__init__()
        self.settings = settings = settings.with_preset()
        width = 2 * settings.units
        self.encoder = parts.encoder
        self.blocks = [math.ceil(block * self.encoder.depth / 12) for block in _BLOCKS]
        self.rewired = self.blocks[: settings.convolutions] if settings.attention_edges else []
        self.read = Recurrent(parts.vector_width, settings.units, bidirectional=True)
        self.projections = nn.ModuleList(
            nn.Linear(self.encoder.width, width, settings.bias == "projection") for _ in _BLOCKS
        )
        self.convolutions = nn.ModuleList(
            Convolution(width, settings.divisor, bias=settings.bias == "convolution")
            for _ in range(settings.convolutions or 0)
        )
        self.norm = nn.LayerNorm(width) if settings.layer_norm else nn.Identity()
        self.dropout = Dropout(settings.dropout or 0.0)
        self.classify = nn.Linear(width, parts.labels)
        initialise(self.read, self.projections, self.convolutions, self.classify)
        if not settings.plain_norm_start:
            initialise(self.norm)
        self.offsets = None
        if settings.positions:
            self.offsets = nn.Parameter(nn.init.xavier_uniform_(torch.empty(2 * settings.window + 1, width)))

    def forward(self, batch: AspectBatch) -> Tensor:
        encoded = self.encoder(batch.pairs, states_of=self.blocks, attention_of=self.rewired)
        is_word = batch.is_word

        def padded(words: Tensor) -> Tensor:
            return words.new_zeros(*is_word.shape, words.shape[1]).index_put((is_word,), words)

        # States are (the batch's words, width), and are padded only to meet the graph.
        states = self.read(batch.word_vectors, batch.lengths)[is_word]
        rows = (encoded.starts[:, None] + batch.first_tokens)[is_word]
        for stage, block in enumerate(self.blocks):
            fused = torch.relu(self.projections[stage](encoded.states[block].index_select(0, rows)))
            states = self.norm(self.dropout(fused) + states)
            if stage < len(self.convolutions):
                graph = self.graph(batch, encoded.attention.get(block))
                neighbours = gather_neighbours(graph, padded(states), self.offsets)[is_word]
                states = self.dropout(
                    self.convolutions[stage](neighbours, graph.sum(2, keepdim=True)[is_word])
                )
        logits: Tensor = self.classify(masked_mean(padded(states), batch.is_aspect))
        return logits

    def graph(self, batch: AspectBatch, attention: Tensor | None) -> Tensor:
        if attention is None:
            return batch.adjacency
        graph = stage_graph(
            batch.adjacency, word_attention(attention, batch), self.settings.alpha, self.settings.beta
        )
        return graph * (batch.is_word[:, :, None] & batch.is_word[:, None, :])

    def rewiring(self, batch: AspectBatch) -> Rewiring:
        """List the arcs that attention adds to the first example's parse, and those that it prunes."""
        attention, example = self.encoder(batch.pairs, attention_of=self.rewired).attention, batch.examples[0]
        changes = {
            block: (self.graph(batch, attention[block]) - batch.adjacency)[0] for block in self.rewired
        }
        stages = [
            Stage(block, (change > 0).nonzero().tolist(), (change < 0).nonzero().tolist())
            for block, change in changes.items()
        ]
        return Rewiring(example.words, [example.start, example.end], batch.parses[0].heads, stages)


def word_attention(attention: Tensor, batch: AspectBatch) -> Tensor:
    """Return T, the attention between the words' first tokens, without renormalising it."""
    firsts, texts = batch.first_tokens, torch.arange(len(attention), device=attention.device)
    return attention[texts[:, None, None], firsts[:, :, None], firsts[:, None, :]]


class Bert4Gcn(AspectLearner[Bert4GcnSettings]):
    settings_type = Bert4GcnSettings
    network_type = Bert4GcnNetwork

"""RGAT is the relational graph attention network of Wang et al. (2020), as in shenwzh3/RGAT-ABSA.

The parse is reduced to one tag per word, which says how the word is tied to the aspect. A shared
highway and BiLSTM give the sentence's states H and the aspect's mean state a:

    r = mean over heads of (sum over i of softmax(head(tag(i))) H(i))
    t = sum over i of softmax(a . H(i)) H(i)
    logits = MLP(drop([r; t]))

The authors' code never trains the heads. Here they are trained, unless `train_heads` is off.
The parse comes from `parser`, and rare words keep their vectors, whereas the authors make them unknown.
"""

from collections import deque
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from textverdict.language.parses import Parse
from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts
from textverdict.models.neural.aspects.layers import (
    Highway,
    NamedEmbedding,
    Recurrent,
    dot_attention,
    length_mask,
    masked_mean,
    masked_softmax,
    weighted_sum,
)
from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.settings import PlainAdam, WithParser, WithWordVectors
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.settings import setting

# Angle brackets keep these apart from any parser's arc labels.
NULL, FAR = "<null>", "<far>"
_DISTANCES = {distance: f"<{distance}>" for distance in (2, 3, 4)}
_HEAD_WIDTH = 64


@dataclass(frozen=True)
class RelationRecipe(PlainAdam, WithParser):
    """RGAT and RGAT-BERT share these settings."""

    epochs: int | None = 30
    clip: float = 1.0
    heads: int = setting(9, "relation heads", low=1)
    train_heads: bool = setting(True, "false leaves the relation heads random, as released")
    dropout: float = setting(0.7, "on any word vectors, and before the classifier", low=0, high=0.95)
    classifier_layers: int = setting(2, "hidden layers of the classifier", low=1)
    classifier_width: int = setting(400, "of the classifier's hidden layers", low=1)


@dataclass(frozen=True)
class RgatSettings(RelationRecipe, WithWordVectors):
    batch_size: int | None = 64
    units: int = setting(400, "of the BiLSTM, per direction", low=1)
    reader_layers: int = setting(3, "of the BiLSTM and of each highway", low=1)
    tag_width: int = setting(300, "of the tags' embeddings", low=1)


def relation_tags(parse: Parse, start: int, end: int) -> list[str]:
    """Tag each word by a breadth-first search from the aspect, along arcs in either direction."""
    arcs: list[list[tuple[int, str]]] = [[] for _ in parse.heads]
    for word, (head, label) in enumerate(zip(parse.heads, parse.relations, strict=True)):
        arcs[word].append((head, label))
        arcs[head].append((word, label))
    tags = dict.fromkeys(range(start, end), NULL)
    queue = deque((word, 1) for word in tags)  # with the distance of its neighbours
    while queue:
        word, distance = queue.popleft()
        for neighbour, label in arcs[word]:
            if neighbour not in tags:
                tags[neighbour] = NULL if label == "punct" else _DISTANCES.get(distance, label)
                if distance + 1 in _DISTANCES:
                    queue.append((neighbour, distance + 1))
    return [tags.get(word, FAR) for word in range(len(arcs))]


def highway(width: int, layers: int) -> nn.Module:
    return nn.Sequential(*(Highway(width) for _ in range(layers)))


def classifier(inputs: int, labels: int, settings: RelationRecipe) -> nn.Module:
    layers: list[nn.Module] = [Dropout(settings.dropout)]
    for _ in range(settings.classifier_layers):
        layers += [nn.Linear(inputs, settings.classifier_width), nn.ReLU()]
        inputs = settings.classifier_width
    return nn.Sequential(*layers, nn.Linear(inputs, labels))


class RelationSummary(nn.Module):
    """This maps H, of the shape (batch, words, width), to r, of the shape (batch, width)."""

    def __init__(
        self, settings: RelationRecipe, parts: NetworkParts, tag_width: int, highway_layers: int
    ) -> None:
        super().__init__()
        self.tags = NamedEmbedding([NULL, FAR, *_DISTANCES.values(), *parts.relations], tag_width)
        self.highway = highway(tag_width, highway_layers)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(tag_width, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, 1))
            for _ in range(settings.heads)
        ).requires_grad_(settings.train_heads)

    def forward(self, words: Tensor, batch: AspectBatch) -> Tensor:
        rows = batch.padded(
            self.tags.rows(relation_tags(parse, example.start, example.end))
            for parse, example in zip(batch.parses, batch.examples, strict=True)
        )
        # A score depends on the tag alone, so each tag is scored once and then looked up.
        tags = self.highway(self.tags.weight)
        scores = nn.functional.embedding(rows, torch.cat([head(tags) for head in self.heads], 1))
        weights = masked_softmax(scores, batch.is_word[:, :, None], dim=1)  # (batch, words, heads)
        return weighted_sum(words, weights.mean(2))


class RgatNetwork(nn.Module):
    def __init__(self, settings: RgatSettings, parts: NetworkParts) -> None:
        super().__init__()
        layers = settings.reader_layers
        self.dropout = Dropout(settings.dropout)
        self.highway = highway(parts.vector_width, layers)
        self.read = Recurrent(parts.vector_width, settings.units, bidirectional=True, layers=layers)
        self.relate = RelationSummary(settings, parts, settings.tag_width, layers)
        self.classify = classifier(4 * settings.units, parts.labels, settings)

    def forward(self, batch: AspectBatch) -> Tensor:
        words = self.read(self.highway(self.dropout(batch.word_vectors)), batch.lengths)
        aspect = self.read(self.highway(self.dropout(batch.aspect_vectors)), batch.aspect_lengths)
        content = dot_attention(words, batch.is_word, masked_mean(aspect, length_mask(batch.aspect_lengths)))
        logits: Tensor = self.classify(torch.cat([self.relate(words, batch), content], 1))
        return logits


class Rgat(AspectLearner[RgatSettings]):
    settings_type = RgatSettings
    network_type = RgatNetwork

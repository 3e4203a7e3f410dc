"""`span`'s network is one linear layer on an encoder, which tags each word and rates each aspect."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textverdict.arrays import Floats
from textverdict.data.dataset import Dataset
from textverdict.data.examples import marked_spans
from textverdict.language.words import Span
from textverdict.models.neural.encoder.dropout import Dropout
from textverdict.models.neural.encoder.network import Encoder
from textverdict.models.neural.training.step import CPU_TOKENS, MultiExampleNetwork, parts_by_length
from textverdict.runtime.passages import Passage, cut_passages, passage_of
from textverdict.runtime.span_scorer import ScoredPassage, TaggedPassage
from textverdict.runtime.tags import OUTSIDE, TAGS, tags_of
from textverdict.runtime.tokens import EncoderTokenizer, Tokens


@dataclass(frozen=True, slots=True)
class MarkedPassage:
    text: str
    passage: Passage
    # These are its labelled aspects, each with its number among the data's examples.
    rated: list[tuple[int, Span]]

    def __len__(self) -> int:
        return len(self.passage.tokens)


P = TypeVar("P", bound=MarkedPassage)


@dataclass(frozen=True, slots=True)
class TaggedExample(MarkedPassage):
    tags: list[int]


def tagged_examples(data: Dataset, tokenizer: EncoderTokenizer, limit: int) -> list[TaggedExample]:
    """Cut the data into tagged passages. Rows that repeat a text share its passages."""
    marked = marked_spans(data)
    by_text = dict(zip(marked, cut_passages(tokenizer, list(marked), limit), strict=True))
    examples = {
        text: [TaggedExample(text, passage, [], tags_of(passage.words, marked[text])) for passage in passages]
        for text, passages in by_text.items()
    }
    asked = (
        (item.text, (aspect.start, aspect.end)) for item in data.items() for aspect in item.aspects or ()
    )
    for number, (text, span) in enumerate(asked):
        examples[text][passage_of(by_text[text], span)].rated.append((number, span))
    return list(chain(*examples.values()))


def ratings(examples: Sequence[MarkedPassage], scored: Sequence[ScoredPassage], labels: int) -> Floats:
    """Return the logits of as many of the data's first examples as these passages hold."""
    logits = {
        number: passage.rate(span)
        for example, passage in zip(examples, scored, strict=True)
        for number, span in example.rated
    }
    count = next(number for number in range(len(logits) + 1) if number not in logits)
    return np.array([logits[number] for number in range(count)]).reshape(count, labels)


class PassageNetwork(MultiExampleNetwork[P]):
    """Both of `span`'s networks are an encoder under a linear `head`, whose outputs are then decoded."""

    def __init__(self, encoder: Encoder, outputs: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.dropout, self.head = encoder, Dropout(dropout), nn.Linear(encoder.width, outputs)
        self._labels = labels

    @abstractmethod
    def decode(self, passage: Passage, outputs: Floats) -> ScoredPassage:
        """Decode the head's outputs for each token, as the saved model will."""

    def logits(self, examples: Sequence[P]) -> Floats:
        return ratings(examples, self.scored(examples), self._labels)

    def scored(self, examples: Sequence[MarkedPassage]) -> list[ScoredPassage]:
        self.eval()
        scored: dict[int, ScoredPassage] = {}
        with torch.no_grad():
            for part in parts_by_length(examples, range(len(examples)), CPU_TOKENS):
                passages = [examples[index].passage for index in part]
                outputs = self.head(self.encoder([passage.tokens for passage in passages]).last).float().cpu()
                each = outputs.split([len(passage.tokens) for passage in passages])
                scored.update(zip(part, map(self.decode, passages, map(Tensor.numpy, each)), strict=True))
        return [scored[index] for index in range(len(examples))]


class SpanNetwork(PassageNetwork[TaggedExample]):
    def __init__(
        self, encoder: Encoder, labels: int, *, dropout: float, tag_weight: float, hide: float, mask: int
    ) -> None:
        """In training, each aspect word is read as the token `mask` with the chance `hide`."""
        super().__init__(encoder, TAGS + labels, labels, dropout)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        self.head.bias.data[OUTSIDE] = 2.5  # Most words are outside any aspect.
        self._tag_weight, self._hide, self._mask = tag_weight, hide, mask

    def forward(self, examples: Sequence[TaggedExample]) -> Tensor:
        """Return the logits of every token, with the shape (tokens, 3 tags + labels)."""
        inputs = [self._masked(e) if self.training and self._hide else e.passage.tokens for e in examples]
        outputs: Tensor = self.head(self.dropout(self.encoder(inputs).last))
        return outputs.float()

    def loss(self, examples: Sequence[TaggedExample], targets: Tensor, weights: Tensor) -> Tensor:
        outputs = self(examples)
        starts = np.cumsum([0, *map(len, examples)]).tolist()
        firsts, tags, numbers, means = [], [], [], []
        for example, start in zip(examples, starts, strict=False):
            passage = example.passage
            firsts += [start + passage.borders[word] for word in passage.own]
            tags += [example.tags[word] for word in passage.own]
            for number, span in example.rated:
                rows = passage.rows(span)
                numbers.append(number)
                means.append(outputs[start + rows.start : start + rows.stop, TAGS:].mean(0))
        gold = torch.tensor(tags, dtype=torch.long, device=outputs.device)
        loss = self._tag_weight * functional.cross_entropy(outputs[firsts, :TAGS], gold, reduction="sum")
        if numbers:
            losses = functional.cross_entropy(torch.stack(means), targets[numbers], reduction="none")
            loss = loss + (losses * weights[numbers]).sum()
        return loss

    def decode(self, passage: Passage, outputs: Floats) -> ScoredPassage:
        return TaggedPassage(passage, outputs)

    def _masked(self, example: TaggedExample) -> Tokens:
        ids, borders = list(example.passage.tokens.ids), example.passage.borders
        for word, (tag, draw) in enumerate(
            zip(example.tags, torch.rand(len(example.tags)).tolist(), strict=True)
        ):
            if tag != OUTSIDE and draw < self._hide:
                ids[borders[word] : borders[word + 1]] = [self._mask] * (borders[word + 1] - borders[word])
        return Tokens(ids)

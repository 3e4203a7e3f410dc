"""`span`'s network is one linear layer on an encoder, which tags each word and rates each aspect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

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
from textverdict.runtime.span_scorer import rate
from textverdict.runtime.tags import OUTSIDE, TAGS, tags_of
from textverdict.runtime.tokens import EncoderTokenizer, Tokens


@dataclass(frozen=True, slots=True)
class MarkedPassage:
    text: str
    passage: Passage
    tags: list[int]
    # These are its labelled aspects, each with its number among the data's examples.
    rated: list[tuple[int, Span]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.passage.tokens)


def mark_passages(data: Dataset, tokenizer: EncoderTokenizer, limit: int) -> list[MarkedPassage]:
    """Cut the data into tagged passages. Rows that repeat a text share its passages."""
    marked = marked_spans(data)
    by_text = dict(zip(marked, cut_passages(tokenizer, list(marked), limit), strict=True))
    examples = {
        text: [MarkedPassage(text, passage, tags_of(passage.words, marked[text])) for passage in passages]
        for text, passages in by_text.items()
    }
    asked = (
        (item.text, (aspect.start, aspect.end)) for item in data.items() for aspect in item.aspects or ()
    )
    for number, (text, span) in enumerate(asked):
        examples[text][passage_of(by_text[text], span)].rated.append((number, span))
    return list(chain(*examples.values()))


def ratings(examples: Sequence[MarkedPassage], outputs: Sequence[Floats], labels: int) -> Floats:
    """Return the logits of as many of the data's first examples as these passages hold."""
    logits = {
        number: rate(example.passage, output, span)
        for example, output in zip(examples, outputs, strict=True)
        for number, span in example.rated
    }
    count = next(number for number in range(len(logits) + 1) if number not in logits)
    return np.array([logits[number] for number in range(count)]).reshape(count, labels)


class SpanNetwork(MultiExampleNetwork[MarkedPassage]):
    def __init__(
        self, encoder: Encoder, labels: int, *, dropout: float, tag_weight: float, hide: float, mask: int
    ) -> None:
        """In training, each aspect word is read as the token `mask` with the chance `hide`."""
        super().__init__()
        self.encoder, self.dropout, self.head = (
            encoder,
            Dropout(dropout),
            nn.Linear(encoder.width, TAGS + labels),
        )
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        self.head.bias.data[OUTSIDE] = 2.5  # Most words are outside any aspect.
        self._labels, self._tag_weight, self._hide, self._mask = labels, tag_weight, hide, mask

    def forward(self, examples: Sequence[MarkedPassage]) -> Tensor:
        """Return the logits of every token, with the shape (tokens, 3 tags + labels)."""
        inputs = [self._masked(e) if self.training and self._hide else e.passage.tokens for e in examples]
        outputs: Tensor = self.head(self.dropout(self.encoder(inputs).last))
        return outputs.float()

    def loss(self, examples: Sequence[MarkedPassage], targets: Tensor, weights: Tensor) -> Tensor:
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

    def logits(self, examples: Sequence[MarkedPassage]) -> Floats:
        return ratings(examples, self.outputs(examples), self._labels)

    def outputs(self, examples: Sequence[MarkedPassage]) -> list[Floats]:
        """Return each passage's logits, with the shape (tokens, 3 tags + labels)."""
        self.eval()
        outputs: dict[int, Floats] = {}
        with torch.no_grad():
            for part in parts_by_length(examples, range(len(examples)), CPU_TOKENS):
                chosen = [examples[index] for index in part]
                each = self(chosen).cpu().split([len(example) for example in chosen])
                outputs.update(zip(part, (output.numpy() for output in each), strict=True))
        return [outputs[index] for index in range(len(examples))]

    def _masked(self, example: MarkedPassage) -> Tokens:
        ids, borders = list(example.passage.tokens.ids), example.passage.borders
        for word, (tag, draw) in enumerate(
            zip(example.tags, torch.rand(len(example.tags)).tolist(), strict=True)
        ):
            if tag != OUTSIDE and draw < self._hide:
                ids[borders[word] : borders[word + 1]] = [self._mask] * (borders[word + 1] - borders[word])
        return Tokens(ids)

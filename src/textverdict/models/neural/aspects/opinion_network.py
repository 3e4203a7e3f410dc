"""This is `span`'s network for data with opinions. `runtime.opinion_heads` describes its heads."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textverdict.arrays import Floats, Integers
from textverdict.models.neural.aspects.opinion_examples import OpinionExample, Run, run_of
from textverdict.models.neural.aspects.span_network import PassageNetwork
from textverdict.models.neural.encoder.network import Encoder
from textverdict.runtime.opinion_decoding import link_passage
from textverdict.runtime.opinion_heads import (
    ASPECT,
    GAPS,
    LINK_WIDTH,
    MOST_WORDS,
    OPINION,
    SENTENCE_GAPS,
    SPAN_WIDTH,
    OpinionHeads,
    WordFeatures,
    distances,
    feature_widths,
    likeliest_runs,
    possible_runs,
)
from textverdict.runtime.passages import Passage
from textverdict.runtime.span_scorer import ScoredPassage
from textverdict.runtime.tokens import Tokens

# An opinion learns to choose its aspect from among this many of the likeliest runs.
_RIVAL_ASPECTS = 12
_INSIDE_WEIGHT, _OPINION_LABEL_WEIGHT = 0.3, 0.7
# Other words are masked this much less often than aspects, so that a mask alone gives no aspect away.
_OTHER_WORDS_HIDDEN = 0.2


class OpinionNetwork(PassageNetwork[OpinionExample]):
    def __init__(self, encoder: Encoder, labels: int, *, dropout: float, hide: float, mask: int) -> None:
        """In training, each aspect word is read as the token `mask` with the chance `hide`."""
        super().__init__(encoder, sum(feature_widths(labels)), labels, dropout)
        self._widths, self.hide, self._mask = feature_widths(labels), hide, mask
        # This is false where there were no opinions to learn from, and the heads for them say nothing.
        self.knows_opinions = True
        # This says whether a word lies within an aspect, and within an opinion. It only speeds up learning.
        self.inside = nn.Linear(encoder.width, 2)
        nn.init.constant_(self.inside.bias, -2.0)
        self.length_features = nn.Parameter(torch.zeros(MOST_WORDS, 2 * SPAN_WIDTH))
        self.span_weights = nn.Parameter(0.1 * torch.randn(2, SPAN_WIDTH))
        # Few runs are aspects or opinions, and long ones are rarer still.
        self.length_bias = nn.Parameter(-3 - torch.arange(MOST_WORDS)[:, None] * torch.tensor([0.6, 0.25]))
        self.gap_features = nn.Parameter(0.3 * torch.randn(GAPS, LINK_WIDTH))
        self.sentence_features = nn.Parameter(0.3 * torch.randn(SENTENCE_GAPS, LINK_WIDTH))
        self.link_weights = nn.Parameter(0.05 * torch.randn(2, LINK_WIDTH))

    def opinion_heads(self) -> OpinionHeads:
        names = (field.name for field in fields(OpinionHeads))
        return OpinionHeads(*(getattr(self, name).detach().cpu().numpy() for name in names))

    def load_opinion_heads(self, heads: OpinionHeads) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in vars(heads).items()}, strict=False)
        # This layer is not saved, and random weights in it would disturb a trained encoder.
        nn.init.zeros_(self.inside.weight)

    def decode(self, passage: Passage, outputs: Floats) -> ScoredPassage:
        return link_passage(self.opinion_heads(), passage, outputs, with_opinions=self.knows_opinions)

    def forward(self, examples: Sequence[OpinionExample]) -> Tensor:
        """Return the encoder's states, with the shape (all the examples' tokens, width)."""
        inputs = [self._masked(e) if self.training and self.hide else e.passage.tokens for e in examples]
        states: Tensor = self.encoder(inputs).last
        return states.float()

    def loss(self, examples: Sequence[OpinionExample], targets: Tensor, weights: Tensor) -> Tensor:
        return self.summed_loss(examples, weights)

    def summed_loss(self, examples: Sequence[OpinionExample], weights: Tensor | None = None) -> Tensor:
        """Return the loss of all heads. `weights` weigh the ratings of all the data's examples."""
        states = self(examples)
        with torch.autocast(states.device.type, enabled=False):
            states = self.dropout(_word_means(states, examples))
            features = self.head(states)
            spans = self.span_logits(self.split(features))
            loss = _extraction_loss(spans, self.inside(states), examples)
            counts = [len(example.passage.words) for example in examples]
            for example, rows, logits in zip(
                examples, torch.split(features, counts), torch.split(spans, counts), strict=True
            ):
                words = self.split(rows)
                loss = (
                    loss + _rating_loss(example, words, weights) + self._opinion_loss(example, words, logits)
                )
        return loss

    def split(self, features: Tensor) -> WordFeatures[Tensor]:
        return WordFeatures(*torch.split(features, self._widths, dim=1))

    def span_logits(self, words: WordFeatures[Tensor]) -> Tensor:
        """Compute `OpinionHeads.span_logits`. Runs that pass the end of their passage must be ignored."""
        count = len(words.first)
        last, inner = (functional.pad(rows, (0, 0, 0, MOST_WORDS - 1)) for rows in (words.last, words.inner))
        total, by_length = torch.zeros_like(words.inner), []
        for more in range(MOST_WORDS):
            total = total + inner[more : more + count]
            hidden = words.first + last[more : more + count] + total / (more + 1) + self.length_features[more]
            by_length.append((hidden.relu().view(count, 2, SPAN_WIDTH) * self.span_weights).sum(-1))
        return torch.stack(by_length, 1) + self.length_bias

    def link_logits(
        self,
        example: OpinionExample,
        words: WordFeatures[Tensor],
        spans: Tensor,
        opinions: Integers,
        aspects: Integers,
    ) -> Tensor:
        """Compute `OpinionHeads.link_logits`."""
        judging, judged = _run_means(words.judging, opinions), _run_means(words.judged, aspects)
        gaps, apart = distances(example.passage, opinions, aspects)
        hidden = judging[:, None] + judged + self.gap_features[gaps] + self.sentence_features[apart]
        lengths = np.minimum(aspects[:, 1] - aspects[:, 0], MOST_WORDS - 1)
        named = (
            hidden.relu() @ self.link_weights[0]
            + judging @ judged.T / LINK_WIDTH
            + functional.logsigmoid(spans[aspects[:, 0], lengths, ASPECT])
        )
        unnamed = _run_means(words.unnamed, opinions).relu() @ self.link_weights[1]
        return torch.cat([unnamed[:, None], named], 1)

    def _opinion_loss(self, example: OpinionExample, words: WordFeatures[Tensor], spans: Tensor) -> Tensor:
        """Return the loss of the marked opinions' labels, and of their choice of aspects."""
        if not example.opinions:
            return spans.new_zeros(())
        targets, opinions = example.opinions.values(), np.array(list(example.opinions))
        rivals = likeliest_runs(example.passage, spans[:, :, ASPECT].detach().cpu().numpy(), _RIVAL_ASPECTS)
        marked = [run for target in targets for run in target.aspects if run]
        aspects = list(dict.fromkeys([*marked, *map(tuple, rivals.tolist())]))
        links = self.link_logits(example, words, spans, opinions, np.array(aspects))
        shares = [[(run in t.aspects) / max(len(t.aspects), 1) for run in (None, *aspects)] for t in targets]
        logits = _run_means(words.opinion_label, opinions)
        labels = [[float(label == target.label) for label in range(logits.shape[1])] for target in targets]
        return functional.cross_entropy(
            links, links.new_tensor(shares), reduction="sum"
        ) + _OPINION_LABEL_WEIGHT * functional.cross_entropy(
            logits, logits.new_tensor(labels), reduction="sum"
        )

    def _masked(self, example: OpinionExample) -> Tokens:
        ids, borders = list(example.passage.tokens.ids), example.passage.borders
        inside = _inside(example)
        chances = self.hide * np.where(inside[:, ASPECT], 1, _OTHER_WORDS_HIDDEN * (1 - inside[:, OPINION]))
        for word in np.flatnonzero(torch.rand(len(chances)).numpy() < chances):
            ids[borders[word] : borders[word + 1]] = [self._mask] * (borders[word + 1] - borders[word])
        return Tokens(ids)


def _marked_runs(example: OpinionExample) -> list[tuple[int, Run]]:
    return [(ASPECT, run) for run in example.aspects] + [(OPINION, run) for run in example.opinions or ()]


def _inside(example: OpinionExample) -> Floats:
    """Say whether each word lies within an aspect, and within an opinion, with the shape (words, 2)."""
    inside = np.zeros((len(example.passage.words), 2), dtype=np.float32)
    for kind, (first, last) in _marked_runs(example):
        inside[first : last + 1, kind] = 1
    return inside


def _extraction_loss(spans: Tensor, inside: Tensor, examples: Sequence[OpinionExample]) -> Tensor:
    marked, counted = [], []
    for example in examples:
        possible = possible_runs(example.passage)
        counted.append(possible[:, :, None] & np.array([True, example.opinions is not None]))
        marked.append(np.zeros((*possible.shape, 2), dtype=np.float32))
        for kind, (first, last) in _marked_runs(example):
            if last - first < MOST_WORDS:
                marked[-1][first, last - first, kind] = 1
    gold, weights, gold_inside = (
        spans.new_tensor(np.concatenate(parts)) for parts in (marked, counted, list(map(_inside, examples)))
    )
    loss = functional.binary_cross_entropy_with_logits
    return loss(spans, gold, weights, reduction="sum") + _INSIDE_WEIGHT * loss(
        inside, gold_inside, weights[:, 0], reduction="sum"
    )


def _rating_loss(example: OpinionExample, words: WordFeatures[Tensor], weights: Tensor | None) -> Tensor:
    rated = [
        (run, number, label)
        for (number, span), label in zip(example.rated, example.labels, strict=True)
        if (run := run_of(example.passage, span))
    ]
    if not rated:
        return words.first.new_zeros(())
    runs, numbers, labels = map(list, zip(*rated, strict=True))
    logits = _run_means(words.aspect_label, np.array(runs))
    losses = functional.cross_entropy(logits, torch.tensor(labels, device=logits.device), reduction="none")
    return (losses if weights is None else losses * weights[numbers]).sum()


def _word_means(states: Tensor, examples: Sequence[OpinionExample]) -> Tensor:
    """Average each word's tokens, from (tokens, width) to (words, width)."""
    starts = np.cumsum([0, *map(len, examples)])
    borders = [start + np.array(e.passage.borders) for e, start in zip(examples, starts, strict=False)]
    rows = np.concatenate([np.arange(each[0], each[-1]) for each in borders])
    sizes = torch.tensor(np.concatenate([np.diff(each) for each in borders]), device=states.device)
    sums = states.new_zeros(len(sizes), states.shape[1]).index_add(
        0, torch.repeat_interleave(sizes), states[rows]
    )
    return sums / sizes[:, None]


def _run_means(rows: Tensor, runs: Integers) -> Tensor:
    words = np.arange(len(rows))
    within = (runs[:, :1] <= words) & (words <= runs[:, 1:])
    return rows.new_tensor(within / within.sum(axis=1, keepdims=True)) @ rows

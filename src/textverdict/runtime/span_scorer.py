"""This runs `span`, where one pass over a passage extracts its aspects and rates every one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from textverdict.arrays import Floats
from textverdict.data.dataset import Item
from textverdict.language.words import Span
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.passages import Passage, cut_passages, passage_of
from textverdict.runtime.scorers import ONNX_FILE, Extraction, FoundOpinion, LinearHead, Output
from textverdict.runtime.tags import TAGS, best_runs
from textverdict.runtime.tokens import EncoderTokenizer


class ScoredPassage(Protocol):
    """A passage that has been through the network can rate any span, and extract at any eagerness."""

    def rate(self, span: Span) -> Floats: ...

    def find_aspects(self, eagerness: float) -> list[Span]: ...

    def find_opinions(self, eagerness: float) -> list[FoundOpinion]: ...


@dataclass(frozen=True)
class TaggedPassage:
    passage: Passage
    outputs: Floats  # (tokens, 3 tags + labels)

    def rate(self, span: Span) -> Floats:
        """Return a span's logits, which are the mean of its tokens'."""
        rows = self.passage.rows(span)
        return np.asarray(self.outputs[rows.start : rows.stop, TAGS:].mean(axis=0))

    def find_aspects(self, eagerness: float) -> list[Span]:
        runs = best_runs(self.outputs[self.passage.borders[:-1], :TAGS], eagerness)
        return [self.passage.span(run) for run in runs if run.start in self.passage.own]

    def find_opinions(self, eagerness: float) -> list[FoundOpinion]:
        return []


class SpanScorer:
    _joins_sentences = False

    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        self._tokenizer = EncoderTokenizer.load(folder, config["unknown_piece"])
        self._encoder = OnnxEncoder(folder / ONNX_FILE, hardware.threads)
        self._head = LinearHead.load(folder)
        self._limit, self._eagerness = config["max_pieces"], config["eagerness"]
        self._labels, self._has_opinions = len(self._head.bias) - TAGS, config.get("opinions", False)

    def score(self, items: Sequence[Item]) -> Output:
        items = [item for item in items if item.aspects]
        texts = self._cut([item.text for item in items])
        asked = [
            (passages[passage_of(passages, (aspect.start, aspect.end))], (aspect.start, aspect.end))
            for item, passages in zip(items, texts, strict=True)
            for aspect in item.aspects or ()
        ]
        needed = {id(passage): passage for passage, _ in asked}
        scored = dict(zip(needed, self.score_passages(list(needed.values())), strict=True))
        return self._stacked([scored[id(passage)].rate(span) for passage, span in asked])

    def find(self, texts: Sequence[str]) -> Extraction:
        by_text = self._cut(texts)
        scored = self.score_passages([passage for passages in by_text for passage in passages])
        aspects, opinions, logits = [], [], list[Floats]()
        for passages in by_text:
            spans: list[Span] = []
            judgements: list[FoundOpinion] = []
            for part in islice(scored, len(passages)):
                # Two windows may each see a part of one aspect, or of one opinion.
                new = [
                    span
                    for span in part.find_aspects(self._eagerness)
                    if not spans or span[0] >= spans[-1][1]
                ]
                spans += new
                logits += map(part.rate, new)
                covered = judgements[-1].span[1] if judgements else 0
                judgements += (o for o in part.find_opinions(self._eagerness) if o.span[0] >= covered)
            aspects.append(spans)
            opinions.append(judgements)
        return Extraction(aspects, self._stacked(logits), opinions if self._has_opinions else None)

    def score_passages(self, passages: Sequence[Passage]) -> Iterator[ScoredPassage]:
        outputs = self._encoder.each([passage.tokens for passage in passages], self._head)
        return map(TaggedPassage, passages, outputs)

    def _cut(self, texts: Sequence[str]) -> list[list[Passage]]:
        return cut_passages(self._tokenizer, texts, self._limit, joined=self._joins_sentences)

    def _stacked(self, logits: list[Floats]) -> Output:
        return Output.whole(np.array(logits).reshape(len(logits), self._labels))

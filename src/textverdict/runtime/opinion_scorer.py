"""This runs a `span` model that has learnt opinion words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from textverdict.runtime.hardware import Hardware
from textverdict.runtime.opinion_decoding import link_passage
from textverdict.runtime.opinion_heads import OpinionHeads, label_count
from textverdict.runtime.passages import Passage
from textverdict.runtime.span_scorer import ScoredPassage, SpanScorer

# Every token's state is held for this many passages at a time.
PASSAGES_AT_ONCE = 128


class OpinionScorer(SpanScorer):
    _joins_sentences = True

    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        super().__init__(folder, config, hardware)
        self._heads, self._labels = OpinionHeads.load(folder), label_count(len(self._head.bias))
        self._pools = ThreadpoolController()

    def score_passages(self, passages: Sequence[Passage]) -> Iterator[ScoredPassage]:
        for start in range(0, len(passages), PASSAGES_AT_ONCE):
            some = passages[start : start + PASSAGES_AT_ONCE]
            states = self._encoder.each([passage.tokens for passage in some], np.asarray)
            # The head is wide enough to need BLAS, whose other threads would spin beside the encoder's.
            with self._pools.limit(limits=1, user_api="blas"):
                scored = [
                    link_passage(
                        self._heads,
                        passage,
                        rows @ self._head.weights + self._head.bias,
                        with_opinions=self._has_opinions,
                    )
                    for passage, rows in zip(some, states, strict=True)
                ]
            yield from scored

"""This runs `span`, where one pass over a passage tags its words and rates every aspect in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from textverdict.arrays import Floats
from textverdict.data.dataset import Item
from textverdict.language.words import Span
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.passages import Passage, cut_passages, passage_of
from textverdict.runtime.scorers import ONNX_FILE, Extraction, LinearHead, Output
from textverdict.runtime.tags import TAGS, best_runs
from textverdict.runtime.tokens import EncoderTokenizer


def rate(passage: Passage, outputs: Floats, span: Span) -> Floats:
    """`outputs` are (tokens, 3 tags + labels). A span's logits are the mean of its tokens'."""
    rows = passage.rows(span)
    return np.asarray(outputs[rows.start : rows.stop, TAGS:].mean(axis=0))


def spans_in(passage: Passage, outputs: Floats, eagerness: float) -> list[Span]:
    runs = best_runs(outputs[passage.borders[:-1], :TAGS], eagerness)
    return [passage.span(run) for run in runs if run.start in passage.own]


class SpanScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        self._tokenizer = EncoderTokenizer.load(folder, config["unknown_piece"])
        self._encoder = OnnxEncoder(folder / ONNX_FILE, hardware.threads)
        self._head = LinearHead.load(folder)
        self._limit, self._eagerness = config["max_pieces"], config["eagerness"]

    def score(self, items: Sequence[Item]) -> Output:
        items = [item for item in items if item.aspects]
        texts = cut_passages(self._tokenizer, [item.text for item in items], self._limit)
        asked = [
            (passages[passage_of(passages, (aspect.start, aspect.end))], (aspect.start, aspect.end))
            for item, passages in zip(items, texts, strict=True)
            for aspect in item.aspects or ()
        ]
        needed = {id(passage): passage for passage, _ in asked}
        outputs = dict(zip(needed, self._outputs(list(needed.values())), strict=True))
        return self._stacked([rate(passage, outputs[id(passage)], span) for passage, span in asked])

    def find(self, texts: Sequence[str]) -> Extraction:
        by_text = cut_passages(self._tokenizer, texts, self._limit)
        outputs = iter(self._outputs([passage for passages in by_text for passage in passages]))
        found: list[list[Span]] = []
        logits = []
        for passages in by_text:
            found.append([])
            for passage, output in zip(passages, outputs, strict=False):
                for span in spans_in(passage, output, self._eagerness):
                    # Two windows may each see a part of one aspect.
                    if not found[-1] or span[0] >= found[-1][-1][1]:
                        found[-1].append(span)
                        logits.append(rate(passage, output, span))
        return Extraction(found, self._stacked(logits))

    def _outputs(self, passages: Sequence[Passage]) -> list[Floats]:
        return self._encoder.each([passage.tokens for passage in passages], self._head)

    def _stacked(self, logits: list[Floats]) -> Output:
        return Output.whole(np.array(logits).reshape(len(logits), len(self._head.bias) - TAGS))

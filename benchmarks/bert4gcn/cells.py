"""This module lists the table's cells in order of importance, with the paper's scores."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.machine import RESULTS

DATA = ("twitter", "laptop", "restaurant")
ENCODERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "bert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
}
FOLDS = 10
WINDOWS = (1, 2, 3, 5, 8)
PAPERS_WINDOW = {"twitter": 2, "laptop": 3, "restaurant": 5}
# Each figure is the accuracy in percent on one of DATA, as a mean of ten folds.
PAPER = {
    "lstm": (67.69, 67.04, 75.63),
    "memnet": (68.41, 68.35, 77.68),
    "ian": (70.33, 68.24, 75.78),
    "aoa": (69.61, 69.61, 77.12),
    "cdt": (71.93, 72.38, 79.90),
    "asgcn": (69.28, 70.55, 78.65),
    "rgat": (68.24, 71.47, 79.77),
    "bert-spc": (72.88, 76.19, 83.74),
    "aen-bert": (71.13, 75.64, 80.77),
    "bert-gcn": (72.46, 73.89, 82.44),
    "asgcn-bert": (72.20, 76.71, 81.74),
    "rgat-bert": (72.62, 75.67, 83.23),
    "dgedt-bert": (72.79, 76.03, 83.85),
    "bert4gcn": (74.73, 77.49, 84.75),
    "bert4gcn,positions=false": (74.48, 77.24, 84.41),
    "bert4gcn,attention_edges=false": (74.15, 77.12, 83.91),
    "bert4gcn,positions=false,attention_edges=false": (74.36, 77.23, 84.09),
    "roberta-mlp": (72.76, 81.11, 86.79),
    "roberta4gcn": (74.75, 81.80, 86.23),
}
WITHOUT_ENCODER = tuple(PAPER)[:7]
PUBLISHED_PRESET = "bert4gcn,preset=published"
_BY_DATA = {
    ("cdt", "twitter"): "graph_layers=7",
    ("rgat", "twitter"): "dropout=0.6,reader_layers=2,units=300,classifier_layers=1,batch_size=16",
    (
        "rgat",
        "restaurant",
    ): "heads=7,dropout=0.8,reader_layers=2,units=300,classifier_width=300,batch_size=32",
    ("rgat-bert", "twitter"): "heads=6,dropout=0.2",
    ("rgat-bert", "restaurant"): "heads=6",
}


@dataclass(frozen=True)
class Cell:
    row: str
    data: str
    encoder: str | None = None
    fold: int = 0
    window: int | None = None  # This is set only where it differs from the paper's.

    @property
    def name(self) -> str:
        parts = self.data, self.row, self.encoder, self.window and f"window{self.window}", f"fold{self.fold}"
        return "_".join(filter(None, parts)).replace(",", "_").replace("=", "-")

    @property
    def path(self) -> Path:
        return RESULTS / "bert4gcn" / f"{self.name}.json"

    def stored(self) -> dict[str, Any] | None:
        return json.loads(self.path.read_text()) if self.path.exists() else None

    @property
    def counts_empty_rows(self) -> bool:
        return self.row in ("bert4gcn", "roberta4gcn", PUBLISHED_PRESET) and not (self.window or self.fold)

    @property
    def spec(self) -> str:
        parts = [
            self.row,
            f"encoder={ENCODERS[self.encoder]},epochs=4"
            if self.encoder
            else "word_vectors=en_core_web_lg,epochs=20",
            f"window={self.window or PAPERS_WINDOW[self.data]}" if "4gcn" in self.row else "",
            _BY_DATA.get((self.row, self.data), ""),
            "class_weights=false,patience=0" if self.encoder else "class_weights=false",
        ]
        return ",".join(filter(None, parts))


def as_in_paper(row: str, data: str) -> Cell:
    return Cell(row, data, None if row in WITHOUT_ENCODER else "roberta" if "roberta" in row else "bert")


def with_window(data: str, window: int) -> Cell:
    return Cell("bert4gcn", data, "minilm", window=None if window == PAPERS_WINDOW[data] else window)


def every_cell(folds: int = 1) -> list[Cell]:
    def in_order() -> Iterator[Cell]:
        yield from (Cell(row, "laptop", None if row in WITHOUT_ENCODER else "minilm") for row in PAPER)
        yield from (as_in_paper("bert4gcn", data) for data in ("laptop", "restaurant", "twitter"))
        yield from (
            as_in_paper(row, "laptop") for row in (PUBLISHED_PRESET, "bert-spc", "roberta4gcn", "roberta-mlp")
        )
        yield from (with_window(data, window) for data in ("laptop", "restaurant") for window in WINDOWS)
        yield from (
            Cell(row, "laptop", "minilm", fold)
            for fold in (1, 2)
            for row in PAPER
            if row.startswith("bert4gcn")
        )
        yield from (as_in_paper(row, data) for row in WITHOUT_ENCODER for data in ("restaurant", "twitter"))
        yield from (with_window("twitter", window) for window in WINDOWS)
        yield from (
            as_in_paper(row, data)
            for data in ("laptop", "restaurant", "twitter")
            for row in (*PAPER, PUBLISHED_PRESET)
        )

    first = list(in_order())
    return list(dict.fromkeys([*first, *(replace(cell, fold=n) for n in range(folds) for cell in first)]))

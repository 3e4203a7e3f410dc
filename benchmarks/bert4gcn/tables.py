"""Write the stored cells as the tables of docs/bert4gcn-results.md."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import mean
from typing import Any

from benchmarks.bert4gcn.cells import (
    DATA,
    FOLDS,
    PAPER,
    PUBLISHED_PRESET,
    WINDOWS,
    WITHOUT_ENCODER,
    Cell,
    as_in_paper,
    every_cell,
    with_window,
)
from benchmarks.manual import publish

_ENCODER_NAMES = {None: "none", "minilm": "MiniLM-L6", "bert": "bert-base", "roberta": "roberta-base"}
_RESULT_COLUMNS = ("folds", "epochs", "accuracy / macro-F1")


def publish_tables() -> None:
    for data in DATA:
        publish("bert4gcn-results.md", data, _scores(data))
    publish("bert4gcn-results.md", "small-encoder", _small_encoder())
    publish("bert4gcn-results.md", "windows", _windows())
    publish("bert4gcn-results.md", "empty-rows", _empty_rows())


def _scores(data: str) -> Iterator[list[str]]:
    yield ["model", "encoder", *_RESULT_COLUMNS, "paper", "peak GB"]
    for row in (*PAPER, PUBLISHED_PRESET):
        cell = as_in_paper(row, data)
        paper = f"{PAPER[row][DATA.index(data)]:.2f}" if row in PAPER else ""
        yield [f"`{row}`", _ENCODER_NAMES[cell.encoder], *_result(cell), paper, _peak_gigabytes(cell)]


def _small_encoder() -> Iterator[list[str]]:
    yield ["model, with MiniLM-L6", *_RESULT_COLUMNS]
    for row in PAPER:
        if row not in WITHOUT_ENCODER:
            yield [f"`{row}`", *_result(Cell(row, "laptop", "minilm"))]


def _windows() -> Iterator[list[str]]:
    yield ["data", "window", *_RESULT_COLUMNS]
    for data in DATA:
        for window in WINDOWS:
            # Some have further folds, which would spoil the comparison.
            yield [data.title(), str(window), *_result(with_window(data, window), most_folds=1)]


def _stored_folds(cell: Cell, most_folds: int = FOLDS) -> list[dict[str, Any]]:
    return [result for fold in range(most_folds) if (result := replace(cell, fold=fold).stored())]


def _peak_gigabytes(cell: Cell) -> str:
    peaks = [fold["megabytes"] for fold in _stored_folds(cell) if "megabytes" in fold]
    return f"{max(peaks) / 1000:.1f}" if peaks else ""


def _result(cell: Cell, most_folds: int = FOLDS) -> list[str]:
    folds = _stored_folds(cell, most_folds)
    if not folds:
        return ["not run", "", ""]
    epochs = mean(fold["epochs"] for fold in folds)
    scores = (100 * mean(fold["best"][metric] for fold in folds) for metric in ("accuracy", "macro_f1"))
    return [str(len(folds)), f"{epochs:.3g}", " / ".join(f"{score:.1f}" for score in scores)]


def _empty_rows() -> Iterator[list[str]]:
    yield ["data", "model", "encoder", "words with no edge, stage by stage"]
    for cell in sorted(every_cell(), key=lambda cell: (cell.data, cell.row, cell.encoder or "")):
        if cell.counts_empty_rows and (result := cell.stored()):
            shares = ", ".join(f"{share:.1%}" for share in result["empty_rows"])
            yield [cell.data.title(), f"`{cell.row}`", _ENCODER_NAMES[cell.encoder], shares]

"""The stored cells as the tables of docs/bert4gcn-results.md."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import mean
from typing import Any

from benchmarks.bert4gcn.cells import DATA, PAPER, PUBLISHED_PRESET, Cell, as_in_paper, every_cell
from benchmarks.manual import publish

_ENCODER_NAMES = {None: "none", "minilm": "MiniLM-L6", "bert": "bert-base", "roberta": "roberta-base"}


def publish_tables() -> None:
    for data in DATA:
        publish("bert4gcn-results.md", data, _scores(data))
    publish("bert4gcn-results.md", "empty-rows", _empty_rows())


def folds_of(cell: Cell) -> list[dict[str, Any]]:
    return [result for fold in range(10) if (result := replace(cell, fold=fold).stored())]


def _scores(data: str) -> Iterator[list[str]]:
    yield ["model", "encoder", "folds", "epochs", "last", "best validation", "paper"]
    for row in (*PAPER, PUBLISHED_PRESET):
        papers = as_in_paper(row, data)
        for cell in [cell for cell in (papers, Cell(row, data, "minilm")) if folds_of(cell)] or [papers]:
            ours = ["not run", "", "", ""]
            if folds := folds_of(cell):
                epochs = mean(fold["epochs"] for fold in folds)
                ours = [str(len(folds)), f"{epochs:.3g}", _pair(folds, "last"), _pair(folds, "best")]
            paper = f"{PAPER[row][DATA.index(data)]:.2f}" if row in PAPER else ""
            yield [f"`{row}`", _ENCODER_NAMES[cell.encoder], *ours, paper]


def _pair(folds: list[dict[str, Any]], checkpoint: str) -> str:
    return " / ".join(
        f"{100 * mean(fold[checkpoint][metric] for fold in folds):.1f}" for metric in ("accuracy", "macro_f1")
    )


def _empty_rows() -> Iterator[list[str]]:
    yield ["data", "model", "encoder", "words with no edge, stage by stage"]
    for cell in every_cell():
        whole = cell.row in ("bert4gcn", "roberta4gcn", PUBLISHED_PRESET) and not (cell.window or cell.fold)
        if whole and (result := cell.stored()):
            shares = ", ".join(f"{share:.1%}" for share in result["empty_rows"])
            yield [cell.data.title(), f"`{cell.row}`", _ENCODER_NAMES[cell.encoder], shares]

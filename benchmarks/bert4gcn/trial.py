"""A cell trains a network on one of the paper's ten folds, and scores the epoch that validates best."""

import logging
import multiprocessing
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch

import textverdict as tv
from benchmarks.bert4gcn.cells import FOLDS, Cell
from benchmarks.machine import gpu_name, machine, peak_megabytes
from textverdict.arrays import Integers
from textverdict.cache import cache_folder
from textverdict.runtime.model import scorer_of


def run_cell(cell: Cell, threads: int | None) -> dict[str, Any]:
    # Each run has a new process, so that its peak memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_train, cell, threads).result()


def fold_rows(data: tv.Dataset, fold: int) -> tuple[tv.Dataset, tv.Dataset]:
    """Return a fold's training and validation examples."""
    rows, folds = rows_and_folds(data)
    return rows.take(np.flatnonzero(folds != fold)), rows.take(np.flatnonzero(folds == fold))


def rows_and_folds(data: tv.Dataset) -> tuple[tv.Dataset, Integers]:
    """Return the examples with one aspect in each row, and the fold of each.

    The folds are dealt here, so that stored cells stay comparable whatever splits textverdict makes.
    """
    examples = [
        (text, (aspect,))
        for text, aspects in zip(data.texts, data.aspects, strict=True)
        for aspect in aspects
        if aspect.label is not None
    ]
    rows = tv.Dataset("aspect", *map(list, zip(*examples, strict=True)))
    folds, owed = np.empty(len(rows), dtype=int), np.zeros(FOLDS)
    # Each row goes to the fold that is owed most. Rounding breaks the ties, so plain turns give other folds.
    for row in np.random.default_rng(0).permutation(len(rows)):
        owed += 1 / FOLDS
        folds[row] = owed.argmax()
        owed[folds[row]] -= 1
    return rows, folds


def _train(cell: Cell, threads: int | None) -> dict[str, Any]:
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    data = tv.read(f"dataset:{cell.data}")
    train, validation = fold_rows(data, cell.fold)
    spec = f"{cell.spec},checkpoint=best"
    # A killed cell resumes from this folder. Its time and memory are then those of the last start.
    out = cache_folder("benchmarks") / cell.name
    result = tv.train(
        train, spec, validation=validation, test=data.test, metric="accuracy", threads=threads, out=out
    )
    figures = {
        "machine": machine() | {"threads": result.run.threads, "gpu": gpu_name()},
        "spec": cell.spec,
        "cpu_seconds": round(time.process_time()),
        "megabytes": round(peak_megabytes()),
        "gpu_megabytes": round(torch.cuda.max_memory_allocated() / 2**20),
        "test_examples": result.test.examples,
        "epochs": result.training.epochs,
        "curve": result.training.curve,
        "best": {"accuracy": result.test.accuracy, "macro_f1": result.test.macro_f1},
    }
    if cell.counts_empty_rows:
        figures["empty_rows"] = _empty_rows(result.model, validation)
    shutil.rmtree(out)
    return figures


def _empty_rows(model: tv.Model, validation: tv.Dataset) -> list[float]:
    """Return, for each stage, the share of validation words that attention leaves with no edge at all."""
    empty = []
    # `explain=True` gives the same graphs, but also makes a pass for each word.
    for graph in map(scorer_of(model).rewiring, validation.items()):
        words = range(len(graph.words))
        arcs = {(word, head) for word, head in enumerate(graph.heads) if head in words}
        parse = arcs | {(head, word) for word, head in arcs} | {(word, word) for word in words}
        linked = [
            {word for word, _ in parse - set(map(tuple, stage.pruned)) | set(map(tuple, stage.added))}
            for stage in graph.stages
        ]
        empty += [[word not in each for each in linked] for word in words]
    return np.mean(empty, axis=0).round(4).tolist()

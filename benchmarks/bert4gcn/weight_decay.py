"""Test whether their recipe's weight decay holds back the networks that trail the paper on Restaurant.

    python -m benchmarks.bert4gcn.weight_decay

The test file is not used. Six of the training file's ten folds train, one chooses the epoch, and three are
scored. Each run is added to benchmarks/results/bert4gcn/weight-decay.json as it ends.
"""

import json
import logging
from typing import Any

import numpy as np

import textverdict as tv
from benchmarks.bert4gcn.cells import Cell
from benchmarks.bert4gcn.trial import rows_and_folds
from benchmarks.machine import RESULTS
from benchmarks.manual import publish

_STORED = RESULTS / "bert4gcn" / "weight-decay.json"
_CELLS = Cell("lstm", "restaurant"), Cell("aoa", "restaurant"), Cell("bert-spc", "restaurant", "minilm")
_DECAYS = "0.01", "1e-5"


def score(cell: Cell, decay: str) -> dict[str, Any]:
    rows, folds = rows_and_folds(tv.read(f"dataset:{cell.data}"))
    validation, scored, train = (
        rows.take(np.flatnonzero(np.isin(folds, part))) for part in ([0], [1, 2, 3], range(4, 10))
    )
    spec = f"{cell.spec},checkpoint=best,weight_decay={decay}"
    result = tv.train(train, spec, validation=validation, test=scored, metric="accuracy")
    return {"accuracy": result.test.accuracy, "examples": len(scored), "curve": result.training.curve}


def main() -> None:
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    stored = json.loads(_STORED.read_text()) if _STORED.exists() else {}
    table = [["model", *(f"`weight_decay={decay}`" for decay in _DECAYS)]]
    for cell in _CELLS:
        runs = stored.setdefault(cell.name, {})
        for decay in _DECAYS:
            if decay not in runs:
                runs[decay] = score(cell, decay)
                _STORED.write_text(json.dumps(stored) + "\n")
        name = f"`{cell.row}`" + ", with MiniLM-L6" * bool(cell.encoder)
        table.append([name, *(_described(runs[decay]) for decay in _DECAYS)])
    publish("bert4gcn-results.md", "weight-decay", table)


def _described(run: dict[str, Any]) -> str:
    _, last_loss, _ = run["curve"][-1]
    return f"{100 * run['accuracy']:.1f} ({last_loss:.2f})"


if __name__ == "__main__":
    main()

"""This module runs boosted trees, which are saved in LightGBM's text format."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from textverdict.data.dataset import Item
from textverdict.errors import UnavailableError
from textverdict.runtime.features import Features
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.scorers import Output


def import_lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise UnavailableError(
            f"LightGBM cannot load ({error}). It needs OpenMP: libomp on macOS, libgomp on Linux."
        ) from error
    return lightgbm


def safe_threads(threads: int) -> int:
    """Allow one thread on macOS if torch is loaded, as its OpenMP is reported to crash beside LightGBM's."""
    return 1 if sys.platform == "darwin" and "torch" in sys.modules else threads


def trees_file(folder: Path, index: int) -> Path:
    return folder / f"trees-{index}.txt"


class TreeScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        self._features, self._config, self._threads = Features.load(folder, config), config, hardware.threads
        texts = (trees_file(folder, index).read_text(encoding="ascii") for index in range(config["forests"]))
        lightgbm = import_lightgbm()
        # LightGBM parses trees in parallel, and takes no thread count for that.
        with threadpool_limits(safe_threads(self._threads), "openmp"):
            self._forests = [lightgbm.Booster(model_str=text) for text in texts]

    def score(self, items: Sequence[Item]) -> Output:
        every, novelty = self._features.rows_and_novelty(items)
        rows = csr_matrix(every[:, self._config["used"]])
        logits = np.column_stack(
            [f.predict(rows, raw_score=True, num_threads=safe_threads(self._threads)) for f in self._forests]
        )
        if logits.shape[1] == 1 and not self._config["multilabel"]:
            logits = np.column_stack([np.zeros(len(logits)), logits])
        return Output.whole(logits, novelty)

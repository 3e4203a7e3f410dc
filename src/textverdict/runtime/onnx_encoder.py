"""ONNX Runtime runs an exported encoder, without torch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from textverdict.arrays import Floats
from textverdict.runtime.tokens import Tokens

INPUT, OUTPUT = "pieces", "vector"


def open_session(
    model: Path | bytes, threads: int = 1, *, optimise: bool = True
) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # A memory plan is made per input length, and would be of use only if that length came again.
    options.enable_mem_pattern = False
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
    source = model if isinstance(model, bytes) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


class OnnxEncoder:
    """This runs each text in a call of its own, on one core.

    Int8 scales are computed from the whole input, so in a batch a text's answer would depend on the other
    texts. A single text also needs no padding, and the cores never wait for each other.
    """

    def __init__(self, path: Path, threads: int) -> None:
        self._session = open_session(path)
        self._threads = threads
        self.width: int = self._session.get_outputs()[0].shape[-1]

    def vectors(self, inputs: Sequence[Tokens]) -> Floats:
        """Return an array of the shape (texts, width)."""
        return np.array(self.each(inputs, np.asarray), dtype=np.float32).reshape(len(inputs), self.width)

    def each(self, inputs: Sequence[Tokens], reduce: Callable[[Floats], Floats]) -> list[Floats]:
        """Apply `reduce` to each output as it arrives, because all token states would fill the memory."""

        def run(row: int) -> Floats:
            return reduce(self._session.run([OUTPUT], {INPUT: np.array(inputs[row].ids, dtype=np.int64)})[0])

        if self._threads == 1 or len(inputs) == 1:
            return list(map(run, range(len(inputs))))
        # The longest texts go first, so that the cores finish together.
        order = sorted(range(len(inputs)), key=lambda row: -len(inputs[row]))
        with ThreadPoolExecutor(self._threads) as pool:
            outputs = dict(zip(order, pool.map(run, order), strict=True))
        return [outputs[row] for row in range(len(inputs))]

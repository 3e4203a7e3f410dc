"""ONNX Runtime runs an exported encoder, without torch."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime

from textverdict.arrays import Floats
from textverdict.runtime.tokens import Tokens

# A graph that has the input `TEXTS` takes so many texts of one length, end to end. Any other takes one.
INPUT, TEXTS, OUTPUT = "pieces", "texts", "vector"
WIDTH = "width"
# With more tokens than this, a batch's states no longer fit in a core's cache.
_TOKENS_A_CALL = 256
# One text's products are too small to keep more cores busy.
_MOST_THREADS_FOR_A_TEXT = 4


def open_session(
    model: Path | bytes, threads: int = 1, *, optimise: bool = True
) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # A memory plan is made per input length, and would be of use only if that length came again.
    options.enable_mem_pattern = False
    # Waking a thread costs a tenth of a short text's time, so one waits a millisecond before it sleeps.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "1000")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
    source = model if isinstance(model, bytes) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


class OnnxEncoder:
    """Each core runs batches of its own, so that the cores never wait for each other.

    Only a text that comes alone is shared among them.
    """

    def __init__(self, path: Path, threads: int) -> None:
        self._path, self._threads = path, threads
        self._session = open_session(path)
        self._takes_batches = any(
            given.name == TEXTS for given in self._session.get_overridable_initializers()
        )
        shape, facts = self._session.get_outputs()[0].shape, self._session.get_modelmeta().custom_metadata_map
        self.width = int(facts.get(WIDTH, shape[-1]))
        self._lone_texts = 0

    def vectors(self, inputs: Sequence[Tokens]) -> Floats:
        """Return an array of the shape (texts, width)."""
        return np.array(self.each(inputs, np.asarray), dtype=np.float32).reshape(len(inputs), self.width)

    def each(self, inputs: Sequence[Tokens], reduce: Callable[[Floats], Floats]) -> list[Floats]:
        """Apply `reduce` to each output as it arrives, because all token states would fill the memory."""
        session = self._session_for_a_lone_text() if len(inputs) == 1 else self._session

        def run(rows: list[int]) -> list[Floats]:
            feed = {INPUT: np.array([inputs[row].ids for row in rows], dtype=np.int64).ravel()}
            if len(rows) > 1:
                feed[TEXTS] = np.array(len(rows), dtype=np.int64)
            output = session.run([OUTPUT], feed)[0]
            return list(map(reduce, output.reshape(len(rows), -1, *output.shape[1:])))

        batches = list(self._batches(inputs))
        if self._threads == 1 or len(batches) <= 1:
            results = list(map(run, batches))
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                results = list(pool.map(run, batches))
        outputs = {
            row: output
            for rows, result in zip(batches, results, strict=True)
            for row, output in zip(rows, result, strict=True)
        }
        return [outputs[row] for row in range(len(inputs))]

    def _batches(self, inputs: Sequence[Tokens]) -> Iterator[list[int]]:
        """Group rows of one length. The longest go first, so that the cores finish together."""
        order = sorted(range(len(inputs)), key=lambda row: -len(inputs[row]))
        for length, group in groupby(order, lambda row: len(inputs[row])):
            rows, most = list(group), min(_TOKENS_A_CALL // max(length, 1), len(inputs) // self._threads)
            size = max(most, 1) if self._takes_batches else 1
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _session_for_a_lone_text(self) -> onnxruntime.InferenceSession:
        """A second session holds the weights again, so it is opened only once lone texts keep coming."""
        self._lone_texts += 1
        return self._shared_session if self._threads > 1 and self._lone_texts > 2 else self._session

    @cached_property
    def _shared_session(self) -> onnxruntime.InferenceSession:
        return open_session(self._path, min(self._threads, _MOST_THREADS_FOR_A_TEXT))

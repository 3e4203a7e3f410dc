"""Score validation rows with and without each speed-up that changes the arithmetic."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import textverdict as tv
from textverdict.cache import cache_folder
from textverdict.data.splits import plan_splits
from textverdict.experiment.results import TrainResult

BERT_BASE = "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# This encoder is small enough to train in bfloat16 where the CPU has to emulate it.
TINY = "google/bert_uncased_L-2_H-128_A-2"
_BRIEFLY = {
    BERT_BASE: f"bert,encoder={BERT_BASE},steps=60,batch_size=16,encoder_rate=5e-5,freeze=6",
    MINILM: f"bert,encoder={MINILM},steps=60,pooling=mean",
}


@cache
def _tweets() -> tuple[tv.Dataset, tv.Dataset]:
    """Split the training file into rows that train and 1,000 that validate."""
    split = plan_splits(replace(tv.read("dataset:disaster-tweets"), test=None), folds=1).splits[0]
    return split.train, split.test.take(range(1000))


def _train(spec: str, **more: Any) -> TrainResult:
    train, validation = _tweets()
    # train wants test rows; these few are validation rows again, and their score is not used.
    return tv.train(train, spec, validation=validation, test=validation.take(range(8)), device="cpu", **more)


@cache
def saved_model(encoder: str) -> tuple[Path, TrainResult]:
    """Fine-tune an encoder briefly. That takes minutes, so the parts of a run share the model."""
    folder = cache_folder("benchmarks") / encoder.rpartition("/")[2]
    return folder, _train(_BRIEFLY[encoder], out=folder, overwrite=True)


def measure() -> dict[str, Any]:
    return dict(_scores())


def _scores() -> Iterator[tuple[str, Any]]:
    from textverdict.models.classical import learners
    from textverdict.models.neural import machine

    yield "bert-base", _int8_and_float(saved_model(BERT_BASE)[1])
    yield "MiniLM-L6", _int8_and_float(saved_model(MINILM)[1])
    yield (
        "MiniLM-L6, 3 of 6 layers frozen",
        {"float32": _accuracy(_train(f"{_BRIEFLY[MINILM]},freeze=3,int8=false"))},
    )
    for name, bfloat16 in (("float32", False), ("bfloat16", True)):
        with patch.object(machine, "_cpu_has_bfloat16", return_value=bfloat16):
            yield (
                f"2-layer BERT trained in {name}",
                {"float32": _accuracy(_train(f"bert,encoder={TINY},steps=100,int8=false"))},
            )
    for name, tolerance in (("0.1, as shipped", None), ("0.0001, scikit-learn's", 1e-4)):
        with ExitStack() as stack:
            if tolerance:
                stack.enter_context(patch.object(learners, "TOLERANCE", tolerance))
            yield f"linear-svc, tolerance {name}", {"float32": _accuracy(_train("linear-svc,c=0.15"))}


def _accuracy(result: TrainResult) -> float:
    assert result.validation is not None
    return result.validation.accuracy


def _int8_and_float(result: TrainResult) -> dict[str, float]:
    """Return the scores of textverdict's own int8 check, which runs on the 1,000 validation rows."""
    assert result.training is not None
    assert result.training.int8_check is not None
    return result.training.int8_check

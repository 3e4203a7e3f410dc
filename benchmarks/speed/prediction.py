"""Time a saved bert-base as it labels tweets, against the same weights in torch."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.levers import BERT_BASE, saved_model
from benchmarks.speed.turns import take_turns

_ROUNDS, _TEXTS_A_ROUND = 3, 128
# Without the instructions, bfloat16 is so slow that it gets one text in this many.
_EMULATED_EVERY = 16

Rounds = Sequence[Sequence[str]]


def measure() -> dict[str, Any]:
    from textverdict.models.neural.machine import Machine
    from textverdict.runtime.hardware import Hardware

    folder, result = saved_model(BERT_BASE)
    texts = tv.read("dataset:disaster-tweets").texts
    rounds = [texts[-8:], *(texts[n * _TEXTS_A_ROUND : (n + 1) * _TEXTS_A_ROUND] for n in range(_ROUNDS))]
    every = 1 if Machine.of(Hardware(THREADS, "cpu")).bfloat16 else _EMULATED_EVERY
    # Neighbours in length are batched from the whole file, as they are for a user with a file to label.
    timed = [text for part in rounds[1:] for text in part]
    runs = take_turns(
        {
            "textverdict": partial(_ours, folder, rounds),
            "pipeline": partial(_pipeline, folder, rounds),
            "torch, sorted batches": partial(_sorted_batches, folder, rounds[0], timed, False),
            "torch, sorted batches, bfloat16": partial(
                _sorted_batches, folder, rounds[0][:2], timed[::every], True
            ),
        },
        _ROUNDS + 1,
    )
    counts = {name: len(timed[::every] if "bfloat16" in name else timed) for name in runs}
    return {
        "precision": result.training.precision if result.training else None,
        "texts_per_second": {name: counts[name] / sum(run.seconds[1:]) for name, run in runs.items()},
    }


def _ours(folder: Path, rounds: Rounds, turns: Iterator[int]) -> None:
    model = tv.load(folder, threads=THREADS)
    for turn in turns:
        model.predict(rounds[turn])


def _classifier(folder: Path) -> tuple[Any, Any]:
    import transformers

    from textverdict.runtime.hub import fetch_encoder

    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder / "encoder")
    return model.eval(), transformers.AutoTokenizer.from_pretrained(fetch_encoder(BERT_BASE).folder)


def _pipeline(folder: Path, rounds: Rounds, turns: Iterator[int]) -> None:
    import transformers

    model, tokenizer = _classifier(folder)
    classify = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer, device="cpu")
    for turn in turns:
        classify(list(rounds[turn]))


def _sorted_batches(
    folder: Path, warm_up: Sequence[str], texts: Sequence[str], bfloat16: bool, turns: Iterator[int]
) -> None:
    import torch

    model, tokenizer = _classifier(folder)
    model = model.to(torch.bfloat16) if bfloat16 else model
    ordered = sorted(texts, key=lambda text: len(tokenizer(text)["input_ids"]))
    size = min(32, len(ordered) // (2 * _ROUNDS))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    for turn in turns:
        with torch.inference_mode():
            for batch in batches[turn - 1 :: _ROUNDS] if turn else [list(warm_up)]:
                model(**tokenizer(batch, padding=True, return_tensors="pt")).logits.softmax(-1)

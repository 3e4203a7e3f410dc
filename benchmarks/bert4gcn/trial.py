"""One cell: a network trained on one of the paper's ten folds, and two of its checkpoints scored.

The product keeps one checkpoint. So the test examples are slipped past the learner to where the loop ends,
and both checkpoints answer them there, after every choice has been made.
"""

import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

import textverdict as tv
from benchmarks.bert4gcn.cells import ENCODERS, Cell
from benchmarks.machine import machine
from textverdict.data.splits import plan_splits
from textverdict.language.detect import detect_language
from textverdict.models.contract import Job
from textverdict.models.fitting import fit_model
from textverdict.models.neural.aspects import learner as aspect_learner
from textverdict.models.neural.aspects.inputs import AspectBatch
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer
from textverdict.models.neural.training.step import network_outputs
from textverdict.models.neural.training.validation import Validator
from textverdict.models.spec import Spec
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder


def run_cell(cell: Cell, threads: int | None) -> dict[str, Any]:
    started, data = time.monotonic(), tv.read(f"dataset:{cell.data}")
    split = plan_splits(replace(data, test=None), test=data.test, protocol="paper").splits[cell.fold]
    job = Job(
        split.train,
        split.validation,
        data.labels,
        "accuracy",
        detect_language(data.texts),
        0,
        Hardware.choose(threads),
        needs_extractor=False,
    )
    figures: dict[str, Any] = {}
    preparers: list[Any] = []
    preprocessor_for, keep, training_only = (
        aspect_learner.preprocessor_for,
        Validator.keep,
        Encoder.training_only,
    )

    def noting_preparer(*given: Any) -> Any:
        preparers.append(preprocessor_for(*given))
        return preparers[-1]

    def knowing_test_tokens(encoder: Encoder, ids: Iterable[int]) -> Any:
        """In the loop an encoder has only the rows that it will need. These get no gradient."""
        tokenizer = load_tokenizer(fetch_encoder(ENCODERS[cell.encoder]))
        batch = AspectBatch(preparers[0].examples(split.test.items()), tokenizer, None, torch.device("cpu"))
        return training_only(encoder, chain(ids, *(pair.ids for pair in batch.pairs)))

    def scoring_both(validator: Any, *, prefer_best: bool) -> Any:
        network, examples = validator._network, preparers[0].examples(split.test.items())
        for name, weights in (("last", {}), ("best", validator.best_weights)):
            network.load_state_dict(weights, strict=False)
            answers = replace(job, validation=split.test).judge(
                network_outputs(network, examples, len(job.labels))
            )
            figures[name] = {metric: answers.value(metric) for metric in ("accuracy", "macro_f1")}
            if name == "last" and getattr(network.network, "rewired", None):
                figures["empty_rows"] = _empty_rows(network, validator._examples)
        return keep(validator, prefer_best=True)

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(aspect_learner, "preparer_for", noting_preparer),
        patch.object(Validator, "keep", scoring_both),
        patch.object(Encoder, "training_only", knowing_test_tokens),
    ):
        trained = fit_model(Spec.parse(cell.spec), job, Path(scratch, "model"))
    return {
        "machine": machine() | {"threads": job.hardware.threads},
        "spec": cell.spec,
        "seconds": round(time.monotonic() - started),
        "test_examples": split.test.examples,
        "epochs": trained.training.epochs,
        "curve": trained.training.curve,
        **figures,
    }


def _empty_rows(runner: Any, examples: list[Any]) -> list[float]:
    """Per stage, the share of the validation words that attention leaves with no edge at all."""
    network, batch = runner.network.eval(), runner.batch(examples)
    with torch.no_grad():
        attention = network.encoder(batch.pairs, attention_of=network.rewired).attention
    graphs = (network.graph(batch, attention[block]) for block in network.rewired)
    return [round(float((graph.sum(2) == 0)[batch.is_word].float().mean()), 4) for graph in graphs]

"""Time fine-tuning steps against transformers' Trainer and against plain matrix products."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.turns import Contender, take_turns
from textverdict.data.examples import one_example_per_row
from textverdict.language.detect import detect_language
from textverdict.language.parses import Parser
from textverdict.models.catalogue import learner_for
from textverdict.models.contract import Problem
from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts, Preprocessor
from textverdict.models.neural.aspects.word_vectors import TokenVectors
from textverdict.models.neural.encoder.network import Encoder, depth_and_width, load_tokenizer
from textverdict.models.neural.fine_tuning import BertSettings
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.text_network import TextNetwork
from textverdict.models.neural.training.step import TrainingStep
from textverdict.models.spec import Spec
from textverdict.runtime.allocator import keeping_freed_memory
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.tokens import Tokens

BERT_BASE, MINILM = "google-bert/bert-base-uncased", "sentence-transformers/all-MiniLM-L6-v2"
BATCH, _STEPS = 32, {BERT_BASE: 6, MINILM: 16}
HARDWARE = Hardware(THREADS, "cpu")
_PRODUCT, _PRODUCTS_A_TURN = (1024, 768, 3072), 10

Batches = Sequence[Sequence[int]]


def measure() -> dict[str, Any]:
    return {
        size: {name: _measure_on(encoder, name) for name in ("laptop", "disaster-tweets")}
        for size, encoder in (("MiniLM-L6", MINILM), ("bert-base", BERT_BASE))
    }


def _measure_on(encoder: str, name: str) -> dict[str, Any]:
    data = one_example_per_row(tv.read(f"dataset:{name}"))
    inputs, steps = _inputs(data), _STEPS[encoder]
    grouped, shuffled = _batches([len(tokens) for tokens in inputs], steps)
    labels = [data.labels.index(row[0]) for row in data.row_labels]
    formats = ["float32", "bfloat16"] if Machine.of(HARDWARE).bfloat16 else ["float32"]
    # This is what `Trainer` builds too: the pooler, dropout and a linear layer.
    model = "bert-spc" if data.task == "aspect" else "bert"
    contenders: dict[str, Contender] = {
        "Trainer": partial(_trainer, encoder, inputs, labels, shuffled, "float32")
    }
    for kind in formats:
        contenders[f"textverdict, {kind}"] = partial(_ours, model, encoder, data, shuffled, kind)
        contenders[f"Trainer, grouped, {kind}"] = partial(_trainer, encoder, inputs, labels, grouped, kind)
        contenders[kind] = partial(_products, kind)
    if data.task == "aspect" and encoder == BERT_BASE:
        contenders["bert4gcn"] = partial(_ours, "bert4gcn", encoder, data, shuffled, formats[-1])
    # The first turn allocates the optimiser's state, and is not counted.
    seconds = {name: sum(run.seconds[1:]) for name, run in take_turns(contenders, steps + 1).items()}
    rates = {kind: steps * _PRODUCTS_A_TURN * 2 * np.prod(_PRODUCT) / seconds.pop(kind) for kind in formats}
    lengths = np.array([len(inputs[index]) for index in chain(*shuffled[1:])])
    operations = _operations(lengths, *depth_and_width(fetch_encoder(encoder)))
    return {
        "mean_tokens": float(lengths.mean()),
        "examples_per_second": {name: steps * BATCH / spent for name, spent in seconds.items()},
        "product_gflops": {kind: rate / 1e9 for kind, rate in rates.items()},
        "share_of_product_rate": {
            kind: operations / seconds[f"textverdict, {kind}"] / rate for kind, rate in rates.items()
        },
    }


def _operations(lengths: Any, depth: int, width: int) -> float:
    """Count a step's operations, without those that the last block skips. Backward is twice forward."""
    linear = 12 * depth * lengths.sum() - 9 * (lengths - 1).sum()
    return 3.0 * 2 * (linear * width**2 + 2 * depth * width * np.square(lengths).sum())


def _inputs(data: tv.Dataset) -> list[Tokens]:
    tokenizer = load_tokenizer(fetch_encoder(BERT_BASE))
    if data.task != "aspect":
        return tokenizer.texts(data.texts, 128)
    return AspectBatch(
        Preprocessor(128, tokenizer).examples(data.items()), tokenizer, None, torch.device("cpu")
    ).pairs


def _batches(lengths: list[int], steps: int) -> tuple[Batches, Batches]:
    """Return Trainer's grouped batches, taken evenly from an epoch, and the same texts shuffled."""
    from transformers.trainer_pt_utils import LengthGroupedSampler

    order = list(LengthGroupedSampler(BATCH, lengths=lengths, generator=torch.Generator().manual_seed(0)))
    epoch = [order[start : start + BATCH] for start in range(0, len(order) - BATCH + 1, BATCH)]
    epoch.sort(key=lambda batch: max(lengths[index] for index in batch))
    grouped = [epoch[int((step + 0.5) / steps * len(epoch))] for step in range(steps)]
    shuffled = np.random.default_rng(0).permutation(list(chain(*grouped))).reshape(steps, BATCH).tolist()
    warm_up = grouped[steps // 2]
    return [warm_up, *grouped], [warm_up, *shuffled]


def _ours(
    model: str, encoder_name: str, data: tv.Dataset, batches: Batches, kind: str, turns: Iterator[int]
) -> None:
    files, machine = fetch_encoder(encoder_name), replace(Machine.of(HARDWARE), bfloat16=kind == "bfloat16")
    encoder, tokenizer = Encoder.load(files.folder), load_tokenizer(files)
    inputs = _inputs(data)
    examples: Sequence[Any] = inputs
    if model == "bert":
        network: torch.nn.Module = TextNetwork(encoder, "first", len(data.labels))
    else:
        learner: Any = learner_for(Spec(model))
        parser = Parser("en_core_web_sm") if model == "bert4gcn" else None
        examples, vectors = (
            Preprocessor(128, tokenizer, parser).examples(data.items()),
            TokenVectors.of(encoder, tokenizer),
        )
        network = learner.network_type(
            learner.settings, NetworkParts(len(data.labels), encoder.width, encoder)
        )
        network.register_forward_pre_hook(
            lambda _, given: AspectBatch(given[0], tokenizer, vectors, machine.device)
        )
    problem = Problem(data, data.take([]), data.labels, "accuracy", detect_language(data.texts))
    with (
        machine.working(),
        keeping_freed_memory(),
        machine.sparing_onednn(network),
        encoder.training_only(chain(*(p.ids for p in inputs))),
    ):
        # This is AdamW with clipping, as in Trainer.
        step = TrainingStep(network, examples, BertSettings(encoder_rate=2e-5), problem, machine)
        for turn in turns:
            step(batches[turn], 1.0)


def _trainer(
    encoder: str, inputs: list[Tokens], labels: list[int], batches: Batches, kind: str, turns: Iterator[int]
) -> None:
    import transformers

    class TakingTurns(transformers.TrainerCallback):
        def on_train_begin(self, *arguments: Any, **more: Any) -> None:
            next(turns)

        on_step_end = on_train_begin

    def row(index: int) -> dict[str, Any]:
        tokens = inputs[index]
        first = tokens.second_segment or len(tokens)
        return {
            "input_ids": tokens.ids,
            "token_type_ids": [0] * first + [1] * (len(tokens) - first),
            "label": labels[index],
        }

    folder = fetch_encoder(encoder).folder
    transformers.Trainer(
        transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=max(labels) + 1),
        transformers.TrainingArguments(
            tempfile.gettempdir(),
            per_device_train_batch_size=BATCH,
            train_sampling_strategy="sequential",
            use_cpu=True,
            bf16=kind == "bfloat16",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        ),
        train_dataset=[row(index) for index in chain(*batches)],
        processing_class=transformers.AutoTokenizer.from_pretrained(folder),
        callbacks=[TakingTurns()],
    ).train()


def _products(kind: str, turns: Iterator[int]) -> None:
    rows, inner, columns = _PRODUCT
    left, right, result = (
        torch.randn(shape).to(getattr(torch, kind))
        for shape in ((rows, inner), (inner, columns), (rows, columns))
    )
    for _ in turns:
        for _ in range(_PRODUCTS_A_TURN):
            torch.mm(left, right, out=result)

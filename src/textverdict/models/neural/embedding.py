"""`embedding`: a frozen encoder under logistic regression."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.errors import TooCostlyError
from textverdict.models.choosing import calibrated_loss
from textverdict.models.contract import Job, Learner, ModelFiles, TrainingRecord
from textverdict.models.dense_head import logistic_path
from textverdict.models.neural.encoder.defaults import EncoderSize, frozen_encoder
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer, require_encoder
from textverdict.models.neural.export.graph import export_encoder, require_exportable, write_graph
from textverdict.models.neural.export.quantise import quantise
from textverdict.models.neural.export.saving import (
    ExportSettings,
    Int8Check,
    check_int8,
    finish_folder,
    for_whole_texts,
    texts_to_check,
)
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.step import network_outputs
from textverdict.models.settings import setting
from textverdict.runtime.features import cleaned_texts
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.scorers import ONNX_FILE, LinearHead
from textverdict.runtime.tokens import Tokens

_Key = tuple[bool, tuple[int, ...]]  # whether in int8, and the tokens
_CANDIDATES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_USUAL_C = 3.0
_TEXTS_AT_ONCE, _FEWEST_ROWS, _ROWS_TO_MEASURE = 128, 256, 2000
# The frozen encoder serves every fold, so its int8 scales come from no fold's texts.
_SAMPLES_FOR_INT8 = (
    "Thanks!",
    "my order #4417 still hasn't come, can someone check?? @support",
    "The council voted on Tuesday to close the bridge for repairs, at a cost of $2.4 million.",
    "I wanted to like this film. The acting is fine and the music lovely, but the plot goes nowhere, "
    "and by the second hour I had stopped caring who did it.",
    "How do I change the PIN on my card?",
    "lol no way that actually happened 😂 see https://example.org/a1b2",
    "Patients who took the drug reported fewer headaches (12% against 19%) over six weeks.",
    "O quarto era limpo, mas o barulho da rua não nos deixou dormir.",
    "Die Lieferung kam schnell, leider fehlte ein Teil. Спасибо за ответ.",
    "房间不大，不过位置很好，服务也周到。",
)


@dataclass(frozen=True)
class EmbeddingSettings(ExportSettings):
    max_pieces: int = 384
    encoder: str | None = setting(
        None, "a Hugging Face id or a folder; auto goes by language and text length"
    )
    c: float | None = setting(
        None, "the higher, the closer the fit to the training rows", low=1e-6, search=(0.03, 300.0)
    )
    rows: int | None = setting(None, "how many training rows to use; a budget sets it", low=1)
    class_weights: bool | None = setting(
        None, "weigh rare labels more; auto does where the metric is macro_f1"
    )


def _key(text: Tokens, int8: bool) -> _Key:
    return int8, tuple(text.ids)


class _Frozen(nn.Module):
    """An encoder in float32 and in int8, which remembers the vectors that it has worked out."""

    def __init__(self, name: str, machine: Machine) -> None:
        super().__init__()
        self.files, self._machine = fetch_encoder(name), machine
        torch.manual_seed(0)  # For a pooler that the files lack: it goes unused, but is saved.
        self.encoder, self.tokenizer = Encoder.load(self.files.folder), load_tokenizer(self.files)
        require_exportable(self.encoder, name)
        self._scratch = tempfile.TemporaryDirectory(prefix="textverdict-", ignore_cleanup_errors=True)
        self._known: dict[_Key, Floats] = {}

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        return self.encoder.pool(texts, "mean")

    @cached_property
    def graph(self) -> onnx.ModelProto:
        return export_encoder(self.encoder, "mean")

    @cached_property
    def int8_file(self) -> Path:
        path = Path(self._scratch.name, ONNX_FILE)
        samples = self.tokenizer.texts(_SAMPLES_FOR_INT8, self.encoder.reach)
        write_graph(quantise(self.graph, samples, self._machine.threads), path)
        return path

    @cached_property
    def _session(self) -> OnnxEncoder:
        return OnnxEncoder(self.int8_file, self._machine.threads)

    def count_unknown(self, texts: Sequence[Tokens], *, int8: bool) -> int:
        return len({_key(text, int8) for text in texts}.difference(self._known))

    def vectors(self, texts: Sequence[Tokens], *, int8: bool) -> Floats:
        keys = [_key(text, int8) for text in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}:
            inputs, width = list(new.values()), self.encoder.width
            found = (
                self._session.vectors(inputs)
                if int8
                else network_outputs(self.to(self._machine.device), inputs, width)
            )
            self._known.update(zip(new, found, strict=True))
        return np.array([self._known[key] for key in keys], dtype=np.float32).reshape(
            len(keys), self.encoder.width
        )


class Embedding(Learner[EmbeddingSettings]):
    settings_type = EmbeddingSettings
    folds_share_work = True

    def check(self, hardware: Hardware) -> None:
        Machine.of(hardware)
        if self.settings.encoder:
            require_encoder(self.settings.encoder)

    def plan(self, job: Job) -> EmbeddingSettings:
        return replace(
            self.settings, encoder=require_encoder(self.settings.encoder or frozen_encoder(job)).name
        )

    def fit(self, job: Job, folder: Path) -> ModelFiles:
        machine, settings = Machine.of(job.hardware), self.settings
        with machine.working():
            frozen = job.sharing(
                ("frozen", settings.encoder), lambda: _Frozen(settings.encoder or "", machine)
            )
            limit = min(settings.max_pieces, frozen.encoder.reach)

            def split(items: Sequence[Item]) -> list[Tokens]:
                return frozen.tokenizer.texts(cleaned_texts(items, settings.clean), limit)

            # The split has shuffled the rows, so any first part of them is a fair sample.
            rows = job.train.items()[: settings.rows]
            sample, validation = split(rows[:_ROWS_TO_MEASURE]), split(job.validation.items())
            frozen.tokenizer.warn_if_foreign(sample, frozen.files.name)
            size = EncoderSize(frozen.files.name, frozen.encoder.depth, frozen.encoder.width)
            scoring = size.scoring_seconds(float(np.mean([len(text) for text in sample])), machine.threads)
            to_check = texts_to_check(job, scoring) if settings.int8 is None else 0
            # On a CPU int8 is twice as fast, and the head may as well learn from what it will be given.
            int8 = settings.int8 is not False and machine.device.type == "cpu"

            if missing := frozen.count_unknown(validation + sample[:_FEWEST_ROWS], int8=int8):
                _require_time(job, size, scoring, missing)
            held_out = frozen.vectors(validation, int8=int8)
            train, parts = [], []
            for part in self._affordable_parts(rows, job, scoring, to_check):
                train += (texts := split(part))
                parts.append(frozen.vectors(texts, int8=int8))
            c, head = self._fit_head(np.concatenate(parts), held_out, job)

            check = Int8Check(bool(settings.int8), "")
            if checked := (validation + train)[:to_check]:
                check = check_int8(
                    head(frozen.vectors(checked, int8=False)), head(frozen.vectors(checked, int8=True)), job
                )
            if check.passed:
                shutil.copyfile(frozen.int8_file, folder / ONNX_FILE)
            else:
                write_graph(frozen.graph, folder / ONNX_FILE)
            logits = head(frozen.vectors(validation, int8=check.passed))
        cut_short = len(train) < len(rows)
        settings = replace(settings, c=c, rows=len(train) if cut_short else settings.rows)
        training = TrainingRecord(settings.encoder, None, len(train), "budget" if cut_short else "finished")
        fitted = finish_folder(
            folder, frozen.files, frozen.encoder, frozen.tokenizer, head, settings, training, check
        )
        return for_whole_texts(fitted, limit, settings.clean, train, logits)

    def _affordable_parts(
        self, train: Sequence[Item], job: Job, float_seconds: float, to_check: int
    ) -> Iterator[Sequence[Item]]:
        """The rows a few at a time, for as long as embedding them leaves time for the rest of the fit."""
        started = now()
        for start in range(0, len(train), _TEXTS_AT_ONCE):
            # Fitting the head costs in line with rows times labels.
            afterwards = 1 + to_check * float_seconds + start * (2e-4 + 1.2e-5 * len(job.labels))
            spare = (
                math.inf
                if self.settings.rows
                else job.time_limit.seconds_left(float_seconds / 2) - afterwards
            )
            if start >= _FEWEST_ROWS and spare < 0:
                break
            spent = now() - started
            # Either the rows or the time will run out, whichever is further along.
            job.progress(min(max(start / len(train), spent / (spent + max(spare, 1))), 0.99))
            yield train[start : start + _TEXTS_AT_ONCE]

    def _fit_head(self, vectors: Floats, held_out: Floats, job: Job) -> tuple[float, LinearHead]:
        """From the strongest penalty to the weakest, until validation turns worse."""
        targets, weights = (
            job.targets[: len(vectors)],
            job.example_weights(self.settings.class_weights)[: len(vectors)],
        )
        chosen = self.settings.c or (None if len(held_out) else _USUAL_C)
        # A given c is reached along the same path, so that a replay ends on the same weights.
        cs = _CANDIDATES if chosen is None else (*(c for c in _CANDIDATES if c < chosen), chosen)
        best: tuple[float, float, LinearHead] | None = None
        for c, head in zip(
            cs, logistic_path(vectors, targets, weights, cs, multilabel=job.multilabel), strict=True
        ):
            loss = 0.0 if chosen else calibrated_loss(head(held_out), job)
            if best and loss > best[0]:
                break
            best = (loss, c, head)
        assert best is not None
        return best[1:]


def _require_time(job: Job, size: EncoderSize, float_seconds: float, texts: int) -> None:
    shortfall = (
        size.saving_seconds / 2 + texts * float_seconds / 2 - job.time_limit.seconds_left(float_seconds / 2)
    )
    if shortfall > 0:
        raise TooCostlyError("it does not fit the budget", shortfall)

"""The `embedding` model fits logistic regression to the vectors of a frozen encoder."""

import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.errors import TooCostlyError
from textverdict.models.contract import Context, Encodings, ModelFiles, Problem, TrainingRecord
from textverdict.models.default_encoders import frozen_encoder
from textverdict.models.dense_head import logistic_path
from textverdict.models.neural.encoder.defaults import EncoderSize
from textverdict.models.neural.encoder.network import require_encoder
from textverdict.models.neural.export.frozen import FrozenEncoder
from textverdict.models.neural.export.graph import write_graph
from textverdict.models.neural.export.saving import (
    ExportSettings,
    Int8Check,
    check_int8,
    finish_folder,
    for_whole_texts,
    texts_to_check,
)
from textverdict.models.neural.learner import NeuralLearner
from textverdict.models.neural.machine import Machine
from textverdict.models.settings import setting
from textverdict.runtime.features import cleaned_texts
from textverdict.runtime.scorers import ONNX_FILE, LinearHead
from textverdict.runtime.tokens import Tokens

_CANDIDATES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_USUAL_C = 3.0
_TEXTS_AT_ONCE, _FEWEST_ROWS, _ROWS_TO_MEASURE = 128, 256, 2000


@dataclass(frozen=True)
class EmbeddingSettings(ExportSettings):
    max_pieces: int = 384
    encoder: str | None = setting(
        None, "a Hugging Face id or a folder; auto goes by language and text length"
    )
    pooling: Literal["own", "mean"] = setting("own", "own follows a sentence encoder, and is otherwise mean")
    prompt: bool = setting(True, "put the encoder's own prompt, if it has one, before each text")
    c: float | None = setting(
        None, "the higher, the closer the fit to the training rows", low=1e-6, search=(0.03, 300.0)
    )
    rows: int | None = setting(None, "how many training rows to use; a budget sets it", low=1)
    class_weights: bool | None = setting(
        None, "weigh rare labels more; auto does where the metric is macro_f1"
    )


class Embedding(NeuralLearner[EmbeddingSettings]):
    settings_type = EmbeddingSettings

    def plan(self, problem: Problem, context: Context) -> EmbeddingSettings:
        return replace(
            self.settings, encoder=require_encoder(self.settings.encoder or frozen_encoder(problem)).name
        )

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        machine, settings = Machine.of(context.hardware), self.settings
        with machine.working():
            frozen = FrozenEncoder.shared(settings.encoder or "", context, settings.pooling, settings.prompt)
            limit = min(settings.max_pieces, frozen.encoder.reach)

            def tokenise(items: Sequence[Item]) -> list[Tokens]:
                return frozen.tokenizer.texts(cleaned_texts(items, settings.clean), limit)

            # The split has shuffled the rows, so any first part of them is a fair sample.
            rows = problem.train.items()[: settings.rows]
            sample, validation = tokenise(rows[:_ROWS_TO_MEASURE]), tokenise(problem.validation.items())
            frozen.tokenizer.warn_if_foreign(sample, frozen.files.id)
            size = EncoderSize(frozen.files.id, frozen.encoder.depth, frozen.encoder.width)
            scoring = size.mean_scoring_seconds(sample, machine.threads)
            to_check = texts_to_check(problem, context, scoring) if settings.int8 is None else 0
            # On a CPU int8 is twice as fast, and the head may as well learn from what it will be given.
            embedder = frozen.embedder(int8=settings.int8 is not False and machine.device.type == "cpu")

            if missing := embedder.count_new(validation + sample[:_FEWEST_ROWS]):
                _require_time(context, size, scoring, missing)
            held_out = embedder.vectors(validation)
            train, parts = [], []
            for part in self._affordable_parts(rows, problem, context, scoring, to_check):
                train += (texts := tokenise(part))
                parts.append(embedder.vectors(texts))
            vectors = np.concatenate(parts)
            c, head = self._fit_head(vectors, held_out, problem)

            check = Int8Check(bool(settings.int8), "")
            if checked := (validation + train)[:to_check]:
                exact, quantised = (head(frozen.embedder(int8=b).vectors(checked)) for b in (False, True))
                check = check_int8(exact, quantised, problem)
            if check.passed:
                shutil.copyfile(frozen.int8_file, folder / ONNX_FILE)
            else:
                write_graph(frozen.graph, folder / ONNX_FILE)
            saved = frozen.embedder(int8=check.passed)
            logits = head(saved.vectors(validation))
        cut_short = len(train) < len(rows)
        settings = replace(settings, c=c, rows=len(train) if cut_short else settings.rows)
        training = TrainingRecord(settings.encoder, None, len(train), "budget" if cut_short else "finished")
        fitted = finish_folder(
            folder, frozen.files, frozen.encoder, frozen.tokenizer, head, settings, training, check
        )
        encodings = Encodings(
            vectors, problem.targets[: len(train)], lambda items: saved.vectors(tokenise(items))
        )
        return for_whole_texts(replace(fitted, encodings=encodings), limit, settings.clean, train, logits)

    def _affordable_parts(
        self, train: Sequence[Item], problem: Problem, context: Context, float_seconds: float, to_check: int
    ) -> Iterator[Sequence[Item]]:
        """Yield the rows in batches, for as long as embedding them leaves time for the rest of the fit."""
        started = now()
        for start in range(0, len(train), _TEXTS_AT_ONCE):
            # The time to fit the head grows with rows times labels.
            reserve = 1 + to_check * float_seconds + start * (2e-4 + 1.2e-5 * len(problem.labels))
            spare = (
                math.inf
                if self.settings.rows
                else context.time_limit.seconds_left(float_seconds / 2) - reserve
            )
            if start >= _FEWEST_ROWS and spare < 0:
                break
            spent = now() - started
            # Either the rows or the time will run out, whichever is further along.
            context.progress(min(max(start / len(train), spent / (spent + max(spare, 1))), 0.99))
            yield train[start : start + _TEXTS_AT_ONCE]

    def _fit_head(self, vectors: Floats, held_out: Floats, problem: Problem) -> tuple[float, LinearHead]:
        """Weaken the penalty step by step, until the validation loss gets worse."""
        targets = problem.targets[: len(vectors)]
        weights = problem.example_weights(self.settings.class_weights)[: len(vectors)]
        chosen = self.settings.c or (None if len(held_out) else _USUAL_C)
        # A given c is reached along the same path, so that a replay ends on the same weights.
        cs = _CANDIDATES if chosen is None else (*(c for c in _CANDIDATES if c < chosen), chosen)
        best: tuple[float, float, LinearHead] | None = None
        for c, head in zip(
            cs, logistic_path(vectors, targets, weights, cs, multilabel=problem.multilabel), strict=True
        ):
            loss = 0.0 if chosen else problem.calibrated_loss(head(held_out))
            if best and loss > best[0]:
                break
            best = (loss, c, head)
        assert best is not None
        return best[1:]


def _require_time(context: Context, size: EncoderSize, float_seconds: float, texts: int) -> None:
    shortfall = (
        size.saving_seconds / 2
        + texts * float_seconds / 2
        - context.time_limit.seconds_left(float_seconds / 2)
    )
    if shortfall > 0:
        raise TooCostlyError("it does not fit the budget", shortfall)

"""`span` fine-tunes an encoder to extract aspects and rate them, and saves it to run without torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from textverdict.arrays import Floats
from textverdict.language.words import Span
from textverdict.models.contract import Context, ModelFiles, Problem
from textverdict.models.extractors import best_eagerness
from textverdict.models.neural.aspects.span_network import MarkedPassage, SpanNetwork, mark_passages, ratings
from textverdict.models.neural.encoder.defaults import EncoderSize, encoder_to_fine_tune
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer, require_encoder
from textverdict.models.neural.export.graph import export_encoder, require_exportable, write_graph
from textverdict.models.neural.export.quantise import quantise
from textverdict.models.neural.export.saving import (
    LEAST_AGREEMENT,
    SAMPLES_FOR_INT8,
    Int8Check,
    Int8Settings,
    check_int8,
    finish_folder,
    head_of,
    texts_to_check,
)
from textverdict.models.neural.learner import NeuralLearner
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.loop import TimeReserve, train_network
from textverdict.models.neural.training.recipe import EncoderRecipe, usual_encoder_rate
from textverdict.models.settings import setting
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.scorers import ONNX_FILE
from textverdict.runtime.span_scorer import rate, spans_in

_USUAL_EPOCHS, _MOST_EPOCHS, _STEPS_TO_SETTLE = 5, 20, 400
# On small data, a larger encoder for this many epochs rates better than a smaller one for the most.
_ENOUGH_EPOCHS = 8
_BASE_RATE = 3e-5
_EAGERNESS = (1.0, 0.0, 2.0)


@dataclass(frozen=True)
class SpanSettings(Int8Settings, EncoderRecipe):
    batch_size: int | None = 16
    max_pieces: int = setting(128, "a longer sentence is read in overlapping windows", low=16)
    dropout: float = setting(0.1, "before the head", low=0, high=0.95, search=[0.0, 0.1, 0.3])
    tag_weight: float = setting(
        0.5, "a word's tagging loss, beside an aspect's rating loss", low=0, search=(0.2, 2.0)
    )
    hide: float = setting(
        0.15,
        "share of aspect words masked in training, so that it finds terms that it never saw",
        low=0,
        high=1,
        search=[0.0, 0.15, 0.3],
    )
    eagerness: float | None = setting(
        None, "higher finds more aspects, and more false ones; auto goes by validation"
    )


class SpanLearner(NeuralLearner[SpanSettings]):
    settings_type = SpanSettings

    def plan(self, problem: Problem, context: Context) -> SpanSettings:
        settings, texts = self.settings, len(problem.train)
        to_settle = math.ceil(_STEPS_TO_SETTLE * (settings.batch_size or 32) / texts)
        epochs = settings.epochs or min(max(_USUAL_EPOCHS, to_settle), _MOST_EPOCHS)
        # One pass serves all of a text's aspects, and has no limit on its length.
        passes = (settings.epochs or min(epochs, _ENOUGH_EPOCHS)) * texts / problem.train.examples
        encoder = settings.encoder or encoder_to_fine_tune(
            problem, context, passes, 100_000, for_tagging=True
        )
        return replace(settings, encoder=require_encoder(encoder).name, epochs=epochs)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        machine, files = Machine.of(context.hardware), fetch_encoder(self.settings.encoder or "")
        with machine.working():
            torch.manual_seed(problem.seed)
            encoder, tokenizer = Encoder.load(files.folder), load_tokenizer(files)
            require_exportable(encoder, files.name)
            encoder.freeze(self.settings.freeze)
            settings = replace(
                self.settings,
                encoder_rate=self.settings.encoder_rate or usual_encoder_rate(encoder.width, _BASE_RATE),
            )
            limit = min(settings.max_pieces, encoder.reach)
            train, validation = (
                mark_passages(part, tokenizer, limit) for part in (problem.train, problem.validation)
            )
            inputs = [example.passage.tokens for example in train + validation]
            tokenizer.warn_if_foreign(inputs, files.name)
            network = SpanNetwork(
                encoder,
                len(problem.labels),
                dropout=settings.dropout,
                tag_weight=settings.tag_weight,
                hide=settings.hide,
                mask=tokenizer.mask,
            ).to(machine.device)

            size = EncoderSize(files.name, encoder.depth, encoder.width)
            scoring = size.scoring_seconds(
                float(np.mean([len(tokens) for tokens in inputs])), machine.threads
            )
            checked = (validation + train)[: max(texts_to_check(problem, context, scoring), len(validation))]
            # Each is run in float32 and in int8, and the test texts once to rate and once to find.
            reserve = TimeReserve(
                size.saving_seconds + 2 * scoring * len(checked),
                1.2 * scoring * len(train) / problem.train.examples,
            )
            with encoder.training_only(
                [tokenizer.mask, *(token for tokens in inputs for token in tokens.ids)]
            ):
                outcome = train_network(
                    network, train, validation, settings, problem, context, machine, reserve
                )

            outputs = network.outputs(checked)
            eagerness = settings.eagerness
            if eagerness is None:
                eagerness = best_eagerness(
                    problem.validation, _EAGERNESS, lambda value: _found(problem, validation, outputs, value)
                )
            graph, path, head = export_encoder(encoder, "none"), folder / ONNX_FILE, head_of(network.head)
            check = Int8Check(bool(settings.int8), "")
            if settings.int8 is not False:
                write_graph(quantise(graph, inputs[:SAMPLES_FOR_INT8], context.hardware.threads), path)
            if settings.int8 is None:
                quantised = OnnxEncoder(path, context.hardware.threads).each(
                    [e.passage.tokens for e in checked], head
                )
                check = _check_int8(checked, len(validation), outputs, quantised, eagerness, problem)
            if not check.passed:
                write_graph(graph, path)
        config = {"max_pieces": limit, "eagerness": eagerness}
        recipe = replace(outcome.recipe, eagerness=eagerness)
        fitted = finish_folder(folder, files, encoder, tokenizer, head, recipe, outcome.training, check)
        return replace(fitted, scorer="span", config=fitted.config | config)


def _found(
    problem: Problem, validation: Sequence[MarkedPassage], outputs: Sequence[Floats], eagerness: float
) -> list[list[Span]]:
    by_text: dict[str, list[Span]] = {}
    for example, output in zip(validation, outputs, strict=False):
        by_text.setdefault(example.text, []).extend(spans_in(example.passage, output, eagerness))
    return [by_text[text] for text in problem.validation.texts]


def _check_int8(
    checked: Sequence[MarkedPassage],
    validating: int,
    exact: Sequence[Floats],
    quantised: Sequence[Floats],
    eagerness: float,
    problem: Problem,
) -> Int8Check:
    """Check that int8 keeps both the ratings and the extracted spans."""

    def rated(outputs: Sequence[Floats]) -> Floats:
        training = zip(checked[validating:], outputs[validating:], strict=True)
        more = [rate(e.passage, output, span) for e, output in training for _, span in e.rated]
        return np.array([*ratings(checked[:validating], outputs[:validating], len(problem.labels)), *more])

    def found(outputs: Sequence[Floats]) -> set[tuple[int, Span]]:
        return {
            (n, span) for n, e in enumerate(checked) for span in spans_in(e.passage, outputs[n], eagerness)
        }

    if not len(logits := rated(exact)):
        return Int8Check(False, "Kept in float32, as no aspect was at hand to check int8 on.")
    check, before, after = check_int8(logits, rated(quantised), problem), found(exact), found(quantised)
    same = 1 - len(before ^ after) / max(len(before) + len(after), 1)
    figures = {**(check.figures or {}), "span_agreement": same}
    if check.passed and same < LEAST_AGREEMENT:
        return Int8Check(False, f"Kept in float32, as int8 found only {same:.1%} the same spans.", figures)
    return replace(check, figures=figures)

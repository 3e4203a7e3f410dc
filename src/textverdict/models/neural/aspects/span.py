"""`span` fine-tunes an encoder to extract aspects and rate them, and saves it to run without torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from textverdict.arrays import Floats
from textverdict.errors import InputError
from textverdict.language.words import Span
from textverdict.models.contract import Context, ModelFiles, Problem
from textverdict.models.extractors import best_eagerness
from textverdict.models.neural.aspects.opinion_examples import opinion_examples
from textverdict.models.neural.aspects.opinion_network import OpinionNetwork
from textverdict.models.neural.aspects.span_network import (
    MarkedPassage,
    SpanNetwork,
    ratings,
    tagged_examples,
)
from textverdict.models.neural.aspects.span_start import StartingModel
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
from textverdict.models.neural.training.adversary import push_if_time_allows
from textverdict.models.neural.training.loop import TimeReserve, train_network
from textverdict.models.neural.training.recipe import EncoderRecipe, usual_encoder_rate
from textverdict.models.settings import setting
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.opinion_scorer import PASSAGES_AT_ONCE
from textverdict.runtime.scorer_names import OPINION_SCORER
from textverdict.runtime.scorers import ONNX_FILE
from textverdict.runtime.span_scorer import ScoredPassage
from textverdict.runtime.tokens import EncoderTokenizer


class _Pace(NamedTuple):
    usual_epochs: int
    # Small data gets more epochs, up to this many, so that it has `steps_to_settle`.
    most_epochs: int
    steps_to_settle: int
    rate: float  # for an encoder of the base width


_FROM_AN_ENCODER, _FROM_A_MODEL = _Pace(5, 20, 400, 3e-5), _Pace(3, 8, 100, 2e-5)
# A larger encoder for this many epochs rates better than a smaller one for its whole schedule.
_ENOUGH_ON_LARGE_DATA, _ENOUGH_ON_SMALL_DATA = 3, 8
# A long text is read whole, in windows.
_ANY_LENGTH = 100_000
_TAGGED_EAGERNESS, _LINKED_EAGERNESS = (1.0, 0.0, 2.0), (0.0, -0.5, 0.5)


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
    start_from: str | None = setting(None, "a span model to go on from, such as ready:reviews")
    untouched: bool = setting(False, "score the model of start_from as it is, with no training")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start_from and self.encoder:
            raise InputError(f"{self.start_from} brings its own encoder. Leave out encoder={self.encoder}.")


class SpanLearner(NeuralLearner[SpanSettings]):
    settings_type = SpanSettings

    def check(self, hardware: Hardware) -> None:
        super().check(hardware)
        if self.settings.start_from:
            StartingModel(self.settings.start_from, hardware)
        elif self.settings.untouched:
            raise InputError("untouched=true needs a model. Name one with --from or start_from=.")

    def plan(self, problem: Problem, context: Context) -> SpanSettings:
        settings, texts = self.settings, len(problem.train)
        if settings.untouched:
            return settings
        pace = _FROM_A_MODEL if settings.start_from else _FROM_AN_ENCODER
        to_settle = math.ceil(pace.steps_to_settle * (settings.batch_size or 32) / texts)
        epochs = settings.epochs or min(max(pace.usual_epochs, to_settle), pace.most_epochs)
        if settings.start_from:
            return replace(settings, epochs=epochs)
        enough = settings.epochs or min(max(to_settle, _ENOUGH_ON_LARGE_DATA), _ENOUGH_ON_SMALL_DATA)
        encoder = settings.encoder or encoder_to_fine_tune(
            problem, context, enough, _ANY_LENGTH, for_tagging=True
        )
        if settings.budget_may_add_adversary:
            push = push_if_time_allows(encoder, problem, context, epochs, _ANY_LENGTH, for_tagging=True)
            settings = replace(settings, adversary=push)
        return replace(settings, encoder=require_encoder(encoder).name, epochs=epochs)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        machine, name = Machine.of(context.hardware), self.settings.start_from
        start = StartingModel(name, context.hardware) if name else None
        if start and self.settings.untouched:
            return start.copy_untouched(problem.labels, self.settings, folder)
        files = start.files if start else fetch_encoder(self.settings.encoder or "")
        with machine.working():
            torch.manual_seed(problem.seed)
            encoder = start.encoder() if start else Encoder.load(files.folder)
            tokenizer = start.tokenizer() if start else load_tokenizer(files)
            require_exportable(encoder, files.name)
            encoder.freeze(self.settings.freeze)
            usual_rate = usual_encoder_rate(
                encoder.width, (_FROM_A_MODEL if start else _FROM_AN_ENCODER).rate
            )
            settings = replace(self.settings, encoder_rate=self.settings.encoder_rate or usual_rate)
            limit = min(settings.max_pieces, encoder.reach)
            network, train, validation = self._network_and_examples(problem, encoder, tokenizer, limit, start)
            if start:
                start.load_heads(network, problem.labels)
            network.to(machine.device)
            inputs = [example.passage.tokens for example in train + validation]
            tokenizer.warn_if_foreign(inputs, files.name)

            size = EncoderSize(files.name, encoder.depth, encoder.width)
            scoring = size.mean_scoring_seconds(inputs, machine.threads)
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

            exact, eagerness = network.scored(checked), settings.eagerness
            if eagerness is None:
                candidates = _LINKED_EAGERNESS if isinstance(network, OpinionNetwork) else _TAGGED_EAGERNESS
                eagerness = best_eagerness(
                    problem.validation, candidates, lambda value: _found(problem, validation, exact, value)
                )
            graph, path, head = export_encoder(encoder, "none"), folder / ONNX_FILE, head_of(network.head)
            check = Int8Check(bool(settings.int8), "")
            if settings.int8 is not False:
                write_graph(quantise(graph, inputs[:SAMPLES_FOR_INT8], context.hardware.threads), path)
            if settings.int8 is None:
                quantised = _scored_by(OnnxEncoder(path, context.hardware.threads), network, checked)
                check = _check_int8(checked, len(validation), exact, quantised, eagerness, problem)
            if not check.passed:
                write_graph(graph, path)
        recipe, training = (
            replace(outcome.recipe, eagerness=eagerness),
            replace(outcome.training, encoder=files.name),
        )
        fitted = finish_folder(folder, files, encoder, tokenizer, head, recipe, training, check)
        fitted = replace(
            fitted, scorer="span", config=fitted.config | {"max_pieces": limit, "eagerness": eagerness}
        )
        if isinstance(network, OpinionNetwork):
            network.opinion_heads().save(folder)
            config = fitted.config | {"opinions": network.knows_opinions}
            fitted = replace(fitted, scorer=OPINION_SCORER, config=config)
        if start:
            fitted = replace(
                fitted, encoder_revision=start.manifest.encoder_revision, licences=start.manifest.licences
            )
        return fitted

    def _network_and_examples(
        self,
        problem: Problem,
        encoder: Encoder,
        tokenizer: EncoderTokenizer,
        limit: int,
        start: StartingModel | None,
    ) -> tuple[SpanNetwork | OpinionNetwork, list[Any], list[Any]]:
        """Tag words, unless there are opinions to learn or a starting model's heads for them to keep."""
        settings, labels = self.settings, problem.labels
        shared: dict[str, Any] = {"dropout": settings.dropout, "hide": settings.hide, "mask": tokenizer.mask}
        if problem.train.opinions is None and not (start and start.has_opinion_heads):
            return (
                SpanNetwork(encoder, len(labels), tag_weight=settings.tag_weight, **shared),
                tagged_examples(problem.train, tokenizer, limit),
                tagged_examples(problem.validation, tokenizer, limit),
            )
        train = start.with_opinions(problem.train, labels) if start else problem.train
        network = OpinionNetwork(encoder, len(labels), **shared)
        network.knows_opinions = train.opinions is not None
        return (
            network,
            opinion_examples(train, labels, tokenizer, limit),
            opinion_examples(problem.validation, labels, tokenizer, limit),
        )


def _found(
    problem: Problem, validation: Sequence[MarkedPassage], scored: Sequence[ScoredPassage], eagerness: float
) -> list[list[Span]]:
    by_text: dict[str, list[Span]] = {}
    for example, passage in zip(validation, scored, strict=False):
        by_text.setdefault(example.text, []).extend(passage.find_aspects(eagerness))
    return [by_text[text] for text in problem.validation.texts]


def _scored_by(
    exported: OnnxEncoder, network: SpanNetwork | OpinionNetwork, examples: Sequence[MarkedPassage]
) -> list[ScoredPassage]:
    head, scored = head_of(network.head), list[ScoredPassage]()
    for start in range(0, len(examples), PASSAGES_AT_ONCE):
        passages = [example.passage for example in examples[start : start + PASSAGES_AT_ONCE]]
        scored += map(network.decode, passages, exported.each([passage.tokens for passage in passages], head))
    return scored


def _check_int8(
    checked: Sequence[MarkedPassage],
    validating: int,
    exact: Sequence[ScoredPassage],
    quantised: Sequence[ScoredPassage],
    eagerness: float,
    problem: Problem,
) -> Int8Check:
    """Check that int8 keeps both the ratings and the extracted aspects."""

    def rated(scored: Sequence[ScoredPassage]) -> Floats:
        training = zip(checked[validating:], scored[validating:], strict=True)
        more = [passage.rate(span) for example, passage in training for _, span in example.rated]
        return np.array([*ratings(checked[:validating], scored[:validating], len(problem.labels)), *more])

    def found(scored: Sequence[ScoredPassage]) -> set[tuple[int, Span]]:
        return {(n, span) for n, passage in enumerate(scored) for span in passage.find_aspects(eagerness)}

    if not len(logits := rated(exact)):
        return Int8Check(False, "Kept in float32, as no aspect was at hand to check int8 on.")
    check, before, after = check_int8(logits, rated(quantised), problem), found(exact), found(quantised)
    same = 1 - len(before ^ after) / max(len(before) + len(after), 1)
    figures = {**(check.figures or {}), "span_agreement": same}
    if check.passed and same < LEAST_AGREEMENT:
        return Int8Check(False, f"Kept in float32, as int8 found only {same:.1%} the same spans.", figures)
    return replace(check, figures=figures)

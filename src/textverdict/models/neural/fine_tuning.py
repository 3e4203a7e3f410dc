"""The `bert` model fine-tunes an encoder under a linear head."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from textverdict.arrays import Floats
from textverdict.evaluation.calibration import to_logits
from textverdict.models.contract import Context, Encodings, ModelFiles, Problem
from textverdict.models.default_encoders import frozen_encoder, has_long_texts
from textverdict.models.familiarity import rows_of_each_label
from textverdict.models.neural.encoder.defaults import (
    EncoderSize,
    encoder_to_fine_tune,
    rows_worth_tokenising,
)
from textverdict.models.neural.encoder.network import (
    Encoder,
    Pooling,
    depth_and_width,
    load_for_texts,
    require_encoder,
)
from textverdict.models.neural.export.frozen import FrozenEncoder
from textverdict.models.neural.export.graph import export_encoder, require_exportable, write_graph
from textverdict.models.neural.export.quantise import quantise
from textverdict.models.neural.export.saving import (
    SAMPLES_FOR_INT8,
    ExportSettings,
    Int8Check,
    check_int8,
    finish_folder,
    for_whole_texts,
    head_of,
    texts_to_check,
)
from textverdict.models.neural.learner import NeuralLearner
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.text_network import TextNetwork, usual_pooling
from textverdict.models.neural.training.adversary import push_if_time_allows
from textverdict.models.neural.training.loop import TimeReserve, train_network
from textverdict.models.neural.training.pacing import STEPS_TO_SETTLE
from textverdict.models.neural.training.recipe import EncoderRecipe, usual_encoder_rate
from textverdict.models.neural.training.step import network_outputs
from textverdict.models.settings import setting
from textverdict.runtime.embedder import Embedder
from textverdict.runtime.features import cleaned_texts
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.scorers import ONNX_FILE, LinearHead
from textverdict.runtime.tokens import EncoderTokenizer, Tokens

_SMALL_DATA, _MANY_LABELS = 2000, 20
_MOST_EPOCHS = 8
# The head is probed on so many rows for each label.
_PROBED, _PROBED_IF_SHORTENED = 150, 60
_SEEN_PER_SAMPLED, _FEWEST_SAMPLED, _MOST_SAMPLED = 20, 64, 2000


@dataclass(frozen=True)
class BertSettings(ExportSettings, EncoderRecipe):
    batch_size: int | None = None
    pooling: Pooling | None = setting(
        None, "what stands for a text; auto is a sentence encoder's own pooling, and otherwise first"
    )
    prompt: bool = setting(True, "put the encoder's own prompt, if it has one, before each text")
    dropout: float = setting(0.1, "before the head", low=0, high=0.95, search=[0.0, 0.1, 0.3])
    layers: int | None = setting(None, "keep only so many of the encoder's lowest layers", low=1)
    probe: bool | None = setting(
        None, "fit the head to the frozen encoder first; auto does for many labels and a sentence encoder"
    )
    rows: int | None = setting(None, "how many training rows to draw from; a budget sets it", low=1)
    start_from: str | None = setting(
        None, "a saved bert model of the same encoder to go on from; --from sets it"
    )


class Bert(NeuralLearner[BertSettings]):
    settings_type = BertSettings

    def plan(self, problem: Problem, context: Context) -> BertSettings:
        settings, examples = self.settings, problem.train.examples
        # Long texts keep the cores busy even in a small batch, which gives more steps in the same time.
        batch_size = settings.batch_size or (16 if examples < _SMALL_DATA or has_long_texts(problem) else 32)
        has_many_labels = len(problem.labels) > _MANY_LABELS and not problem.multilabel
        usual = 5 if has_many_labels else 3
        epochs = settings.epochs or min(
            max(usual, math.ceil(STEPS_TO_SETTLE * batch_size / examples)), _MOST_EPOCHS
        )
        # Where data is plentiful, a larger encoder for fewer passes scores better.
        enough = epochs if settings.epochs or examples < 10 * _SMALL_DATA else 1.5
        encoder = settings.encoder or (
            frozen_encoder(problem)
            if settings.layers
            else encoder_to_fine_tune(problem, context, enough, settings.max_pieces)
        )
        if settings.budget_may_add_adversary and not settings.layers:
            push = push_if_time_allows(encoder, problem, context, epochs, settings.max_pieces)
            settings = replace(settings, adversary=push)
        files = require_encoder(encoder)
        depth, width = depth_and_width(files)
        pooling = settings.pooling or usual_pooling(files, width)
        # Given steps are a replay, which must draw from the same rows whatever the budget.
        if not settings.rows and not settings.steps:
            size = EncoderSize(files.id, min(depth, settings.layers or depth), width)
            settings = replace(
                settings, rows=rows_worth_tokenising(problem, context, size, settings.max_pieces)
            )
        if settings.probe is None and has_many_labels and files.made_for_sentences and pooling != "first":
            settings = replace(settings, probe=True)
        return replace(settings, encoder=files.name, epochs=epochs, batch_size=batch_size, pooling=pooling)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        machine, files = Machine.of(context.hardware), fetch_encoder(self.settings.encoder or "")
        with machine.working():
            torch.manual_seed(problem.seed)
            encoder, tokenizer = load_for_texts(
                files, self.settings.pooling or "first", prompt=self.settings.prompt
            )
            encoder.shorten(self.settings.layers or encoder.depth)
            require_exportable(encoder, files.id)
            settings = replace(
                self.settings, encoder_rate=self.settings.encoder_rate or usual_encoder_rate(encoder.width)
            )
            limit = min(settings.max_pieces, encoder.reach)
            # The split has shuffled the rows, so any first part of them is a fair sample.
            train, validation = (
                tokenizer.texts(cleaned_texts(items, settings.clean), limit)
                for items in (problem.train.items()[: settings.rows], problem.validation.items())
            )
            if len(train) == problem.train.examples:
                settings = replace(settings, rows=None)
            tokenizer.warn_if_foreign(train, files.id)
            network = self._network(encoder, problem)
            if settings.start_from:
                network.take_weights(settings.start_from, problem.labels)
            elif settings.probe:
                vectors = _frozen_vectors(network, train, settings, problem, context)
                network.fit_head(vectors, problem, settings.class_weights)
            network.to(machine.device)

            size = EncoderSize(files.id, encoder.depth, encoder.width)
            scoring = size.mean_scoring_seconds(train, machine.threads)
            checked = (
                (validation + train)[: texts_to_check(problem, context, scoring)]
                if settings.int8 is None
                else []
            )
            # int8 takes half of float32's time, and the loop leaves float32 logits for the validation rows.
            saving = size.saving_seconds + scoring * (
                0.5 * len(validation) + 1.5 * max(len(checked) - len(validation), 0)
            )
            with encoder.training_only(token for text in train + validation for token in text.ids):
                reserve = TimeReserve(saving, 0.6 * scoring)
                outcome = train_network(
                    network,
                    train,
                    validation,
                    settings,
                    problem,
                    context,
                    machine,
                    reserve,
                    problem.train.examples,
                )

            known = outcome.validation_logits[: len(checked)]
            exact = np.concatenate(
                [known, network_outputs(network, checked[len(known) :], len(problem.labels))]
            )
            head = head_of(network.head)
            check, logits, saved = self._export(
                network, head, tokenizer, problem, context, folder, train, validation, exact
            )
        # A sample is enough for the labels' centres, and costs a hundredth of what training did.
        targets = problem.targets[: len(train)]
        affordable = min(outcome.training.examples_seen // _SEEN_PER_SAMPLED, _MOST_SAMPLED)
        rows = rows_of_each_label(targets, max(affordable, _FEWEST_SAMPLED, 2 * len(problem.labels)))
        encodings = Encodings(
            saved.vectors([train[row] for row in rows]),
            targets[rows],
            lambda items: saved.vectors(tokenizer.texts(cleaned_texts(items, settings.clean), limit)),
        )
        fitted = finish_folder(
            folder, files, encoder, tokenizer, head, outcome.recipe, outcome.training, check
        )
        return for_whole_texts(replace(fitted, encodings=encodings), limit, settings.clean, train, logits)

    def _network(self, encoder: Encoder, problem: Problem) -> TextNetwork:
        encoder.freeze(self.settings.freeze)
        network = TextNetwork(
            encoder, self.settings.pooling or "first", len(problem.labels), self.settings.dropout
        )
        # Starting from the labels' shares spares the first steps from pushing the encoder to learn them.
        shares = (problem.targets.sum(axis=0) + 0.5) / (len(problem.targets) + 1)
        network.head.bias.data = torch.tensor(to_logits(shares, problem.multilabel), dtype=torch.float32)
        return network

    def _export(
        self,
        network: TextNetwork,
        head: LinearHead,
        tokenizer: EncoderTokenizer,
        problem: Problem,
        context: Context,
        folder: Path,
        train: list[Tokens],
        validation: list[Tokens],
        exact: Floats,
    ) -> tuple[Int8Check, Floats | None, Embedder]:
        """Write the ONNX file, which the embedder runs. `exact` has the checked texts' float32 logits."""
        graph, path = export_encoder(network.encoder, network.pooling), folder / ONNX_FILE
        check, logits, saved = Int8Check(bool(self.settings.int8), ""), None, None
        if self.settings.int8 is not False:
            write_graph(quantise(graph, train[:SAMPLES_FOR_INT8], context.hardware.threads), path)
        if self.settings.int8 is None:
            saved = Embedder.from_onnx(path, tokenizer, context.hardware.threads)
            quantised = head(saved.vectors((validation + train)[: len(exact)]))
            check = check_int8(exact, quantised, problem)
            if len(exact) >= len(validation):
                logits = (quantised if check.passed else exact)[: len(validation)]
        if not check.passed:
            saved = None
            write_graph(graph, path)
        return check, logits, saved or Embedder.from_onnx(path, tokenizer, context.hardware.threads)


def _frozen_vectors(
    network: TextNetwork, train: Sequence[Tokens], settings: BertSettings, problem: Problem, context: Context
) -> Floats:
    """Return the first rows' vectors. A whole encoder's are `embedding`'s, which may have left them."""
    machine, files = Machine.of(context.hardware), fetch_encoder(settings.encoder or "")
    if settings.layers:
        with machine.autocast():
            return network.to(machine.device).vectors(train[: _PROBED_IF_SHORTENED * len(problem.labels)])
    is_own = network.pooling == usual_pooling(files, network.encoder.width) != "first"
    frozen = FrozenEncoder.shared(files.name, context, "own" if is_own else network.pooling, settings.prompt)
    return frozen.embedder(int8=machine.device.type == "cpu").vectors(train[: _PROBED * len(problem.labels)])

"""`AspectLearner` trains any aspect network, so an architecture defines only its settings and layers."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from torch import nn

from textverdict.language.parses import NO_PARSER, default_parser, require_pipeline
from textverdict.models.contract import Context, ModelFiles, Problem
from textverdict.models.neural.aspects.inputs import AspectBatch, AspectExample, NetworkParts
from textverdict.models.neural.aspects.parse_cache import CachedParser
from textverdict.models.neural.aspects.scorer import BatchingNetwork, preprocessor_for, save_network
from textverdict.models.neural.aspects.settings import (
    AspectRecipe,
    WithParser,
    WithWordVectors,
    reads_an_encoder,
)
from textverdict.models.neural.aspects.word_vectors import (
    FROM_ENCODER,
    ListedVectors,
    TokenVectors,
    WordVectors,
    require_word_vectors,
)
from textverdict.models.neural.encoder.defaults import EncoderSize, encoder_to_fine_tune
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer, require_encoder
from textverdict.models.neural.learner import NeuralLearner
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.loop import Outcome, TimeReserve, train_network
from textverdict.models.neural.training.recipe import EncoderRecipe, usual_encoder_rate
from textverdict.models.neural.training.step import encoder_of
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import EncoderFiles, fetch_encoder
from textverdict.runtime.tokens import EncoderTokenizer

S = TypeVar("S", bound=AspectRecipe)
_EPOCHS_TO_TRAIN_WELL = 4


class AspectLearner(NeuralLearner[S]):
    # The network is built as network_type(settings, parts), and maps an AspectBatch to logits.
    network_type: ClassVar[type[nn.Module]]
    base_encoder_rate: ClassVar[float] = 2e-5

    def check(self, hardware: Hardware) -> None:
        super().check(hardware)
        if isinstance(self.settings, WithParser) and self.settings.parser not in (None, NO_PARSER):
            require_pipeline(self.settings.parser or "")
        if isinstance(self.settings, WithWordVectors):
            require_word_vectors(self.settings.word_vectors)

    def plan(self, problem: Problem, context: Context) -> S:
        settings = self.settings
        chosen: dict[str, Any] = {}
        if isinstance(settings, WithParser):
            chosen["parser"] = settings.parser or default_parser(problem.language)
            if chosen["parser"] != NO_PARSER:
                require_pipeline(chosen["parser"])
        if reads_an_encoder(settings):
            epochs = (
                min(settings.epochs or 1, _EPOCHS_TO_TRAIN_WELL) if isinstance(settings, EncoderRecipe) else 0
            )
            named = getattr(settings, "encoder", None)
            encoder = named or encoder_to_fine_tune(problem, context, epochs, settings.max_length)
            chosen["encoder"] = require_encoder(encoder).name
        return replace(settings, **chosen)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        machine, settings = Machine.of(context.hardware), self.settings
        with machine.working():
            files = fetch_encoder(getattr(settings, "encoder", "")) if reads_an_encoder(settings) else None
            torch.manual_seed(problem.seed)
            source, tokenizer = (Encoder.load(files.folder), load_tokenizer(files)) if files else (None, None)
            encoder = source if isinstance(settings, EncoderRecipe) else None
            parser_name = getattr(settings, "parser", None)
            parser = (
                context.sharing(("parser", parser_name), lambda: CachedParser(parser_name))
                if parser_name
                else None
            )
            preprocessor = preprocessor_for(settings, encoder, tokenizer, parser)
            parses = context.sharing(("parses", parser_name), dict[Any, Any])
            train, validation = (
                preprocessor.examples(part.items(), parses) for part in (problem.train, problem.validation)
            )
            vectors = self._word_vectors(source, tokenizer, train)
            tags = tuple(sorted({tag for e in train if e.parse for tag in e.parse.tags}))
            relations = tuple(sorted({label for e in train if e.parse for label in e.parse.relations}))

            torch.manual_seed(problem.seed)
            parts = NetworkParts(
                len(problem.labels), vectors.table.shape[1] if vectors else 0, encoder, tags, relations
            )
            runner = BatchingNetwork(self.network_type(settings, parts), tokenizer, vectors, machine.device)
            outcome = self._train(runner, files, tokenizer, train, validation, problem, context, machine)
        save_network(runner.network, folder, tokenizer, vectors, parser)
        cut = sum(example.truncated for example in train)
        notes = (f"{cut:,} training texts were cropped around their aspects.",) if cut else None
        config = {
            "network": self.name,
            # Every setting is stored, so that a later change of default leaves this model as it is.
            "settings": asdict(outcome.recipe),
            "labels": len(problem.labels),
            "unknown_piece": tokenizer.unknown if tokenizer else None,
            "parser": parser.version if parser else None,
            "tags": list(tags),
            "relations": list(relations),
        }
        logits = outcome.validation_logits if len(outcome.validation_logits) == len(validation) else None
        training = replace(outcome.training, encoder=files.id if files else None, notes=notes)
        return ModelFiles(
            "aspect-network",
            config,
            outcome.recipe,
            training,
            logits,
            encoder_revision=files.revision if files else None,
            licences=files.licences if files else {},
        )

    def _word_vectors(
        self, encoder: Encoder | None, tokenizer: EncoderTokenizer | None, train: Sequence[AspectExample]
    ) -> WordVectors | None:
        if not isinstance(self.settings, WithWordVectors):
            return None
        if self.settings.word_vectors == FROM_ENCODER and encoder and tokenizer:
            return TokenVectors.of(encoder, tokenizer)
        return ListedVectors.read(
            self.settings.word_vectors, {word for example in train for word in example.words}
        )

    def _train(
        self,
        runner: BatchingNetwork,
        files: EncoderFiles | None,
        tokenizer: EncoderTokenizer | None,
        train: list[AspectExample],
        validation: list[AspectExample],
        problem: Problem,
        context: Context,
        machine: Machine,
    ) -> Outcome[S]:
        settings, encoder = self.settings, encoder_of(runner)
        if not (isinstance(settings, EncoderRecipe) and encoder and tokenizer and files):
            return train_network(
                runner, train, validation, settings, problem, context, machine, TimeReserve(1.5, 0.002)
            )
        encoder.freeze(settings.freeze)
        rate: dict[str, Any] = {
            "encoder_rate": settings.encoder_rate or usual_encoder_rate(encoder.width, self.base_encoder_rate)
        }
        inputs = AspectBatch(train + validation, tokenizer, None, torch.device("cpu")).pairs
        tokenizer.warn_if_foreign(inputs, files.id)
        size = EncoderSize(files.id, encoder.depth, encoder.width)
        scoring = size.mean_scoring_seconds(inputs, machine.threads) + 0.003
        reserve = TimeReserve(size.saving_seconds / 4 + 2.5, scoring)
        with encoder.training_only(token for pair in inputs for token in pair.ids):
            return train_network(
                runner, train, validation, replace(self.settings, **rate), problem, context, machine, reserve
            )

"""Training, saving and running any aspect network. An architecture gives only its settings and its layers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from textverdict.data.dataset import Item
from textverdict.errors import InputError
from textverdict.language.parses import NO_PARSER, Parser, default_parser, require_pipeline
from textverdict.models.catalogue import CATALOGUE, learner_type
from textverdict.models.contract import Fitted, Job, Learner
from textverdict.models.neural.aspect_inputs import AspectBatch, AspectExample, Preparer
from textverdict.models.neural.defaults import Size, encoder_to_fine_tune
from textverdict.models.neural.encoder import FOLDER, Encoder, load_splitter, require_encoder
from textverdict.models.neural.hub import EncoderFiles, fetch_encoder
from textverdict.models.neural.loop import Afterwards, Outcome, train_network
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.recipe import EncoderRecipe, Recipe, usual_encoder_rate
from textverdict.models.neural.step import encoder_of, network_outputs
from textverdict.models.neural.word_vectors import (
    FROM_ENCODER,
    ListedVectors,
    PieceVectors,
    WordVectors,
    load_word_vectors,
    require_word_vectors,
)
from textverdict.models.settings import Settings, setting
from textverdict.records import from_json
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.pieces import PieceSplitter
from textverdict.runtime.scorers import Output

_WEIGHTS, _PARSER = "network.safetensors", "parser"
_EPOCHS_TO_TRAIN_WELL = 4


@dataclass(frozen=True)
class AspectRecipe(Recipe):
    max_length: int = setting(
        128, "pieces, or words without an encoder; a longer text is cropped around the aspect", low=16
    )
    lowercase: bool = setting(True, "lower-case the text")


@dataclass(frozen=True)
class WithWordVectors(Settings):
    word_vectors: str = setting(
        FROM_ENCODER, "encoder, a spaCy pipeline with vectors, or a GloVe, word2vec or fastText text file"
    )
    encoder: str | None = setting(None, "a Hugging Face id or a folder; auto goes by language and budget")


@dataclass(frozen=True)
class WithParser(Settings):
    parser: str | None = setting(
        None, "a spaCy pipeline's name or folder, or none to link each word to its neighbours"
    )


S = TypeVar("S", bound=AspectRecipe)


@dataclass(frozen=True)
class Parts:
    """What an architecture is built from. Its settings' base classes say which parts it gets."""

    labels: int
    vector_width: int = 0
    pretrained: Encoder | None = None

    @property
    def encoder(self) -> Encoder:
        assert self.pretrained is not None, "this network's settings are no EncoderRecipe"
        return self.pretrained


class _OverExamples(nn.Module):
    """An architecture as the loop calls it: on a list of examples."""

    def __init__(
        self,
        network: nn.Module,
        splitter: PieceSplitter | None,
        vectors: WordVectors | None,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.network, self._context = network.to(device), (splitter, vectors, device)

    def forward(self, examples: Sequence[AspectExample]) -> Tensor:
        logits: Tensor = self.network(AspectBatch(examples, *self._context))
        return logits


class AspectLearner(Learner[S]):
    # Built as network_type(settings, parts); maps an AspectBatch to logits.
    network_type: ClassVar[type[nn.Module]]
    base_encoder_rate: ClassVar[float] = 2e-5

    def check(self, hardware: Hardware) -> None:
        Machine.of(hardware)
        if encoder := getattr(self.settings, "encoder", None):
            require_encoder(encoder)
        if isinstance(self.settings, WithParser) and self.settings.parser not in (None, NO_PARSER):
            require_pipeline(self.settings.parser or "")
        if isinstance(self.settings, WithWordVectors):
            require_word_vectors(self.settings.word_vectors)

    def plan(self, job: Job) -> S:
        settings = self.settings
        chosen: dict[str, Any] = {}
        if isinstance(settings, WithParser):
            chosen["parser"] = settings.parser or default_parser(job.language)
            if chosen["parser"] != NO_PARSER:
                require_pipeline(chosen["parser"])
        if _reads_an_encoder(settings) and not getattr(settings, "encoder", None):
            epochs = (
                min(settings.epochs or 1, _EPOCHS_TO_TRAIN_WELL) if isinstance(settings, EncoderRecipe) else 0
            )
            chosen["encoder"] = require_encoder(encoder_to_fine_tune(job, epochs, settings.max_length)).name
        return replace(settings, **chosen)

    def fit(self, job: Job, folder: Path) -> Fitted:
        machine, settings = Machine.of(job.hardware), self.settings
        with machine.working():
            files = fetch_encoder(getattr(settings, "encoder", "")) if _reads_an_encoder(settings) else None
            torch.manual_seed(job.seed)
            source, splitter = (Encoder.load(files.folder), load_splitter(files)) if files else (None, None)
            encoder = source if isinstance(settings, EncoderRecipe) else None
            parser_name = getattr(settings, "parser", None)
            parser = (
                job.sharing(("parser", parser_name), lambda: Parser(parser_name)) if parser_name else None
            )
            preparer = _preparer(settings, encoder, splitter, parser)
            parses = job.sharing(("parses", parser_name), dict[Any, Any])
            train, validation = (
                preparer.examples(part.items(), parses) for part in (job.train, job.validation)
            )
            vectors = self._word_vectors(source, splitter, train)

            torch.manual_seed(job.seed)
            parts = Parts(len(job.labels), vectors.table.shape[1] if vectors else 0, encoder)
            runner = _OverExamples(self.network_type(settings, parts), splitter, vectors, machine.device)
            outcome = self._train(runner, files, splitter, train, validation, job, machine)
        _save(runner.network, folder, splitter, vectors, parser)
        cut = sum(example.truncated for example in train)
        notes = (f"{cut:,} training texts were cropped around their aspects.",) if cut else None
        config = {
            "network": next(
                entry.name
                for entry in CATALOGUE.values()
                if entry.learner.endswith(f":{type(self).__name__}")
            ),
            # Every setting, so that a later change of default leaves this model as it is.
            "settings": asdict(outcome.recipe),
            "labels": len(job.labels),
            "unknown_piece": splitter.unknown if splitter else None,
            "parser": parser.version if parser else None,
        }
        logits = outcome.validation_logits if len(outcome.validation_logits) == len(validation) else None
        training = replace(outcome.training, notes=notes)
        return Fitted(
            "aspect-network",
            config,
            outcome.recipe,
            training,
            logits,
            encoder_revision=files.revision if files else None,
        )

    def _word_vectors(
        self, encoder: Encoder | None, splitter: PieceSplitter | None, train: Sequence[AspectExample]
    ) -> WordVectors | None:
        if not isinstance(self.settings, WithWordVectors):
            return None
        if self.settings.word_vectors == FROM_ENCODER and encoder and splitter:
            return PieceVectors.of(encoder, splitter)
        return ListedVectors.read(
            self.settings.word_vectors, {word for example in train for word in example.words}
        )

    def _train(
        self,
        runner: _OverExamples,
        files: EncoderFiles | None,
        splitter: PieceSplitter | None,
        train: list[AspectExample],
        validation: list[AspectExample],
        job: Job,
        machine: Machine,
    ) -> Outcome[S]:
        settings, encoder = self.settings, encoder_of(runner)
        if not (isinstance(settings, EncoderRecipe) and encoder and splitter and files):
            return train_network(runner, train, validation, settings, job, machine, Afterwards(1.5, 0.002))
        encoder.freeze(settings.freeze)
        rate: dict[str, Any] = {
            "encoder_rate": settings.encoder_rate or usual_encoder_rate(encoder.width, self.base_encoder_rate)
        }
        inputs = AspectBatch(train + validation, splitter, None, torch.device("cpu")).pairs
        splitter.warn_if_foreign(inputs, files.name)
        size = Size(files.name, encoder.depth, encoder.width)
        scoring = (
            size.scoring_seconds(float(np.mean([len(pair) for pair in inputs])), machine.threads) + 0.003
        )
        afterwards = Afterwards(size.saving_seconds / 4 + 2.5, scoring)
        with encoder.training_only(piece for pair in inputs for piece in pair.ids):
            return train_network(
                runner, train, validation, replace(self.settings, **rate), job, machine, afterwards
            )


def _reads_an_encoder(settings: AspectRecipe) -> bool:
    return isinstance(settings, EncoderRecipe) or getattr(settings, "word_vectors", None) == FROM_ENCODER


def _preparer(
    settings: AspectRecipe, encoder: Encoder | None, splitter: PieceSplitter | None, parser: Parser | None
) -> Preparer:
    if encoder is None:
        return Preparer(settings.max_length, None, parser, settings.lowercase)
    return Preparer(min(settings.max_length, encoder.reach), splitter, parser, settings.lowercase)


def _own_weights(network: nn.Module) -> dict[str, Tensor]:
    """All but the encoder's, which has a folder of its own."""
    prefixes = tuple(f"{name}." for name, module in network.named_modules() if isinstance(module, Encoder))
    return {name: weights for name, weights in network.state_dict().items() if not name.startswith(prefixes)}


def _save(
    network: nn.Module,
    folder: Path,
    splitter: PieceSplitter | None,
    vectors: WordVectors | None,
    parser: Parser | None,
) -> None:
    save_file(
        {name: weights.cpu().clone() for name, weights in _own_weights(network).items()}, folder / _WEIGHTS
    )
    for part in (encoder_of(network), splitter, vectors):
        if part is not None:
            part.save(folder)
    if parser:
        parser.save(folder / _PARSER)


class AspectScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        kind: Any = learner_type(config["network"])
        settings = from_json(kind.settings_type, config["settings"])
        self._machine, self._labels = Machine.of(hardware), config["labels"]
        splitter = (
            PieceSplitter.load(folder, config["unknown_piece"]) if _reads_an_encoder(settings) else None
        )
        vectors = None
        if isinstance(settings, WithWordVectors):
            vectors = load_word_vectors(folder, splitter if settings.word_vectors == FROM_ENCODER else None)
        parser = None
        if config["parser"]:
            parser = Parser(NO_PARSER if config["parser"] == NO_PARSER else str(folder / _PARSER))
        with self._machine.working():
            encoder = Encoder.load(folder / FOLDER) if isinstance(settings, EncoderRecipe) else None
            network = kind.network_type(
                settings, Parts(self._labels, vectors.table.shape[1] if vectors else 0, encoder)
            )
        stored = load_file(folder / _WEIGHTS)
        if differing := stored.keys() ^ _own_weights(network).keys():
            raise InputError(
                f"{folder / _WEIGHTS} does not fit {config['network']}: {min(differing)} differs."
            )
        network.load_state_dict(stored, strict=False)
        self._preparer = _preparer(settings, encoder, splitter, parser)
        self._runner = _OverExamples(network, splitter, vectors, self._machine.device)

    def score(self, items: Sequence[Item]) -> Output:
        examples = self._preparer.examples(items)
        with self._machine.working():
            logits = network_outputs(self._runner, examples, self._labels)
        return Output(logits, np.array([example.truncated for example in examples], dtype=bool))

"""This module runs, saves and loads an aspect network with its tokenizer, vectors and parser."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from textverdict.data.dataset import Item
from textverdict.errors import InputError
from textverdict.language.parses import NO_PARSER, Parser
from textverdict.models.catalogue import learner_type
from textverdict.models.neural.aspects.inputs import AspectBatch, AspectExample, NetworkParts, Preprocessor
from textverdict.models.neural.aspects.settings import (
    AspectRecipe,
    WithParser,
    WithWordVectors,
    reads_an_encoder,
)
from textverdict.models.neural.aspects.word_vectors import FROM_ENCODER, WordVectors, load_word_vectors
from textverdict.models.neural.encoder.network import FOLDER, Encoder
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.recipe import EncoderRecipe
from textverdict.models.neural.training.step import encoder_of, network_outputs
from textverdict.records import from_json
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.prediction import Rewiring
from textverdict.runtime.scorers import Output
from textverdict.runtime.tokens import EncoderTokenizer

_WEIGHTS, _PARSER = "network.safetensors", "parser"


class BatchingNetwork(nn.Module):
    """This wrapper lets the training loop call an aspect network on a list of examples."""

    def __init__(
        self,
        network: nn.Module,
        tokenizer: EncoderTokenizer | None,
        vectors: WordVectors | None,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.network, self._context = network.to(device), (tokenizer, vectors, device)

    def forward(self, examples: Sequence[AspectExample]) -> Tensor:
        logits: Tensor = self.network(self.batch(examples))
        return logits

    def batch(self, examples: Sequence[AspectExample]) -> AspectBatch:
        return AspectBatch(examples, *self._context)


def preprocessor_for(
    settings: AspectRecipe, encoder: Encoder | None, tokenizer: EncoderTokenizer | None, parser: Parser | None
) -> Preprocessor:
    return Preprocessor(
        min(settings.max_length, encoder.reach) if encoder else settings.max_length,
        tokenizer if encoder else None,
        parser,
        settings.lowercase,
        parse_lowercased=isinstance(settings, WithParser) and settings.parse_lowercased,
    )


def _own_weights(network: nn.Module) -> dict[str, Tensor]:
    """Return all weights except the encoder's, which are saved in their own folder."""
    prefixes = tuple(f"{name}." for name, module in network.named_modules() if isinstance(module, Encoder))
    return {name: weights for name, weights in network.state_dict().items() if not name.startswith(prefixes)}


def save_network(
    network: nn.Module,
    folder: Path,
    tokenizer: EncoderTokenizer | None,
    vectors: WordVectors | None,
    parser: Parser | None,
) -> None:
    save_file(
        {name: weights.cpu().clone() for name, weights in _own_weights(network).items()}, folder / _WEIGHTS
    )
    for part in (encoder_of(network), tokenizer, vectors):
        if part is not None:
            part.save(folder)
    if parser:
        parser.save(folder / _PARSER)


class AspectScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        kind: Any = learner_type(config["network"])
        settings = from_json(kind.settings_type, config["settings"])
        self._machine, self._labels = Machine.of(hardware), config["labels"]
        tokenizer = (
            EncoderTokenizer.load(folder, config["unknown_piece"]) if reads_an_encoder(settings) else None
        )
        vectors = None
        if isinstance(settings, WithWordVectors):
            vectors = load_word_vectors(folder, tokenizer if settings.word_vectors == FROM_ENCODER else None)
        parser = None
        if config["parser"]:
            own = NO_PARSER if config["parser"] == NO_PARSER else str(folder / _PARSER)
            parser = Parser(config.get("other_parser", own))
        with self._machine.working():
            encoder = Encoder.load(folder / FOLDER) if isinstance(settings, EncoderRecipe) else None
            tags, relations = (tuple(config.get(key, ())) for key in ("tags", "relations"))
            parts = NetworkParts(
                self._labels, vectors.table.shape[1] if vectors else 0, encoder, tags, relations
            )
            network = kind.network_type(settings, parts)
        stored = load_file(folder / _WEIGHTS)
        if differing := stored.keys() ^ _own_weights(network).keys():
            raise InputError(
                f"{folder / _WEIGHTS} does not fit {config['network']}: {min(differing)} differs."
            )
        network.load_state_dict(stored, strict=False)
        self._preprocessor = preprocessor_for(settings, encoder, tokenizer, parser)
        self._runner = BatchingNetwork(network, tokenizer, vectors, self._machine.device)

    def score(self, items: Sequence[Item]) -> Output:
        examples = self._preprocessor.examples(items)
        with self._machine.working():
            logits = network_outputs(self._runner, examples, self._labels)
        return Output(logits, np.array([example.truncated for example in examples], dtype=bool))

    def rewiring(self, item: Item) -> Rewiring | None:
        """Show how the network changes the parse for the item's first aspect, if it changes parses."""
        network: Any = self._runner.network.eval()
        if not hasattr(network, "rewiring"):
            return None
        with self._machine.working(), torch.no_grad():
            found: Rewiring | None = network.rewiring(
                self._runner.batch(self._preprocessor.examples([item])[:1])
            )
        return found

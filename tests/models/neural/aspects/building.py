"""Building an aspect network and a batch for it, without training."""

import torch

from textverdict.data.dataset import Item
from textverdict.data.readers import parse_item
from textverdict.language.parses import Parser
from textverdict.models.catalogue import learner_for, parse_spec
from textverdict.models.neural.aspects.inputs import AspectBatch, NetworkParts, Preprocessor
from textverdict.models.neural.aspects.word_vectors import TokenVectors
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer
from textverdict.models.neural.training.recipe import EncoderRecipe
from textverdict.runtime.hub import fetch_encoder

SENTENCES = [
    ("the screen is lovely but the battery is awful", "battery"),
    ("our bedroom service was unbelievably poor today , honestly", "bedroom service"),
    ("soup", "soup"),
]


def build(spec, encoder_folder, sentences=SENTENCES, parser="none", vector_width=None):
    """The network in evaluation mode, and one batch."""
    learner, files = learner_for(parse_spec(spec)), fetch_encoder(str(encoder_folder))
    encoder, tokenizer = Encoder.load(files.folder), load_tokenizer(files)
    vectors = TokenVectors.of(encoder, tokenizer)
    torch.manual_seed(0)
    pretrained = encoder if isinstance(learner.settings, EncoderRecipe) else None
    network = learner.network_type(
        learner.settings, NetworkParts(3, vector_width or encoder.width, pretrained)
    )
    items = [
        Item(text, parse_item({"text": text, "aspects": [term]}).aspects[:1]) for text, term in sentences
    ]
    examples = Preprocessor(128, tokenizer, Parser(parser)).examples(items)
    return network.eval(), AspectBatch(examples, tokenizer, vectors, torch.device("cpu"))

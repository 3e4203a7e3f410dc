"""Building an aspect network and a batch for it, without training."""

import torch

from textverdict.data.dataset import Item
from textverdict.data.readers import parse_item
from textverdict.language.parses import Parser
from textverdict.models.catalogue import learner_for
from textverdict.models.neural.aspect_inputs import AspectBatch, Parts, Preparer
from textverdict.models.neural.encoder import Encoder, load_splitter
from textverdict.models.neural.hub import fetch_encoder
from textverdict.models.neural.recipe import EncoderRecipe
from textverdict.models.neural.word_vectors import PieceVectors
from textverdict.models.spec import Spec

SENTENCES = [
    ("the screen is lovely but the battery is awful", "battery"),
    ("our bedroom service was unbelievably poor today , honestly", "bedroom service"),
    ("soup", "soup"),
]


def build(spec, encoder_folder, sentences=SENTENCES, parser="none", vector_width=None):
    """The network in evaluation mode, and one batch."""
    learner, files = learner_for(Spec.parse(spec)), fetch_encoder(str(encoder_folder))
    encoder, splitter = Encoder.load(files.folder), load_splitter(files)
    vectors = PieceVectors.of(encoder, splitter)
    torch.manual_seed(0)
    pretrained = encoder if isinstance(learner.settings, EncoderRecipe) else None
    network = learner.network_type(learner.settings, Parts(3, vector_width or encoder.width, pretrained))
    items = [
        Item(text, parse_item({"text": text, "aspects": [term]}).aspects[:1]) for text, term in sentences
    ]
    examples = Preparer(128, splitter, Parser(parser)).examples(items)
    return network.eval(), AspectBatch(examples, splitter, vectors, torch.device("cpu"))

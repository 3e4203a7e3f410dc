"""Aspect networks share these settings. A network's base classes decide which parts it is given."""

from dataclasses import dataclass
from typing import Literal

from textverdict.models.neural.aspects.word_vectors import FROM_ENCODER
from textverdict.models.neural.training.recipe import EncoderRecipe, Recipe
from textverdict.models.settings import Settings, setting

ROBERTA = "FacebookAI/roberta-base"


@dataclass(frozen=True)
class AspectRecipe(Recipe):
    max_length: int = setting(
        128, "tokens, or words without an encoder; a longer text is cropped around the aspect", low=16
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
    # Models that were saved without this setting parse the words as written, so the default must stay.
    parse_lowercased: bool = setting(False, "lower-case a sentence before parsing it")


@dataclass(frozen=True)
class PlainAdam(AspectRecipe):
    """This recipe uses Adam at a constant rate, with no decay and no clipping."""

    optimiser: Literal["adamw", "adam", "adamax"] = "adam"
    schedule: Literal["linear", "constant"] = "constant"
    weight_decay: float = 0.0
    clip: float = 0.0


@dataclass(frozen=True)
class GloveRecipe(PlainAdam):
    """This is ABSA-PyTorch's recipe for networks on GloVe vectors."""

    epochs: int | None = 20
    batch_size: int | None = 64
    weight_decay: float = 0.01
    patience: int = 5
    max_length: int = 85


@dataclass(frozen=True)
class BertRecipe(GloveRecipe, EncoderRecipe):
    """This is ABSA-PyTorch's recipe for networks on BERT."""

    batch_size: int | None = 16
    rate: float = 2e-5


def reads_an_encoder(settings: AspectRecipe) -> bool:
    """Tell whether the network needs an encoder, to fine-tune it or only for its word vectors."""
    return isinstance(settings, EncoderRecipe) or getattr(settings, "word_vectors", None) == FROM_ENCODER

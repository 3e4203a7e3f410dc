"""`ready:reviews-multilingual` is low-rank changes to the upper layers of a multilingual MiniLM."""

import torch

from recipes.ready.low_rank import add_low_rank
from recipes.ready.training import Design, Draw, Stage, Trainer
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer
from textverdict.runtime.hub import fetch_encoder

ENCODER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
_FROZEN_LAYERS, _RANK = 3, 32
_LANGUAGES = ("es", "fr", "nl", "de", "pt", "zh", "other")


def _draws(dmaste: float, languages: int) -> tuple[Draw, ...]:
    return (
        Draw("dmaste-respaced", dmaste),
        Draw("mams", 0.15),
        *(Draw(name, 1, swap=0.1, most_joined=4) for name in ("en", "en-longer")),
        *(Draw(name, languages, swap=0.2, most_joined=4) for name in _LANGUAGES),
    )


STAGES = (
    Stage("twin", _draws(1, languages=2), (1, 0.9)),
    Stage("twin-languages", _draws(1, languages=5), (0.9, 0.1)),
    Stage(
        "twin-longer",
        (
            Draw("dmaste-respaced", 0.25),
            Draw("longer", 5, swap=0.2, most_joined=4),
            *(Draw(name, 1, swap=0.2, most_joined=4) for name in ("en", *_LANGUAGES)),
        ),
        (0.4, 0.05),
    ),
)


def trainer() -> Trainer:
    torch.manual_seed(0)
    files = fetch_encoder(ENCODER)
    model = Encoder.load(files.folder).model.requires_grad_(False)
    model.config.update({"attention_probs_dropout_prob": 0.0})
    add_low_rank(model.encoder.layer[_FROZEN_LAYERS:], _RANK)
    return Trainer(Encoder(model), load_tokenizer(files), 1.2e-3)


DESIGN = Design(
    "reviews-multilingual", ENCODER, "several", trainer, STAGES, eagerness=0.0, against_neutral=1.5
)

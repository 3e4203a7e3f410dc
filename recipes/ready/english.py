"""`ready:reviews` is the lower ten layers of E5-small, fine-tuned and shipped whole in int8."""

import torch

from recipes.ready.training import Design, Draw, Stage, Trainer
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer
from textverdict.runtime.hub import fetch_encoder

ENCODER = "intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"
_LAYERS, _FROZEN_LAYERS = 10, 3

_WRITTEN = Draw("en", 2, swap=0.1, most_joined=4)
STAGES = (
    Stage("shop", (Draw("dmaste", 1),), (1, 1), hide=0.15),
    Stage("mixed", (Draw("dmaste", 1), Draw("mams", 0.4), _WRITTEN), (1, 0.8)),
    Stage(
        "longer",
        (Draw("dmaste", 0.8), Draw("mams", 0.4), _WRITTEN, Draw("en-longer", 4, swap=0.1, most_joined=4)),
        (0.8, 0.1),
    ),
)


def trainer() -> Trainer:
    torch.manual_seed(0)
    files = fetch_encoder(ENCODER)
    model = Encoder.load(files.folder).model
    model.encoder.layer, model.pooler = model.encoder.layer[:_LAYERS], None
    model.config.update({"num_hidden_layers": _LAYERS, "attention_probs_dropout_prob": 0.0})
    encoder = Encoder(model)
    encoder.freeze(_FROZEN_LAYERS)
    return Trainer(encoder, load_tokenizer(files), 2e-4)


DESIGN = Design("reviews", ENCODER, "English", trainer, STAGES, eagerness=-0.5, against_neutral=1.5)

"""These tests analyse reviews with a model and an encoder that follow simple rules."""

import re
import zlib

import numpy as np
import pytest

import textverdict as tv
from textverdict.reviews import run
from textverdict.runtime.model import Model
from textverdict.runtime.prediction import AspectPrediction, OpinionPrediction, Prediction

SIDES = {"lovely": "good", "awful": "bad", "love it": "good", "arrived late": "bad", "junk": "bad"}
MEANINGS = ["price cost pricey fee", "delivery courier arrived late", "battery charger", "love it junk great"]


def read_by_rule(text):
    """In "the X is lovely" or "this X is lovely", X is judged, and other SIDES name no aspect."""
    aspects, opinions = [], []
    for match in re.finditer(rf"(?:th(?:e|is) (\S+) is )?({'|'.join(SIDES)})", text):
        label = SIDES[match[2]]
        if match[1]:
            aspects.append(AspectPrediction(match[1], *match.span(1), label, 0.9, {}))
        judged = len(aspects) - 1 if match[1] else None
        opinions.append(OpinionPrediction(match[2], *match.span(2), label, 0.9, judged))
    return Prediction(aspects=tuple(aspects), opinions=tuple(opinions))


def embed_by_rule(phrases):
    """The phrases of one line of MEANINGS are near each other, and all others are far apart."""

    def direction(name):
        return np.random.default_rng(zlib.crc32(name.encode())).normal(size=256)

    meanings = (next((line for line in MEANINGS if f" {p} " in f" {line} "), p) for p in phrases)
    return np.array([direction(m) + 0.3 * direction(p) for m, p in zip(meanings, phrases, strict=True)])


@pytest.fixture
def analyse(span_model, monkeypatch):
    """Runs `opinions` on a list of texts or records, or on a file."""
    model = tv.load(span_model)
    monkeypatch.setattr(Model, "predict", lambda _, items, **__: [read_by_rule(item.text) for item in items])
    monkeypatch.setattr(run, "phrase_encoder", lambda *_: (embed_by_rule, "rules"))

    def analyse(data, **options):
        if isinstance(data, list):
            data = [{"text": row} if isinstance(row, str) else row for row in data]
        return tv.opinions(model, data, **options)

    return analyse

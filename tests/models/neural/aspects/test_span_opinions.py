"""`span` on data with opinions."""

import json

import numpy as np
import pytest
import torch
import toy_opinions
from hypothesis import given
from hypothesis import strategies as st

import textverdict as tv
from textverdict.data.dataset import Aspect, Dataset, Opinion
from textverdict.models.neural.aspects.opinion_examples import opinion_examples
from textverdict.models.neural.aspects.opinion_network import OpinionNetwork
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.opinion_heads import WordFeatures, likeliest_runs, possible_runs
from textverdict.server.schemas import Prediction

LABELS = ("negative", "neutral", "positive")


@pytest.fixture(scope="module")
def model(opinion_model):
    return tv.load(opinion_model, threads=1)


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return load_tokenizer(fetch_encoder(str(tiny_encoder)))


def triplets(prediction):
    terms = [aspect.term for aspect in prediction.aspects]
    return [(None if o.aspect is None else terms[o.aspect], o.term, o.label) for o in prediction.opinions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("honestly awful today", [(None, "awful", "negative")]),
        ("our soup and bed was great", [("soup", "great", "positive"), ("bed", "great", "positive")]),
        (
            "the screen is lovely but the battery is awful",
            [("screen", "lovely", "positive"), ("battery", "awful", "negative")],
        ),
    ],
)
def test_each_opinion_is_tied_to_what_it_judges(model, text, expected):
    (prediction,) = model.predict([text])
    assert triplets(prediction) == expected
    assert [(a.term, a.label) for a in prediction.aspects] == [(t, label) for t, _, label in expected if t]


def test_named_aspects_get_only_their_own_opinions(model):
    text = "the screen is lovely but the battery is awful"
    named, found = model.predict([{"text": text, "aspects": ["the battery"]}, text])
    assert triplets(named) == [("the battery", "awful", "negative")]
    assert len(found.opinions) == 2


def test_json_has_a_null_aspect_for_an_unnamed_subject(model):
    answer = model.predict(["honestly awful today"])[0].as_json("aspect")
    (opinion,) = answer["opinions"]
    assert 0.5 < opinion.pop("confidence") <= 1
    assert opinion == {"term": "awful", "start": 9, "end": 14, "label": "negative", "aspect": None}
    Prediction.model_validate_json(json.dumps(model.predict(["the bed is poor"])[0].as_json("aspect")))


def test_a_model_without_opinions_gives_none(span_model):
    (prediction,) = tv.load(span_model, threads=1).predict(["the soup is great"])
    assert prediction.opinions is None
    assert "opinions" not in prediction.as_json("aspect")


@given(
    st.lists(st.sampled_from(["the soup is awful", "great", ".", "\n", "😀", "\u200b", "x" * 40]), min_size=1)
)
def test_offsets_and_links_hold_in_any_text(model, parts):
    text = " ".join(parts)
    alone, (_, beside) = model.predict([text])[0], model.predict(["the bed is poor", text])
    assert alone == beside
    for opinion in alone.opinions or ():
        assert text[opinion.start : opinion.end] == opinion.term
        assert opinion.aspect is None or 0 <= opinion.aspect < len(alone.aspects)
    spans = list(dict.fromkeys((opinion.start, opinion.end) for opinion in alone.opinions or ()))
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)


def test_numpy_heads_compute_what_the_network_trains(tiny_encoder, tokenizer):
    torch.manual_seed(0)
    network = OpinionNetwork(Encoder.load(tiny_encoder), 3, dropout=0, hide=0, mask=0).requires_grad_(False)
    network.length_features.normal_()
    data = Dataset("aspect", ["the soup is great . " * 4], [()])
    (example,) = opinion_examples(data, LABELS, tokenizer, 64)
    passage, heads = example.passage, network.opinion_heads()
    words = network.split(torch.randn(len(passage.words), network.head.out_features))
    arrays = WordFeatures(*(rows.numpy() for rows in words))
    trained, run, possible = network.span_logits(words), heads.span_logits(arrays), possible_runs(passage)
    np.testing.assert_allclose(run[possible], trained.numpy()[possible], atol=1e-4)
    opinions, aspects = (likeliest_runs(passage, run[:, :, kind], 20) for kind in (1, 0))
    np.testing.assert_allclose(
        heads.link_logits(passage, arrays, run, opinions, aspects),
        network.link_logits(example, words, trained, opinions, aspects).numpy(),
        atol=1e-4,
    )


def test_an_aspect_in_another_passage_is_not_taught_as_unnamed(tokenizer):
    text = "the soup is usual to me .\n\ni found this today to me awful"
    opinion = Opinion(len(text) - 5, len(text), "negative", (4, 8))
    data = Dataset("aspect", [text], [(Aspect(4, 8, "negative"),)], opinions=[(opinion,)])
    (together,), (_, apart) = (opinion_examples(data, LABELS, tokenizer, limit) for limit in (32, 12))
    assert [target.aspects for target in together.opinions.values()] == [[(1, 1)]]
    assert [target.aspects for target in apart.opinions.values()] == [[]]


def test_every_weight_is_trained(tiny_encoder, tokenizer):
    network = OpinionNetwork(Encoder.load(tiny_encoder), 3, dropout=0.1, hide=0.5, mask=4).train()
    network.summed_loss(opinion_examples(toy_opinions.reviews(8), LABELS, tokenizer, 32)).backward()
    idle = [name for name, weights in network.named_parameters() if weights.grad is None]
    assert [name for name in idle if "pooler" not in name] == []

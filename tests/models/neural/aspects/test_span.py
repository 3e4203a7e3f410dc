import pytest
import toy

import textverdict as tv
from textverdict.runtime.model import manifest_of
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.storage.card import ONE_TARGET


@pytest.fixture(scope="module")
def model(span_model):
    return tv.load(span_model, threads=1)


def found(model, text):
    aspects = model.predict([text])[0].aspects
    assert all(text[a.start : a.end] == a.term for a in aspects)
    return [(a.term, a.label) for a in aspects]


def test_two_aspects_get_their_own_labels(model):
    assert found(model, "The SCREEN is superb but the battery is awful") == [
        ("SCREEN", "good"),
        ("battery", "bad"),
    ]
    assert found(model, "the soup is superb but the soup is awful") == [("soup", "good"), ("soup", "bad")]


@pytest.mark.parametrize("filler", ["I found this today. ", "i found this today "])
def test_an_aspect_after_700_words_is_found(model, filler):
    assert [term for term, _ in found(model, filler * 175 + "the bed is awful")] == ["bed"]


def test_a_found_aspect_is_rated_as_a_named_one_is_and_in_one_pass(model, monkeypatch):
    text, passes, each = "the screen is superb but the battery is awful", [], OnnxEncoder.each
    named = model.predict([{"text": text, "aspects": ["screen", "battery"]}])
    monkeypatch.setattr(
        OnnxEncoder, "each", lambda self, inputs, reduce: passes.extend(inputs) or each(self, inputs, reduce)
    )
    assert model.predict([text]) == named
    assert len(passes) == 1


def test_a_network_takes_the_runs_span_model_as_its_finder(tiny_encoder):
    data = toy.dataset("aspect")
    weak = toy.quick_spec("span", tiny_encoder, epochs=1, encoder_rate=0, rate=0)
    models = [toy.quick_spec("bert-spc", tiny_encoder), weak]
    comparison = tv.compare(data, models, validation=data, test=data, threads=1, budget="none")
    span, rater = comparison.models[1:]
    assert (comparison.recommended, manifest_of(comparison.model).finder.kind) == (rater.name, "span")
    assert (
        rater.test.extraction_f1
        == span.test.extraction_f1
        == tv.evaluate(comparison.model, data).extraction_f1
    )


@pytest.mark.parametrize(
    ("data", "warned"), [(toy.dataset("aspect", toy.FRAMES), True), (toy.contrasts(), False)]
)
def test_data_with_one_target_a_text_is_said_to_make_a_poor_finder(data, warned):
    assert (ONE_TARGET in tv.train(data, "aspect-tfidf", folds=1, threads=1).run.notes) == warned

from functools import cache

import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

import textverdict as tv
from textverdict.data.dataset import Aspect, Item
from textverdict.runtime.explaining import word_weights
from textverdict.runtime.model import manifest_of, run, scorer_of

TEXTS = st.lists(
    st.sampled_from(
        [*toy.WORDS, "ＡＷＦＵＬ", "İ", "it's", "@me", "www.a.b", "😀", "  ", "\n", "ﬁ", "很好", "&amp;"]
    ),
    max_size=12,
).map(" ".join)


@cache
def trained(spec, task="text"):
    data = toy.dataset(task, toy.FRAMES)
    return tv.train(data, spec, test=data, validation=data, threads=1).model


@pytest.mark.parametrize(
    ("spec", "task"),
    [
        ("logistic", "text"),
        ("nb-svm,clean=tweets", "text"),
        ("ridge", "multilabel"),
        ("aspect-tfidf", "aspect"),
    ],
)
@given(TEXTS, TEXTS)
def test_a_linear_models_word_weights_add_up_to_its_score(spec, task, before, after):
    model = trained(spec, task)
    item = Item(
        f"{before} soup {after}", (Aspect(len(before) + 1, len(before) + 5),) if task == "aspect" else None
    )
    logits = (run(model, [item]).logits[0] - scorer_of(model).head.bias) * manifest_of(
        model
    ).calibration.scale
    lead = logits[0] if task == "multilabel" else logits[0] - logits[1:].mean()
    assert word_weights(scorer_of(model), manifest_of(model).calibration, item, 0)[1].sum() == pytest.approx(
        lead, abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "fillers"), [("logistic", 20), ("boosting", 20), ("boosting", 0), ("bert", 0)]
)
def test_the_opinion_word_comes_first(tiny_encoder, name, fillers):
    text = "i found this today " * fillers + "the soup is awful"
    (prediction,) = trained(toy.quick_spec(name, tiny_encoder, epochs=8)).predict([text], explain=True)
    telling = max(prediction.explanation, key=lambda word: abs(word.weight))
    assert telling.word == text[telling.start : telling.end] == "awful"
    assert (telling.weight > 0) == (prediction.label == "bad")


def test_a_word_is_listed_once_and_punctuation_never():
    texts = ["awful !!! 😡 , $", "lovely ... 😍"] * 4
    model = tv.TextClassifier("logistic").fit(texts, ["bad", "good"] * 4).model_
    text = "Awful, awful !!! $ 😡"
    (prediction,) = model.predict([text], explain=True)
    listed = {word.word.lower(): word for word in prediction.explanation}
    assert (len(prediction.explanation), set(listed)) == (2, {"awful", "😡"})
    spans, weights = word_weights(scorer_of(model), manifest_of(model).calibration, Item(text), 0)
    both = [
        weight for span, weight in zip(spans, weights, strict=True) if text[slice(*span)].lower() == "awful"
    ]
    assert listed["awful"].weight == pytest.approx(sum(both), abs=1e-4)


def test_each_aspect_is_explained_by_its_own_words(span_model):
    (prediction,) = tv.load(span_model).predict(
        ["the screen is superb but the battery is awful"], explain=True
    )
    for aspect, opinion in zip(prediction.aspects, ("superb", "awful"), strict=True):
        weights = {word.word: word.weight for word in aspect.explanation}
        assert weights[opinion] > 0
        assert aspect.term not in weights


@pytest.mark.parametrize(("alpha", "beta", "added", "pruned"), [(0, -1, 6, 0), (2, 1, 0, 10)])
def test_bert4gcn_says_which_edges_attention_changed(tiny_encoder, alpha, beta, added, pruned):
    model = trained(
        toy.quick_spec("bert4gcn", tiny_encoder, epochs=1, parser="none", alpha=alpha, beta=beta), "aspect"
    )
    graph = (
        model.predict([{"text": "the soup is awful", "aspects": ["soup"]}], explain=True)[0].aspects[0].graph
    )
    assert (graph.words, graph.aspect, graph.heads) == (["the", "soup", "is", "awful"], [1, 2], [0, 0, 1, 2])
    assert [(len(stage.added), len(stage.pruned)) for stage in graph.stages] == [(added, pruned)] * 2

"""`train --from MODEL` for aspect models."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import toy
import toy_opinions

import textverdict as tv
from textverdict.data.dataset import Dataset
from textverdict.errors import InputError
from textverdict.experiment.starting import check_start
from textverdict.models.catalogue import parse_spec, ready_contenders
from textverdict.runtime.model import manifest_of


def test_a_model_goes_on_from_another_and_keeps_its_opinions(opinion_model):
    reviews = toy_opinions.reviews(48)
    data = Dataset("aspect", reviews.texts, reviews.targets)
    result = tv.train(data, start_from=opinion_model, folds=1, threads=1)
    (prediction,) = result.model.predict(["the screen is lovely but the battery is awful"])
    assert [(o.term, o.label) for o in prediction.opinions] == [("lovely", "positive"), ("awful", "negative")]
    assert any("so the score is too high" in note for note in result.run.notes)


@pytest.mark.parametrize(
    ("task", "model", "message"),
    [("text", None, "a model for the aspect task"), ("aspect", "aspect-tfidf", "cannot go on from")],
)
def test_a_start_that_does_not_fit_is_refused(opinion_model, task, model, message):
    with pytest.raises(InputError, match=message):
        tv.train(toy.dataset(task), model, start_from=opinion_model)


def test_train_needs_a_model_or_a_start(run):
    status, _, err = run("train", "data.csv")
    assert (status, "--model" in err, "--from" in err) == (2, True, True)


def test_compare_sets_the_ready_model_beside_what_the_labels_buy(opinion_model, monkeypatch):
    monkeypatch.setattr("textverdict.runtime.ready.shipped_folder", lambda _: opinion_model)
    reviews, signs = toy_opinions.reviews(60), {"negative": "-1", "positive": "1"}
    rows = [tuple(replace(a, label=signs.get(a.label)) for a in row) for row in reviews.aspects]
    data = Dataset("aspect", reviews.texts, rows)
    comparison = tv.compare(data, validation=data, test=data, threads=1, baseline="ready:reviews")
    results = {result.name: result for result in comparison.models}
    untouched, further = results["ready:reviews"], results["span,start_from=ready:reviews"]
    assert (untouched.training.examples_seen, list(untouched.test.per_label)) == (0, ["-1", "1"])
    assert untouched.test.extraction_f1 == tv.evaluate(opinion_model, data).extraction_f1
    assert untouched.test.accuracy > 0.9
    assert further.training.examples_seen and further.versus_baseline


@pytest.mark.parametrize(
    ("task", "labels", "language", "expected"),
    [
        ("aspect", ["NEG", "POS"], "de", ["ready:reviews-multilingual"]),
        ("aspect", ["food", "service"], "en", []),
        ("text", ["negative", "positive"], "en", []),
    ],
)
def test_the_ready_model_joins_only_where_it_can_answer(task, labels, language, expected):
    assert list(map(str, ready_contenders(task, labels, language)[:1])) == expected


@pytest.mark.parametrize(
    ("spec", "labels", "language", "suggested"),
    [
        ("span,epochs=2", ["negative", "positive"], "en", True),
        ("span,encoder=my/encoder", ["negative", "positive"], "en", False),
        ("aspect-tfidf", ["negative", "positive"], "en", False),
        ("span", ["food", "service"], "en", False),
        ("span", ["negative", "positive"], "de", False),
    ],
)
def test_train_suggests_the_ready_model_where_it_would_help(caplog, spec, labels, language, suggested):
    given = SimpleNamespace(names=None, language=SimpleNamespace(code=language))
    experiment = SimpleNamespace(data=toy.dataset("aspect"), labels=labels, given=given, start_from=None)
    with caplog.at_level("INFO", "textverdict"):
        check_start(experiment, parse_spec(spec))
    assert ("--from ready:reviews" in caplog.text) == suggested


def test_an_untouched_model_does_not_claim_the_data(opinion_model):
    data = toy_opinions.reviews(40)
    copy = tv.train(data, "span,untouched=true", start_from=opinion_model, folds=1, threads=1).model
    assert manifest_of(copy).origin == manifest_of(tv.load(opinion_model)).origin


def test_untouched_needs_labels_that_the_model_knows(opinion_model):
    with pytest.raises(InputError, match="does not know the labels"):
        tv.train(toy.dataset("aspect"), "span,untouched=true", start_from=opinion_model, folds=1)

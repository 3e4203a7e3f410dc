"""`train --from MODEL` for aspect models."""

import pytest
import toy
import toy_opinions

import textverdict as tv
from textverdict.data.dataset import Dataset
from textverdict.errors import InputError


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

import pickle

import numpy as np
import pandas as pd
import pytest
import toy
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import textverdict as tv

DATA = toy.dataset("text", toy.FRAMES)
SETS = toy.dataset("multilabel", toy.FRAMES)
NUMBERS = [{"bad": 2, "so-so": 10, "good": -1}[label] for label in DATA.targets]


def test_labels_come_back_in_their_own_type_and_order():
    estimator = pickle.loads(
        pickle.dumps(clone(tv.TextClassifier("logistic")).fit(pd.Series(DATA.texts), NUMBERS))
    )
    assert estimator.classes_.tolist() == [-1, 2, 10]
    assert estimator.predict(["the soup is awful", "the bed is plain"]).tolist() == [2, 10]
    assert estimator.predict_proba(["the soup is awful"]).argmax() == 1
    assert estimator.model_.predict(["the soup is awful"])[0].label == "2"


def test_it_works_in_pipelines_and_searches():
    frame = pd.DataFrame({"body": DATA.texts})
    pipeline = make_pipeline(
        FunctionTransformer(lambda table: table["body"].str.upper()), tv.TextClassifier()
    )
    assert cross_val_score(pipeline, frame, DATA.targets, cv=2).min() > 0.9
    search = GridSearchCV(
        tv.TextClassifier(), {"model": ["majority", "naive-bayes"]}, cv=2, scoring="neg_log_loss"
    )
    assert search.fit(DATA.texts, NUMBERS).best_params_ == {"model": "naive-bayes"}


def test_a_matrix_of_labels_gives_a_matrix():
    matrix = np.column_stack(
        [MultiLabelBinarizer().fit_transform(toy.dataset("multilabel", toy.FRAMES).targets), [0] * 96]
    )
    assert tv.TextClassifier().fit(DATA.texts, matrix).predict(["the screen is awful"]).tolist() == [
        [1, 1, 0, 0]
    ]


def test_the_manuals_cross_validation_takes_sets_of_labels():
    data = tv.read(
        [
            {"text": text, "labels": list(labels)}
            for text, labels in zip(SETS.texts, SETS.targets, strict=True)
        ]
    )
    assert cross_val_score(tv.TextClassifier("linear-svc"), data.texts, data.targets, cv=2).min() > 0.8
    assert pd.DataFrame({"labels": data.targets})["labels"].tolist() == list(data.targets)


def test_sets_of_labels_come_back_as_tuples_and_are_scored_whole():
    estimator = tv.TextClassifier().fit(SETS.texts, pd.Series([list(row) for row in SETS.targets]))
    texts = ["the screen is awful", "the bed is plain"]
    assert estimator.predict(texts).tolist() == [("bad", "gadget"), ()]
    assert estimator.score(texts, [["gadget", "bad"], ["bad"]]) == 0.5


def test_a_frame_of_labels_keeps_its_column_names():
    frame = pd.DataFrame(
        {name: [int(name in row) for row in SETS.targets] for name in ("good", "gadget", "bad")}
    )
    estimator = tv.TextClassifier().fit(SETS.texts, frame)
    assert estimator.classes_.tolist() == ["good", "gadget", "bad"]
    assert estimator.predict(["the screen is awful"]).tolist() == [[0, 1, 1]]
    assert estimator.model_.predict(["the screen is awful"])[0].labels == ("bad", "gadget")
    assert estimator.score(SETS.texts, frame) > 0.9
    assert cross_val_score(estimator, SETS.texts, frame, cv=2, scoring="f1_macro").min() > 0.8


def test_a_search_reaches_the_models_settings():
    search = GridSearchCV(
        tv.TextClassifier("naive-bayes,words=1"), {"model__alpha": np.array([0.25, 0.5])}, cv=2
    )
    best = search.fit(DATA.texts, NUMBERS).best_estimator_
    alpha = search.best_params_["model__alpha"]
    assert {f"alpha={alpha}", "words=1"} <= set(best.model_.spec.split(","))
    assert (best.get_params()["model__alpha"], clone(best).model) == (
        alpha,
        f"naive-bayes,words=1,alpha={alpha}",
    )
    with pytest.raises(ValueError, match="no setting 'alhpa'"):
        best.set_params(model__alhpa=1)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", None], [0, 1], "index 1 is None"),
        (["a", "b"], [0], "2 texts and 1 labels"),
        (["a", "b"], [1, 1], "only one label"),
        (["a", "b"], [1, np.nan], "index 1 is missing"),
        (["a", "b"], pd.array(["x", pd.NA]), "index 1 is missing"),
        (["a", "b"], [[0, 1], [np.nan, 0]], "index 1 is missing"),
        (["a", "b"], np.array([[-1, 1], [1, -1]]), "only 0 and 1"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(tv.InputError, match=message):
        tv.TextClassifier().fit(texts, labels)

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


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", None], [0, 1], "index 1 is None"),
        (["a", "b"], [0], "2 texts and 1 labels"),
        (["a", "b"], [1, 1], "only one label"),
        (["a", "b"], [1, np.nan], "index 1 is missing"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(tv.InputError, match=message):
        tv.TextClassifier().fit(texts, labels)

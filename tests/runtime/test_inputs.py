"""What `Model.predict` takes: frames, records and missing values."""

import pandas as pd
import polars as pl
import pytest
import toy

import textverdict as tv
from textverdict.data.dataset import Item
from textverdict.data.readers import Chunk
from textverdict.runtime.streaming import predict_chunks

ROWS = [
    {"note": "a long and lovely note, which is not the text", "body": "is awful", "Subject": "the soup"},
    {"note": "another long note, with no subject or body", "body": None, "Subject": None},
    {"note": "an awful note, which is not the text either", "body": "is superb", "Subject": None},
]
TEXTS = ["the soup\nis awful", None, "is superb"]


@pytest.fixture(scope="module")
def model():
    rows = [
        {"subject": thing, "body": text, "label": label} for text, thing, label in toy.sentences(toy.FRAMES)
    ]
    return tv.train(rows, "logistic", text_column=["subject", "body"], folds=1).model


@pytest.fixture(scope="module")
def aspect_model():
    rows = [
        {"text": text, "thing": thing, "label": label} for text, thing, label in toy.sentences(toy.FRAMES)
    ]
    return tv.train(rows, "aspect-tfidf", aspect_column="thing", folds=1).model


@pytest.mark.parametrize(
    "make",
    [
        list,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        lambda rows: pd.DataFrame(rows, index=[7, 7, 3]).convert_dtypes(),
        lambda rows: [{key: cell or pd.NA for key, cell in row.items()} for row in rows],
    ],
)
def test_frames_and_records_are_read_by_the_remembered_columns(model, make):
    predictions = model.predict(make(ROWS))
    assert predictions == model.predict(TEXTS)
    assert [prediction.label for prediction in predictions] == ["bad", None, "good"]


def test_kinds_of_input_may_be_mixed(model):
    mixed = [pd.NA, ROWS[0], {"text": TEXTS[2]}, {"text": pd.NA}, TEXTS[0]]
    assert model.predict(mixed) == model.predict([None, TEXTS[0], TEXTS[2], None, TEXTS[0]])
    assert model.predict(pd.Series(TEXTS, dtype="string")) == model.predict(TEXTS)
    assert model.predict(pd.DataFrame(ROWS)[:0]) == []


def test_other_columns_are_not_read_in_silence(model, caplog):
    with pytest.raises(tv.InputError, match=r"reads 'subject'.*'body'.*only 'note'"):
        model.predict([{"note": "the soup is awful"}])
    assert model.predict(pd.DataFrame({"note": ["the soup is awful"]}))[0].label == "bad"
    assert "reads 'note' here" in caplog.text


@pytest.mark.parametrize("make", [list, pd.DataFrame])
def test_the_remembered_aspect_column_names_the_aspect(aspect_model, make):
    (prediction,) = aspect_model.predict(make([{"text": "the soup and the bed", "thing": "bed"}]))
    assert [aspect.term for aspect in prediction.aspects] == ["bed"]


@pytest.mark.parametrize(("plurals", "found"), [(False, ["Battery"]), (True, ["Battery", "batteries"])])
def test_terms_match_in_any_case_and_one_with_no_hits_is_named(aspect_model, plurals, found):
    texts, warnings = ["Battery is poor", "the batteries are awful"], []
    chunks = [Chunk([[text]], [Item(text)], [1], [""]) for text in texts]
    batches = predict_chunks(
        aspect_model, chunks, ["battery", "sreen"], plurals=plurals, warn=warnings.append
    )
    assert [aspect.term for batch in batches for aspect in batch.predictions[0].aspects] == found
    assert warnings == ["No text has 'sreen' as a whole word. Check the spelling of --term."]


def test_a_typed_text_matches_a_term_in_any_case(aspect_model):
    (prediction,) = tv.predict(aspect_model, input="Battery is poor", terms="battery")
    assert [aspect.term for aspect in prediction.aspects] == ["Battery"]

"""A results folder and a pickled classifier that version 0.1.0 saved still open, and answer as they did."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import textverdict as tv

SAVED = Path(__file__).with_name("version-0.1.0")
EXPECTED = json.loads((SAVED / "expected.json").read_text())
STORED = json.loads((SAVED / "results" / "results.json").read_text())
COMPARE = ["compare", "data.csv", "--model", "logistic", "--model", "naive-bayes", "--out", "results"]


@pytest.fixture
def compare(run, tmp_path):
    shutil.copytree(SAVED, tmp_path, dirs_exist_ok=True)

    def compare(*flags):
        status, out, err = run(*COMPARE, "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    return compare


def scores(results):
    """Training times are among these, so a run that trained again would differ."""
    return [
        (model["name"], model["train_seconds"], model["test"]["accuracy"], model["test"]["confusion"])
        for model in results["models"]
    ]


def test_a_pickled_classifier_answers_as_it_did():
    classifier, texts = pickle.loads((SAVED / "classifier.pickle").read_bytes()), EXPECTED["texts"]
    assert classifier.predict(texts).tolist() == EXPECTED["classes"]
    np.testing.assert_allclose(classifier.predict_proba(texts), EXPECTED["probabilities"], atol=0.001)
    again = pickle.loads(pickle.dumps(classifier))
    assert [int(prediction.label) for prediction in again.model_.predict(texts)] == EXPECTED["classes"]


def test_a_results_folder_opens_as_its_model():
    predictions = tv.load(SAVED / "results", threads=1).predict(EXPECTED["texts"])
    assert [p.probabilities for p in predictions] == [
        pytest.approx(each, abs=0.001) for each in EXPECTED["results"]
    ]


def test_the_same_command_prints_the_finished_run(compare):
    printed = compare("--budget", "1m")
    assert scores(printed) == scores(STORED)
    assert printed["recommended"] == STORED["recommended"]
    assert printed["verdict"]["text"] == STORED["verdict"]["text"]


def test_a_baseline_is_added_without_training(compare):
    printed = compare("--budget", "1m", "--baseline", "majority")
    floor, *others = printed["models"]
    assert scores(printed) == scores(STORED)
    assert [model["versus_baseline"]["difference"] for model in others] == [
        pytest.approx(model["test"]["accuracy"] - floor["test"]["accuracy"], abs=0.001) for model in others
    ]


def test_a_larger_budget_needs_no_overwrite(compare):
    assert compare("--budget", "2m")["run"]["budget_seconds"] == 120
    assert tv.load("results").labels == tv.load(SAVED / "results").labels

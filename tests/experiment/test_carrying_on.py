"""Which runs carry on from an earlier one's trials, and which are other runs."""

import shutil
from dataclasses import replace

import pytest
import toy

import textverdict as tv
from textverdict.experiment import trial
from textverdict.models.classical.learners import NaiveBayes

DATA = toy.dataset("text", toy.FRAMES)


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Runs compare in one folder, and gives the names of the models that it had to train."""
    trained, fit = [], trial.fit_or_tune
    monkeypatch.setattr(
        trial, "fit_or_tune", lambda spec, *rest: trained.append(spec.name) or fit(spec, *rest)
    )

    def compare(models, **more):
        trained.clear()
        tv.compare(DATA, models, **{"folds": 1, "budget": "2m", "threads": 1, "out": tmp_path / "out"} | more)
        return trained

    return compare


def test_a_larger_budget_and_more_models_repeat_no_finished_trial(compare, tiny_encoder):
    models = ["logistic", f"embedding,encoder={tiny_encoder}", "stack"]
    assert compare(models) == ["majority", "logistic", "embedding", "stack"]
    assert compare(models, budget="5m") == []
    assert compare([*models, "cascade"], budget="5m") == ["cascade"]
    # The stack has another model to choose from.
    assert compare([*models, "cascade", "ridge"], budget="none") == ["ridge", "stack", "cascade"]


def test_what_was_kept_is_not_said_to_be_trained(compare, caplog):
    compare(["logistic"])
    with caplog.at_level("INFO", "textverdict"):
        compare(["logistic", "ridge"])
    assert "Kept logistic" in caplog.text and "Trained ridge" in caplog.text


def test_a_larger_budget_trains_again_what_was_cut_short(compare, monkeypatch):
    def cut_short(*given):
        files = fit(*given)
        return replace(files, training=replace(files.training, stopped_by="budget"))

    fit = NaiveBayes.fit
    monkeypatch.setattr(NaiveBayes, "fit", cut_short)
    compare(["logistic", "naive-bayes"])
    assert compare(["logistic", "naive-bayes", "ridge"]) == ["ridge"]
    assert compare(["logistic", "naive-bayes", "ridge"], budget="5m") == ["naive-bayes"]


@pytest.mark.parametrize("change", [{"budget": "1m"}, {"models": ["ridge"]}, {"device": "cpu"}, {"seed": 1}])
def test_any_other_change_is_another_run(compare, change):
    compare(["logistic"])
    with pytest.raises(tv.InputError, match="another run"):
        compare(**{"models": ["logistic"]} | change)


def test_an_edited_encoder_folder_is_noticed(compare, tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    compare([f"embedding,encoder={encoder}"])
    config = encoder / "config.json"
    config.write_text(config.read_text().replace('"gelu"', '"relu"'))
    with pytest.raises(tv.InputError, match="another run"):
        compare([f"embedding,encoder={encoder}"])


def test_a_baseline_beside_the_defaults_is_not_the_run_of_that_model_alone(compare):
    compare(["ridge"])
    assert {"logistic", "ridge"} & set(compare([], baseline="ridge")) == {"logistic"}
    with pytest.raises(tv.InputError, match="another run"):
        compare(["ridge"])


def test_overwrite_runs_a_finished_run_again(compare):
    compare(["logistic"])
    assert compare(["logistic"], overwrite=True) == ["majority", "logistic"]

"""Every figure means what it says."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import toy

import textverdict as tv
from textverdict.data.demo import DEMOS
from textverdict.experiment import executors, trial
from textverdict.models.neural.training.step import TrainingStep
from textverdict.runtime import scorers
from textverdict.runtime.model import manifest_of, was_trained_on

MESSAGES = tv.read(DEMOS[0].path)
TOY = toy.dataset("text", toy.FRAMES)
CHEAP = ["logistic,characters=none,c=10", "naive-bayes,characters=none,alpha=0.1"]


@pytest.fixture(autouse=True)
def untimed(monkeypatch):
    monkeypatch.setattr(trial, "_TIMING_SECONDS", 0)


def test_out_of_fold_the_recommendation_gets_the_score_of_each_folds_own_choice(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "_texts_per_second", lambda model, items: 1000.0)
    comparison = tv.compare(
        MESSAGES, [CHEAP[0], "ridge,characters=none,c=0.05"], tolerance=0, threads=1, out=tmp_path
    )
    by_fold = zip(*(result.folds for result in comparison.models), strict=True)
    choices = [max(folds, key=lambda fold: fold.validation.accuracy) for folds in by_fold]
    expected = sum(fold.test.accuracy * fold.test.examples for fold in choices) / 400
    assert len({fold.replay for fold in choices}) > 1
    assert comparison.recommended_test.accuracy == pytest.approx(expected)
    said = f"{comparison.recommended_test.accuracy:.1%}"
    assert said in comparison.verdict.text
    assert f"accuracy {said}" in (tmp_path / "model" / "MODEL_CARD.md").read_text()
    # Each scored model has learnt from all the rows outside its fold.
    assert {fold.training.examples_seen + fold.test.examples for fold in comparison.models[1].folds} == {400}


def test_the_saved_network_stops_at_the_epoch_where_the_scored_ones_did(tiny_encoder, monkeypatch):
    batches, step = [], TrainingStep.__call__
    monkeypatch.setattr(
        TrainingStep, "__call__", lambda self, batch, rate: batches.append(batch) or step(self, batch, rate)
    )
    spec = (
        f"bert,encoder={tiny_encoder},epochs=40,patience=2,rate=0,encoder_rate=1e-12,batch_size=8,int8=false"
    )
    result = tv.train(TOY, spec, folds=2, threads=1)
    assert [fold.training.epochs for fold in result.folds] == [3, 3]
    refit = sum(map(len, batches)) - sum(fold.training.examples_seen for fold in result.folds)
    assert refit == pytest.approx(len(TOY), abs=16)
    assert was_trained_on(result.model, TOY.texts).all()


def test_a_precision_that_the_rows_are_too_few_for_says_how_many_it_would_take():
    result = tv.train(TOY, "logistic", precision=0.99, threads=1)
    assert (
        "96 held-out examples are too few to promise a precision of 0.99, which would take about 4"
        in result.run.notes[-1]
    )
    assert result.model.predict(["the soup is awful"])[0].accepted is False
    assert tv.train(TOY, "logistic", precision=0.9, threads=1).test.accepted.precision == 1


def test_a_validation_file_is_checked_for_overlap_and_shuffled(monkeypatch):
    seen, fit_model = [], executors.fit_model
    monkeypatch.setattr(executors, "fit_model", lambda *given: seen.append(given[1]) or fit_model(*given))
    by_label = MESSAGES.take(sorted(range(100, 300), key=MESSAGES.targets.__getitem__))
    result = tv.train(
        MESSAGES.take(range(290)),
        CHEAP[0],
        validation=by_label,
        test=MESSAGES.take(range(300, 400)),
        precision=0.9,
        threads=1,
    )
    assert any(warning.startswith("190 of the 200 validation texts") for warning in result.data.warnings)
    assert len(seen[0].validation.take(range(20)).labels) > 2
    # Texts that it trained on prove no precision.
    assert manifest_of(result.model).calibration.accept_from is None


def test_the_papers_protocol_says_what_repeats_do_and_scores_without_them():
    draw = random.Random(0)
    rows = [(text, draw.choice("ab")) for text in MESSAGES.texts[:160]]
    texts, labels = zip(*rows[:60] * 6, *rows[60:], strict=True)
    result = tv.train(tv.Dataset("text", texts, labels), CHEAP[0], protocol="paper", folds=3, threads=1)
    assert result.test.accuracy > 0.8 > 0.65 > result.test.without_overlap.accuracy
    assert any("may be on both sides" in note for note in result.run.notes)


def test_a_model_is_loaded_before_it_is_timed(monkeypatch):
    time, load = [0.0], scorers.LinearScorer.__init__

    def slow_to_load(*given):
        time[0] += 100
        load(*given)

    def ticking():
        time[0] += 0.001
        return time[0]

    monkeypatch.setattr(scorers.LinearScorer, "__init__", slow_to_load)
    monkeypatch.setattr(trial, "perf_counter", ticking)
    assert tv.train(TOY, "logistic", tune=2, folds=1, threads=1).texts_per_second > 1000


def test_seeds_train_each_side_again_and_save_the_first(tiny_encoder):
    models = ["logistic", toy.quick_spec("bert", tiny_encoder, epochs=1, int8="false")]
    once, thrice = (
        tv.compare(TOY, models, folds=1, seeds=seeds, baseline="logistic", budget="none", threads=1)
        for seeds in (1, 3)
    )
    tfidf, bert = thrice.models[1:]
    assert (bert.test, bert.seeds[0]) == (once.models[2].test, bert.test.accuracy)
    assert len(set(bert.seeds)) > 1
    assert thrice.verdict.difference == pytest.approx(np.mean(bert.seeds) - np.mean(tfidf.seeds))
    assert bert.versus_baseline.interval == thrice.verdict.interval
    assert "mean of 3 seeds" in thrice.verdict.text


@pytest.mark.parametrize("command", ["train", "compare"])
def test_a_refit_learns_from_every_labelled_row_and_claims_no_score(run, tmp_path, command):
    arguments = [command, "data.csv", "--model", "logistic", "--folds", 1, "--out", "out"]
    run(*arguments)
    assert run(*arguments, "--refit")[0] == 0
    assert [was_trained_on(tv.load(name), TOY.texts).all() for name in ("out", "out/refit")] == [False, True]
    assert "no score of its own" in (tmp_path / "out/refit/MODEL_CARD.md").read_text()
    run(*arguments, "--overwrite")
    assert not (tmp_path / "out/refit").exists()


def test_training_a_model_at_chance_warns(caplog):
    shuffled = replace(MESSAGES, targets=random.Random(0).sample(MESSAGES.targets, 400))
    assert "does not clearly beat guessing" not in " ".join(tv.train(MESSAGES, CHEAP[0], folds=1).run.notes)
    tv.train(shuffled, CHEAP[0], folds=1)
    assert "does not clearly beat guessing" in caplog.text


@pytest.mark.parametrize(
    ("command", "gone"), [("compare", "model"), ("train", "head.safetensors"), ("train", "manifest.json")]
)
def test_a_finished_run_whose_model_was_deleted_makes_it_again(run, tmp_path, command, gone):
    arguments = [command, "data.csv", "--model", "logistic", "--folds", 1, "--out", "out"]
    run(*arguments)
    (tmp_path / "out" / gone).rename(tmp_path / "gone")
    assert run(*arguments)[0] == 0
    assert tv.load("out").spec.startswith("logistic")


@pytest.mark.parametrize("stored", [[1], {"run": 3}, {"run": None}, {"run": {"textverdict_version": 1}}])
def test_someone_elses_results_file_is_left_alone(run, tmp_path, stored):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.json").write_text(json.dumps(stored))
    status, _, err = run("compare", "data.csv", "--out", "out", "--overwrite")
    assert (status, "textverdict did not write" in err) == (2, True)


def test_results_come_as_a_dict_or_a_frame(tmp_path):
    comparison = tv.compare(TOY, "logistic", folds=1, out=tmp_path)
    assert comparison.to_dict() == json.loads((tmp_path / "results.json").read_text())
    assert comparison.to_frame().select("name", "test").rows() == [
        (r.name, r.test.accuracy) for r in comparison.models
    ]
    assert tv.evaluate(comparison.model, TOY).to_frame()["support"].to_list() == [32] * 3
    assert tv.inspect(TOY).to_frame().rows() == list(TOY.label_counts.items())


@pytest.mark.parametrize(("folds", "budget"), [(1, "15s"), (5, "40s")])
def test_a_hopeless_budget_is_refused_before_any_of_it_is_spent(monkeypatch, folds, budget):
    monkeypatch.setattr("textverdict.experiment.schedule.learner_for", None)
    with pytest.raises(tv.InputError, match="span cannot be trained: it does not fit the budget"):
        tv.train(toy.dataset("aspect", toy.FRAMES), "span", folds=folds, budget=budget)

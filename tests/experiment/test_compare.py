import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import toy

import textverdict as tv
from textverdict import clock
from textverdict.data import demo
from textverdict.experiment import design, executors, trial
from textverdict.models import catalogue
from textverdict.models.classical.learners import Logistic, NaiveBayes
from textverdict.runtime.model import manifest_of, was_trained_on

MESSAGES = tv.read(Path(demo.__file__).with_name("messages.csv"))
TRAIN, TEST = MESSAGES.take(range(300)), MESSAGES.take(range(300, 400))
CHEAP = ["logistic,characters=none", "naive-bayes,characters=none"]


def compare(data=TRAIN, models=CHEAP, **more):
    return tv.compare(data, models, threads=1, **more)


def by_name(comparison):
    return {result.name.split(",")[0]: result for result in comparison.models}


@pytest.fixture
def fits(monkeypatch):
    """The models that are fitted, in order."""
    fitted, fit_model = [], executors.fit_model
    monkeypatch.setattr(
        executors, "fit_model", lambda spec, *rest: fitted.append(spec.name) or fit_model(spec, *rest)
    )
    return fitted


def test_other_test_labels_change_no_choice_and_no_saved_weight(tiny_encoder, monkeypatch):
    monkeypatch.setattr(trial, "_texts_per_second", lambda model, items: 1000.0)
    models = [
        *CHEAP,
        f"embedding,encoder={tiny_encoder}",
        toy.quick_spec("bert", tiny_encoder, epochs=2),
        "stack",
        "cascade",
    ]
    first, second = (
        compare(models=models, test=test, precision=0.8, budget="none")
        for test in (TEST, toy.with_other_labels(TEST))
    )

    def choices(comparison):
        verdict = comparison.verdict
        return (
            comparison.recommended,
            verdict.transformer,
            verdict.tfidf,
            [(r.replay, r.validation, r.training) for r in comparison.models],
        )

    assert {result.status for result in first.models} == {"done"}
    assert choices(first) == choices(second)
    assert manifest_of(first.model) == manifest_of(second.model)
    assert by_name(first)["logistic"].test.accuracy > by_name(second)["logistic"].test.accuracy + 0.2


def test_out_of_fold_a_folds_labels_change_none_of_its_own_choices(monkeypatch):
    from textverdict.data import splits

    plan = splits.plan_splits(MESSAGES, folds=3)
    held = set(plan.splits[1].test.texts)

    def relabelled(part):
        return replace(
            part,
            targets=[
                MESSAGES.labels[0] if text in held else label
                for text, label in zip(part.texts, part.targets, strict=True)
            ],
        )

    changed = replace(
        plan,
        splits=tuple(splits.Split(*map(relabelled, (s.train, s.validation, s.test))) for s in plan.splits),
    )
    folds = []
    for given in (plan, changed):
        monkeypatch.setattr(design, "plan_splits", lambda *_, given=given, **__: given)
        folds.append([result.folds for result in compare(MESSAGES).models[1:]])
    for before, after in zip(*folds, strict=True):
        assert (before[1].replay, before[1].validation) == (after[1].replay, after[1].validation)
        assert before[0].validation != after[0].validation


def test_small_data_is_scored_out_of_fold_and_refitted_on_all_rows():
    comparison = compare(pd.DataFrame({"text": MESSAGES.texts, "label": MESSAGES.targets}))
    result = by_name(comparison)["logistic"]
    assert (result.test.examples, len(result.folds)) == (400, 5)
    assert sum(fold.test.examples * fold.test.accuracy for fold in result.folds) == pytest.approx(
        400 * result.test.accuracy
    )
    assert was_trained_on(comparison.model, MESSAGES.texts).all()
    assert "The saved model is a refit on all rows." in comparison.run.notes


def test_folds_with_a_test_set_give_the_mean_and_spread():
    comparison = compare(test=TEST, folds=3)
    result = by_name(comparison)["logistic"]
    scores = [fold.test.accuracy for fold in result.folds]
    assert (result.test.examples, result.validation.examples) == (100, 300)
    assert (result.test.accuracy, result.spread) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    assert "The saved model is that of the first fold." in comparison.run.notes


def test_the_papers_protocol_keeps_the_best_epoch_and_has_no_budget(tiny_encoder):
    data = toy.dataset("aspect")
    comparison = compare(
        data, [toy.quick_spec("bert-spc", tiny_encoder, epochs=1)], test=data, protocol="paper", folds=2
    )
    assert all("checkpoint=best" in fold.replay for fold in comparison.models[1].folds)
    assert comparison.run.budget_seconds is None


def test_overlap_and_unseen_labels_are_counted_and_told():
    test = replace(MESSAGES.take(range(280, 400)), targets=[*MESSAGES.targets[280:399], "other"])
    comparison = compare(test=test)
    scores = by_name(comparison)["logistic"].test
    assert (scores.examples, scores.without_overlap.examples) == (120, 100)
    assert (scores.per_label["other"].support, scores.per_label["other"].recall) == (1, 0)
    assert any("'other'" in warning for warning in comparison.data.warnings)
    assert tv.evaluate(comparison.model, test).without_overlap.examples in range(100, 120)


def test_a_finished_run_is_reprinted_and_takes_a_baseline_from_its_stored_rows(tmp_path, fits):
    first = compare(test=TEST, out=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(
        [*first.run.outputs, "results.json", ".textverdict"]
    )
    fits.clear()
    assert compare(test=TEST, out=tmp_path) == first
    results = by_name(compare(test=TEST, out=tmp_path, baseline="logistic"))
    assert fits == []
    gap = results["majority"].versus_baseline
    assert gap.difference == pytest.approx(
        results["majority"].test.accuracy - results["logistic"].test.accuracy
    )
    assert gap.interval[0] < gap.difference < gap.interval[1] < 0


def test_another_run_needs_overwrite_and_the_old_model_stays_until_the_new_is_whole(tmp_path, monkeypatch):
    compare(test=TEST, out=tmp_path)
    before = (tmp_path / "model" / "manifest.json").read_text()
    with pytest.raises(tv.InputError, match="--overwrite"):
        compare(test=TEST, out=tmp_path, seed=1)
    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
        patched.setattr(NaiveBayes, "fit", lambda *_: (_ for _ in ()).throw(OSError("No space left")))
        compare(test=TEST, out=tmp_path, seed=1, overwrite=True)
    assert (tmp_path / "model" / "manifest.json").read_text() == before
    compare(test=TEST, out=tmp_path, seed=1, overwrite=True)
    assert manifest_of(tv.load(tmp_path)).seed == 1


def test_ctrl_c_keeps_what_has_finished_and_the_same_run_resumes(tmp_path, monkeypatch, fits):
    with monkeypatch.context() as patched:
        patched.setattr(NaiveBayes, "fit", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        partial = compare(test=TEST, out=tmp_path)
    assert [result.status for result in partial.models] == ["done", "done", "skipped"]
    assert tv.load(tmp_path).spec.startswith("logistic")
    fits.clear()
    resumed = compare(test=TEST, out=tmp_path)
    assert fits == ["naive-bayes"]
    assert [result.test for result in resumed.models] == [result.test for result in compare(test=TEST).models]
    assert [path.name for path in (tmp_path / ".textverdict").iterdir()] == ["trials"]


def test_a_learner_that_fails_costs_the_others_nothing(monkeypatch):
    monkeypatch.setattr(Logistic, "fit", lambda *_: 1 / 0)
    results = by_name(compare(test=TEST))
    assert (results["logistic"].status, results["naive-bayes"].status) == ("failed", "done")
    assert "ZeroDivisionError" in results["logistic"].reason


def test_default_encoders_that_cannot_be_had_are_skipped():
    comparison = compare(models=(), test=TEST)
    results = by_name(comparison)
    assert [name for name, result in results.items() if result.status == "skipped"] == [
        "embedding",
        "bert",
        "stack",
        "cascade",
    ]
    assert "cannot be had" in results["bert"].reason
    assert comparison.verdict.outcome == "not-compared"


def test_what_does_not_fit_is_skipped_with_the_budget_that_would_admit_it(monkeypatch):
    time, fit = [0.0], Logistic.fit
    monkeypatch.setattr(clock.time, "monotonic", lambda: time[0])
    monkeypatch.setattr(Logistic, "fit", lambda *given: time.__setitem__(0, 50.0) or fit(*given))
    assert "--budget 2m would admit it" in by_name(compare(test=TEST, budget="1m"))["naive-bayes"].reason


def test_a_test_set_too_slow_for_the_budget_is_sampled_alike_for_all(monkeypatch):
    time, run = [0.0], trial.run

    def slow(model, items):
        time[0] += 0.05 * len(items) * model.spec.startswith("naive-bayes")
        return run(model, items)

    monkeypatch.setattr(clock.time, "monotonic", lambda: time[0])
    monkeypatch.setattr(trial, "run", slow)
    monkeypatch.setattr(trial, "_texts_per_second", lambda model, items: 1000.0)
    comparison = compare(
        test=MESSAGES.take(sorted(list(range(400)) * 3, key=MESSAGES.targets.__getitem__)), budget="100s"
    )
    assert {result.test.examples for result in comparison.models} == {comparison.data.test}
    assert 400 <= comparison.data.test <= 500
    assert min(row.support for row in comparison.models[0].test.per_label.values()) > 60
    assert any("random sample" in note for note in comparison.run.notes)


def test_a_precision_is_saved_and_reported():
    result = tv.train(
        toy.dataset("text", toy.FRAMES[:1]),
        "logistic",
        validation=toy.dataset("text", toy.FRAMES[1:3]),
        test=toy.dataset("text", toy.FRAMES[2:]),
        precision=0.9,
    )
    assert result.test.accepted.precision == 1
    # The last frame has more new words than any held-out text had, and unfamiliar texts are never accepted.
    assert 0 < result.test.accepted.coverage <= 0.5
    assert [p.accepted for p in result.model.predict(["the soup is awful", "zzz"])] == [True, False]


def test_changed_labels_are_disputed_with_their_rows(tmp_path):
    rows = [[text, label] for text, _, label in toy.sentences(toy.FRAMES)]
    rows[9][1], rows[40][1] = "bad", "good"
    compare(toy.write_csv(tmp_path / "data.csv", rows), folds=1, out=tmp_path / "out")
    with (tmp_path / "out" / "disputed.csv").open(encoding="utf-8-sig") as file:
        disputed = {row["row"]: row["suggested_label"] for row in csv.DictReader(file)}
    assert disputed == {"11": "good", "42": "bad"}


def test_the_report_keeps_users_text_as_text(tmp_path):
    label = "<script>alert(1)</script>"
    comparison = compare(
        replace(TRAIN, targets=[label if t == TRAIN.labels[0] else t for t in TRAIN.targets]),
        folds=1,
        out=tmp_path,
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert f"Recommended: {comparison.recommended}" in page
    assert json.loads((tmp_path / "results.json").read_text())["recommended"] == comparison.recommended


def test_tuning_keeps_given_settings_and_never_loses_to_the_defaults():
    from textverdict.evaluation.calibration import log_loss
    from textverdict.runtime.model import probabilities

    def validation_loss(result):
        gold = np.array(TEST.targets)[:, None] == np.array(result.model.labels)
        return log_loss(probabilities(result.model, TEST.items()), gold, False)

    plain, tuned = (
        tv.train(TRAIN, "naive-bayes,alpha=30,words=1", tune=n, validation=TEST, test=TEST.take(range(5)))
        for n in (0, 6)
    )
    assert validation_loss(tuned) < validation_loss(plain)
    assert "words=1," in tuned.replay
    assert "alpha=30.0" in tuned.replay
    assert "tune" not in tuned.replay


@pytest.mark.parametrize(
    ("validated", "mistakes", "status"), [(576, 0, "skipped"), (576, 9, "done"), (96, 0, "done")]
)
def test_fine_tuning_is_left_out_where_tfidf_cannot_be_beaten(
    tiny_encoder, monkeypatch, validated, mistakes, status
):
    for name, entry in catalogue.CATALOGUE.items():
        settings = {"encoder": str(tiny_encoder), "steps": 1, "int8": False} if name == "bert" else {}
        changed = replace(entry, default=name in ("logistic", "bert"), default_settings=settings)
        monkeypatch.setitem(catalogue.CATALOGUE, name, changed)
    data = toy.dataset("text", toy.FRAMES)
    rows = data.take([row % len(data) for row in range(validated)])
    targets = [*toy.with_other_labels(rows).targets[:mistakes], *rows.targets[mistakes:]]
    comparison = compare(data, (), validation=replace(rows, targets=targets), test=data)
    assert by_name(comparison)["bert"].status == status

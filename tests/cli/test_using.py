"""What `evaluate` and `predict` print and write."""

import csv
import json
import re
from pathlib import Path

import pytest
import toy
from python_calamine import CalamineWorkbook

import textverdict as tv
from textverdict.data.readers import example_rows


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    tv.train(toy.dataset("text", toy.FRAMES), "logistic", folds=1, out=out)
    return out


def table(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_evaluate_lists_confident_mistakes_first_and_prints_the_confusions(run, model):
    rows = [
        ("the bed is lovely", "good"),
        ("awful awful but plain", "good"),
        ("the soup is awful", "good"),
        ("the room is superb", "a new label"),
    ]
    toy.write_csv(Path("test.csv"), rows)
    status, out, _ = run("evaluate", model, "test.csv", "--out", "mistakes.xlsx")
    header, *cells = CalamineWorkbook.from_path("mistakes.xlsx").get_sheet_by_index(0).to_python()
    listed = [dict(zip(header, row, strict=True)) for row in cells]
    assert (status, [row["right"] for row in listed]) == (0, [False, False, False, True])
    assert listed[0]["confidence"] >= listed[1]["confidence"] >= listed[2]["confidence"]
    for row, prediction in zip(listed, tv.load(model).predict([row["text"] for row in listed]), strict=True):
        assert rows[int(row["row"]) - 2] == (row["text"], row["label"])
        first, second, _ = sorted(prediction.probabilities, key=prediction.probabilities.get, reverse=True)
        assert (row["predicted_label"], row["second_label"]) == (first, second)
        assert row["second_confidence"] == pytest.approx(prediction.probabilities[second], abs=1e-4)
    assert re.search(r"commonest confusions:\n.*\n.*\n\s*good +bad +2\s", out), out


@pytest.mark.parametrize(("task", "spec"), [("multilabel", "logistic"), ("aspect", "aspect-tfidf")])
def test_evaluate_lists_every_example_of_the_other_tasks(run, task, spec):
    data = toy.dataset(task, toy.FRAMES)
    tv.train(data, spec, folds=1, out="model")
    test = toy.with_other_labels(data.take(range(6))) if task == "multilabel" else toy.contrasts(8)
    Path("test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in example_rows(test)))
    scores = tv.evaluate("model", "test.jsonl", out="listed.jsonl")
    listed = [json.loads(line) for line in Path("listed.jsonl").read_text().splitlines()]
    assert (len(listed), sum(row["right"] for row in listed) / len(listed)) == (
        scores.examples,
        scores.accuracy,
    )
    for row in listed:
        assert row["right"] == (row["label"] == row["predicted_label"])
        if task == "aspect":
            assert row["text"][row["start"] : row["end"]] == row["aspect"]
        else:
            first, second = (set(row[key].split("; ")) - {""} for key in ("predicted_label", "second_label"))
            assert len(first ^ second) == 1
    if task == "multilabel":
        assert "wrongly added" in run("evaluate", "model", "test.jsonl")[1]


def test_predicting_on_an_earlier_output_keeps_it_under_distinct_names(run, model):
    run("predict", model, "data.csv", "--out", "once.csv")
    _, _, err = run("predict", model, "once.csv", "--out", "twice.csv")
    added = ["predicted_label", "confidence", "familiarity", "unfamiliar"]
    assert table("twice.csv")[0][2:] == [*added, *(f"{name}_2" for name in added)]
    assert [row[:6] for row in table("twice.csv")] == table("once.csv")
    assert "new values are in predicted_label_2, confidence_2" in err


@pytest.mark.parametrize("flag", ["--group-column", "--label-column", "--test"])
def test_a_second_value_for_one_column_or_file_is_refused(run, flag):
    status, _, err = run("inspect", "data.csv", flag, "a", flag, "b")
    assert (status, f"{flag} is given more than once (a, b)" in err) == (2, True)


def test_a_flag_may_repeat_its_value(run):
    assert run("inspect", "data.csv", "--label-column", "label", "--label-column", "label")[0] == 0


def test_no_confidence_is_shown_as_certain(run, model, monkeypatch):
    monkeypatch.setattr(
        "textverdict.evaluation.calibration.softmax",
        lambda logits: 1.0 * (logits == logits.max(axis=1, keepdims=True)),
    )
    predict = ("predict", model, "--input", "the soup is awful")
    assert run(*predict)[1].startswith("bad (>99%)")
    answer = json.loads(run(*predict, "--json")[1])
    assert 0.9999 < answer["confidence"] == answer["probabilities"]["bad"] < 1
    run(*predict, "--out", "out.csv")
    assert table("out.csv")[1][2] == "0.9999"
    run(*predict, "--out", "out.html")
    assert "bad (&gt;99%)" in Path("out.html").read_text()


def test_a_model_that_runs_on_the_cpu_says_so_when_given_a_gpu(run, model):
    status, _, err = run("predict", model, "--input", "awful", "--device", "cuda")
    assert (status, "--device cuda has no effect: a saved logistic model runs on the CPU" in err) == (0, True)
    assert "no effect" not in run("predict", model, "--input", "awful", "--device", "cpu")[2]

"""From names to a model, and on through more labels. The labels are toy things, which texts mention."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import toy

import textverdict as tv
from textverdict.experiment.reading import read_run_data
from textverdict.models.default_encoders import MINILM
from textverdict.options.training import TrainOptions

NAMES = ["battery", "room", "soup"]
ROWS = [
    (frame.format(thing, word), thing)
    for frame in toy.FRAMES
    for word in toy.OPINIONS["good"] + toy.OPINIONS["bad"]
    for thing in NAMES
]


@pytest.fixture
def files(run, tiny_encoder):
    # A folder of an encoder's name is taken before the hub is asked.
    shutil.copytree(tiny_encoder, MINILM)
    Path("names.txt").write_text("\n".join(NAMES))
    channels = [(text, ("mail", "chat")[number % 2]) for number, (text, _) in enumerate(ROWS)]
    toy.write_csv(Path("texts.csv"), channels, ("text", "channel"))
    toy.write_csv(Path("few.csv"), [(text, label * (n % 5 == 0)) for n, (text, label) in enumerate(ROWS)])
    toy.write_csv(Path("test.csv"), ROWS[1::5])


def test_names_alone_give_a_model_that_says_what_it_lacks(run, files):
    status, out, _ = run("train", "texts.csv", "--labels", "names.txt")
    assert (status, "There is no score" in out, "not calibrated" in out) == (0, True, True)
    result = json.loads(run("train", "texts.csv", "--labels", "names.txt", "--json")[1])
    assert (result["name"], result["test"], result["calibrated"]) == ("few-shot", None, False)
    assert "not calibrated" in Path("texts-train/MODEL_CARD.md").read_text()
    assert [p.label for p in tv.load("texts-train").predict(NAMES)] == NAMES
    assert "train takes the same arguments" in run("compare", "texts.csv", "--labels", "names.txt")[2]
    assert "--model few-shot" in run("train", "texts.csv", "--labels", "names.txt", "--model", "ridge")[2]


@pytest.mark.parametrize("task", ["text", "multilabel"])
@pytest.mark.parametrize("labelled", [0, 1, 4, 6])
def test_any_handful_of_labels_trains_and_keeps_every_name(files, task, labelled):
    rows = [{"text": text, "label": label if n < labelled else None} for n, (text, label) in enumerate(ROWS)]
    result = tv.train(rows, labels=[*NAMES, "price"], task=task, precision=0.9, threads=1)
    assert (result.model.labels, result.model.task) == (("battery", "price", "room", "soup"), task)
    assert (result.test is None) == (labelled < 5)
    assert result.test is None or result.interval[1] - result.interval[0] > 0.4


def test_blank_rows_are_unlabelled_and_no_held_out_text_is_among_them(run, files):
    found = json.loads(run("inspect", "few.csv", "--json")[1])
    assert (found["examples"], found["unlabelled"]) == (15, 57)
    given = read_run_data(
        TrainOptions("few.csv", test="test.csv", unlabelled=[ROWS[0][0].upper(), "a new text"])
    )
    assert set(given.unlabelled) == {"a new text", *(text for n, (text, _) in enumerate(ROWS) if n % 5 > 1)}
    assert not any("skipped" in warning for warning in given.warnings)


def test_compare_gives_few_labels_to_what_can_win(files):
    comparison = tv.compare("few.csv", test="test.csv", threads=1)
    results = {result.name: result for result in comparison.models}
    assert (results["few-shot"].status, results["bert"].status) == ("done", "skipped")
    assert comparison.data.train == 15
    assert any("95% interval" in note for note in comparison.run.notes)


def test_a_label_that_the_list_lacks_is_named(run, files):
    toy.write_csv(Path("typo.csv"), [*ROWS[:6], ("thin soup", "soop"), ("no salt", "SOUP")])
    status, _, err = run("train", "typo.csv", "--labels", "names.txt")
    assert status == 2
    assert "names.txt lacks: 'soop', first at row 8. Did you mean 'soup'?" in " ".join(err.split())
    with pytest.raises(tv.InputError, match="Add a description"):
        tv.train(["a text", "and another"], labels=["1", "2"])
    assert tv.train(["a text", "and another"], labels=[*NAMES, "w2"]).model.predict(["w2"])[0].label == "w2"


def test_several_files_are_one_whatever_each_holds(files):
    sheet = [("mail", label.title() * (n < 3), "room", text) for n, (text, label) in enumerate(ROWS[1:5])]
    toy.write_csv(Path("sheet.csv"), sheet, ("channel", "Label", "predicted_label", "text"))
    found = tv.inspect(["texts.csv", "few.csv", "sheet.csv"])
    assert found.label_counts == {"battery": 6, "room": 6, "soup": 6}
    assert found.unlabelled == 72 + 57 + 1
    with pytest.raises(tv.InputError, match="does not exist"):
        tv.inspect(["few.csv", "shet.csv"])


@pytest.mark.parametrize("name", ["logistic", "few-shot", "bert"])
def test_an_update_gains_labels_and_meets_the_old_model_on_new_rows(files, tiny_encoder, name):
    old = [row for row in ROWS[:36] if row[1] != "soup"]
    toy.write_csv(Path("old.csv"), old)
    toy.write_csv(Path("all.csv"), ROWS[:54])
    toy.write_csv(Path("test.csv"), [*old[:2], *ROWS[54:]])
    spec = toy.quick_spec(name, tiny_encoder, epochs=6, int8=name != "bert")
    tv.train("old.csv", spec, test="test.csv", validation="old.csv", out="old", threads=1)
    result = tv.train("all.csv", start_from="old", test="test.csv", threads=1)
    update = result.versus_previous
    assert (result.model.labels, result.model.spec.split(",")[0]) == (tuple(NAMES), name)
    assert update.examples == 18
    assert update.previous == tv.evaluate("old", "test.csv").without_overlap.accuracy <= 2 / 3
    assert update.difference == pytest.approx(result.test.without_overlap.accuracy - update.previous)
    assert "lacks a label of 6" in update.text
    assert any("so the score is too high" in note for note in result.run.notes) == (name == "bert")


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("model", ["few-shot", "logistic"])
def test_a_sheet_goes_out_and_comes_back_moved_and_half_filled(run, files, model):
    truth = {f"@shop {text}": label for text, label in ROWS}
    rows = [
        (n, text, ("mail", "chat")[n % 2], label * (n % 5 == 0))
        for n, (text, label) in enumerate(truth.items())
    ]
    toy.write_csv(
        Path("tickets.csv"), [*rows, rows[1], (99, "", "mail", "")], ("id", "text", "channel", "team")
    )
    run("train", "tickets.csv", "--label-column", "team", "--model", model, "--folds", 1, "--out", "first")
    assert run("predict", "first", "tickets.csv", "--next", 10, "--out", "next.csv")[0] == 0
    sheet = read_csv("next.csv")
    assert list(sheet[0]) == ["id", "text", "channel", "predicted_label", "confidence", "team"]
    assert len({row["id"] for row in sheet if int(row["id"]) % 5 and not row["team"]}) == 10

    for row in sheet[:4]:
        row["team"] = truth[rows[int(row["id"])][1]]
    toy.write_csv(Path("next.csv"), [list(row.values())[::-1] for row in sheet], list(sheet[0])[::-1])
    assert tv.read("next.csv").targets == [row["team"] for row in sheet[:4]]
    status, out, err = run("train", "tickets.csv", "next.csv", "--from", "first", "--folds", 1, "--json")
    assert status == 0, err
    assert sum(json.loads(out)["data"]["label_counts"].values()) == 15 + 4
    status, _, err = run("predict", "tickets-train", "tickets.csv", "--next", 100, "--out", "rest.csv")
    assert (len(read_csv("rest.csv")), "only 53 texts left" in err) == (72 - 15 - 4, True)

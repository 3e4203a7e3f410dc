import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
import toy

from textverdict.data.readers import example_rows
from textverdict.models.catalogue import CATALOGUE

COMMAND = [sys.executable, "-m", "textverdict"]


@pytest.fixture
def model(run):
    assert run("train", "data.csv", "--model", "logistic", "--folds", 1)[0] == 0
    return "data-train"


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_compare_prints_the_contracts_json_and_writes_its_three_outputs(run, tiny_encoder):
    status, out, err = run(
        "compare",
        "data.csv",
        "--model",
        "logistic",
        "--model",
        f"embedding,encoder={tiny_encoder}",
        "--folds",
        1,
        "--json",
    )
    printed = json.loads(out)
    assert status == 0
    assert "text 'text'" in err
    assert printed == json.loads(Path("data-compare/results.json").read_text())
    assert {"schema_version", "metric", "recommended", "models", "verdict"} <= set(printed)
    assert {"outcome", "difference", "interval", "text"} <= set(printed["verdict"])
    for result in printed["models"]:
        assert {"name", "status", "reason", "train_seconds", "texts_per_second", "replay"} <= set(result)
        assert {"encoder", "epochs", "examples_seen", "stopped_by"} <= set(result["training"])
        for scores in (result["validation"], result["test"]):
            assert set(scores) == {"examples", "accuracy", "macro_f1", "per_label", "confusion"}
    assert Path("data-compare/report.html").exists()
    assert run("predict", "data-compare/model", "--input", "the bed is awful")[1].startswith("bad (")


def test_the_table_names_the_metric_the_floor_and_the_verdict(run):
    out = run("compare", "data.csv", "--model", "naive-bayes", "--quiet")[1]
    assert "data.csv: accuracy on" in out
    assert "\nmajority " in out
    assert "Verdict: No transformer model was trained" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare absent.csv", "absent.csv does not exist"),
        ("compare data.csv --label-column stars", "stars"),
        ("compare empty.csv", "empty.csv"),
        ("compare one.csv", "only the label 'fine'"),
        ("compare data.csv --model logistc", "Did you mean 'logistic'?"),
        ("compare data.csv --model bert,epoch=2", "Did you mean 'epochs'?"),
        ("compare data.csv --model bert,epochs=none", "a whole number from 1"),
        ("compare data.csv --model logistic,words=2-1", "words=2-1 is not valid"),
        ("compare data.csv --model logistic,c", "not name=value"),
        (
            "compare data.csv --model logistic --model bert,encoder=nobody/nothing",
            "nobody/nothing cannot be had",
        ),
        ("compare data.csv --model embedding,encoder=.", "lacks config.json"),
        ("compare data.csv --model bert4gcn", "not for the text task"),
        ("compare data.csv --budget soon", "--budget soon"),
        ("compare data.csv --precision 95", "--precision 95"),
        ("compare data.csv --folds 500", "this split needs 500"),
        ("compare data.csv --test empty.csv", "empty.csv"),
        ("compare data.csv --out data.csv", "is a file"),
        ("compare data.csv --out . --overwrite", "textverdict did not write"),
        ("compare dataset:nothing", "no dataset:nothing"),
        ("train data.csv --model stack,encoder=nobody/nothing", "cannot be had"),
        ("evaluate . data.csv", "is not a model"),
        ("predict . --input a data.csv", "either a file"),
    ],
)
def test_bad_input_gets_one_message_before_any_training(run, arguments, message):
    Path("empty.csv").touch()
    toy.write_csv(Path("one.csv"), [(text, "fine") for text in toy.dataset("text").texts])
    status, out, err = run(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert "Trained" not in err
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "empty.csv", "one.csv"]


def test_evaluate_scores_and_tells_of_texts_seen_in_training(run, model):
    status, out, err = run("evaluate", model, "data.csv", "--json")
    assert (status, json.loads(out)["examples"], json.loads(out)["accuracy"]) == (0, 96, 1)
    assert "was trained on" in err


def test_predictions_keep_the_inputs_rows_columns_and_values(run, model):
    rows = [["007", "the soup is awful"], ["008", ""], ["009", "=1+1 is lovely"]]
    toy.write_csv(Path("new.csv"), rows, ("id", "text"))
    lines = [json.loads(line) for line in run("predict", model, "new.csv", "--json")[1].splitlines()]
    assert [line["label"] for line in lines] == ["bad", None, "good"]
    assert set(lines[1]) == {"label", "confidence", "probabilities", "truncated"}
    assert set(lines[0]) == {*lines[1], "familiarity", "unfamiliar"}

    assert run("predict", model, "new.csv", "--out", "out.csv")[:2] == (0, "")
    assert [row[:3] for row in read_csv("out.csv")] == [
        ["id", "text", "predicted_label"],
        ["007", "the soup is awful", "bad"],
        ["008", "", ""],
        ["009", "'=1+1 is lovely", "good"],
    ]
    assert run("predict", model, "new.csv", "--out", "out.csv")[0] == 2
    run("predict", model, "new.csv", "--out", "out.csv", "--overwrite", "--submission", "id,target")
    assert Path("out.csv").read_bytes().splitlines() == [b"id,target", b"007,bad", b"008,", b"009,good"]


def test_a_model_remembers_its_text_column(run):
    rows = [
        ("a much longer remark that says nothing at all " + str(n), text, label)
        for n, (text, _, label) in enumerate(toy.sentences(toy.FRAMES))
    ]
    toy.write_csv(Path("two.csv"), rows, ("text", "said", "label"))
    run("train", "two.csv", "--model", "logistic", "--text-column", "said", "--folds", 1)
    assert json.loads(run("evaluate", "two-train", "two.csv", "--json")[1])["accuracy"] == 1


def test_aspects_are_named_by_term(run):
    Path("aspects.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in example_rows(toy.dataset("aspect", toy.FRAMES)))
    )
    run("train", "aspects.jsonl", "--model", "aspect-tfidf", "--folds", 1)
    text = "the soup is awful , and as for the rest of it , the soup is superb"
    found = json.loads(run("predict", "aspects-train", "--input", text, "--term", "soup", "--json")[1])[
        "aspects"
    ]
    assert [(a["term"], a["start"], a["end"], a["label"]) for a in found] == [
        ("soup", 4, 8, "bad"),
        ("soup", 52, 56, "good"),
    ]
    assert "--term" in run("predict", "aspects-train", "--input", text)[2]
    assert run("predict", "aspects-train", "--input", text, "--term", "bread")[0] == 2


def test_inspect_accounts_for_every_row_and_names_a_column_that_gives_the_label_away(run):
    rows = [
        (text, label, f"{1 + toy.WORDS.index(toy.OPINIONS[label][0])}.{n}")
        for n, (text, _, label) in enumerate(toy.sentences(toy.FRAMES))
    ]
    toy.write_csv(Path("leaky.csv"), [*rows, ("no label here", "", "1.5")], ("text", "label", "refund"))
    found = json.loads(run("inspect", "leaky.csv", "--json")[1])
    assert (found["task"], found["examples"], found["label_counts"]["bad"]) == ("text", 96, 32)
    assert found["skipped"] == [{"where": "row 98", "reason": "no label"}]
    assert any("'refund' gives the label away" in warning for warning in found["warnings"])


def test_control_characters_and_markup_reach_the_terminal_as_text(run):
    nasty = "\x1b[2J[bold]x\x9b"
    toy.write_csv(
        Path("nasty.csv"),
        [(f"{text} {nasty}", label + nasty) for text, _, label in toy.sentences(toy.FRAMES)],
    )
    for arguments in (
        "inspect nasty.csv",
        "inspect nasty.csv --rows",
        "compare nasty.csv --model logistic --folds 1",
        "evaluate nasty-compare nasty.csv",
        "predict nasty-compare nasty.csv",
    ):
        status, out, err = run(*arguments.split())
        assert status == 0
        assert not {"\x1b", "\x9b"} & set(out + err)
        assert "[bold]x" in out or arguments.startswith("compare")


def test_models_lists_every_entry_with_its_defaults(run):
    listed = {model["name"]: model for model in json.loads(run("models", "--json")[1])}
    assert list(listed) == list(CATALOGUE)
    assert listed["bert4gcn"]["settings"]["window"]["default"] == 3
    assert "distances between words" in run("models", "bert4gcn")[1]


def test_the_demo_runs_both_tasks(run, opinion_model, monkeypatch):
    monkeypatch.setattr("textverdict.runtime.ready.shipped_folder", lambda _: opinion_model)
    printed = json.loads(run("demo", "--json")[1])
    assert [len(printed[task]["predictions"]) for task in ("text", "aspect")] == [3, 2]
    assert printed["text"]["data"]["test"] == 400
    assert (printed["opinions"]["reviews"], printed["opinions"]["group_count"]) == (250, 3)


def test_predict_answers_a_pipe_before_it_ends(model):
    with subprocess.Popen(
        [*COMMAND, "predict", model, "-", "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for text, label in (("the soup is awful", "bad"), ("our bed was great", "good")):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["label"] == label


def test_without_torch_compare_runs_tfidf_and_says_what_it_left_out(run, tmp_path):
    script = """
import sys
class Absent:
    def find_spec(self, name, *rest):
        if name in ("torch", "transformers", "spacy", "onnx"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from textverdict.cli import main
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", script, "compare", "data.csv", "--folds", "1"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "bert: skipped: bert needs" in done.stdout
    assert "neural extra" in done.stdout


def test_help_imports_nothing_heavy():
    script = "import sys, textverdict.cli; print({'numpy', 'sklearn', 'torch', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"

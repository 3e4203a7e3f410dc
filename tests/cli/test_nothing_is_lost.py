"""Every command that writes, aimed at each of its inputs and at a folder of the user's files."""

import json
import shutil
from pathlib import Path

import pytest
import toy

import textverdict as tv
from textverdict.data.readers import example_rows


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def spellings(name):
    """The same file or folder by other names."""
    path = Path(name)
    link, hard = Path(f"links/soft-{path.name}"), Path(f"links/hard-{path.name}")
    if not link.exists():
        link.symlink_to(path.resolve())
        if not path.parent.name and path.is_file():
            hard.hardlink_to(path)
    return [name, path.resolve(), f"mine/../{name}", link, *([hard] * hard.exists())]


def test_no_output_replaces_an_input_or_a_users_file(run, tiny_encoder, span_model):
    shutil.copytree(span_model, "spans")
    for folder in ("mine", "links", "corpus/good", "corpus/bad"):
        Path(folder).mkdir(parents=True)
    for name in ("results.json", "manifest.json", "report.html", "mentions.csv"):
        Path("mine", name).write_text('{"run": 3}')
    for number, text in enumerate(toy.dataset("text").texts):
        Path("corpus", ("good", "bad")[number % 2], f"{number}.txt").write_text(text)
    for name in ("test.csv", "validation.csv", "corpus/good/more.csv"):
        shutil.copy("data.csv", name)
    Path("open.csv").write_text("text\na text with no label\n")
    Path("names.txt").write_text("\n".join(toy.OPINIONS))
    rows = example_rows(toy.dataset("aspect", toy.FRAMES))
    Path("aspects.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("compare", "aspects.jsonl", "--model", "aspect-tfidf", "--folds", 1, "--out", "run")
    run("train", "data.csv", "--model", f"embedding,encoder={tiny_encoder}", "--folds", 1, "--out", "frozen")
    run("opinions", "run", "data.csv", "--out", "said")

    beside = "data.csv --test test.csv --validation validation.csv"
    files = ["data.csv", "test.csv", "validation.csv"]
    commands = {
        "inspect data.csv --test test.csv --disputed": files[:2],
        "predict frozen data.csv --out": ["data.csv", "frozen"],
        "predict frozen open.csv --next 1 --out": ["open.csv", "frozen"],
        "train data.csv test.csv --labels names.txt --unlabelled open.csv --model ridge --out": [
            "test.csv",
            "names.txt",
            "open.csv",
        ],
        "evaluate frozen data.csv --out": ["data.csv", "frozen"],
        "export frozen --out": ["frozen"],
        "export run --out": ["run", "run/model"],
        "evaluate frozen corpus --out": ["corpus/good/more.csv"],
        "predict frozen corpus --out": ["corpus/good/more.csv"],
        "opinions run data.csv --out": ["data.csv", "run", "run/model"],
        "opinions run/model said/mentions.csv --text-column sentence --out": ["said", "run"],
        f"compare {beside} --model logistic --out": files,
        f"train {beside} --model logistic --out": files,
        "train aspects.jsonl --from spans --out": ["spans"],
        "train data.csv --model embedding,encoder=frozen/encoder --out": ["frozen"],
        "compare data.csv --model stack,members=logistic+[bert,encoder=frozen/encoder] --out": ["frozen"],
        "compare said/mentions.csv --text-column sentence --label-column label --task text --out": ["said"],
    }
    aims = {
        command: [spelt for name in (*inputs, "mine") for spelt in spellings(name)]
        for command, inputs in commands.items()
    }
    before = contents()
    for command, outputs in aims.items():
        for out in outputs:
            for flags in ([], ["--overwrite"]):
                status, _, err = run(*command.split(), out, *flags)
                assert (status, "--overwrite" in err) == (2, False), (command, out, err)
    assert contents() == before


def test_labelling_writes_over_no_input_and_no_other_output(run):
    run("train", "data.csv", "--model", "naive-bayes", "--folds", 1, "--out", "model")
    for folder in ("links", "mine"):
        Path(folder).mkdir()
    shutil.copy("data.csv", "mine/labels.csv")
    outputs = [spelt for name in ("data.csv", "mine", "model") for spelt in spellings(name)]
    before = contents()
    for data in ("data.csv", "mine/labels.csv"):
        assert {run("label", data, "--port", 0, "--out", out)[0] for out in outputs} == {2}
    assert contents() == before


def test_standard_input_is_an_input(run, monkeypatch):
    run("train", "data.csv", "--model", "logistic", "--folds", 1)
    with Path("data.csv").open() as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        status, _, err = run("predict", "data-train", "-", "--out", "data.csv", "--overwrite")
    assert (status, "would replace standard input" in err) == (2, True)


def test_overwriting_spares_the_users_files_at_any_depth(run, tiny_encoder):
    run("compare", "data.csv", "--model", f"embedding,encoder={tiny_encoder}", "--folds", 1, "--out", "out")
    mine = [Path("out", name) for name in ("notes.txt", "model/notes.txt", "model/encoder/deep/notes.txt")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert (
        run("compare", "data.csv", "--model", "logistic", "--folds", 1, "--out", "out", "--overwrite")[0] == 0
    )
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert tv.load("out").spec.startswith("logistic")
    assert not Path("out/model/encoder/config.json").exists()


def test_overwriting_replaces_a_link_and_not_what_it_points_to(run):
    run("compare", "data.csv", "--model", "logistic", "--folds", 1, "--out", "out")
    Path("out/model").rename("shipped")
    Path("out/model").symlink_to("../shipped")
    run("compare", "data.csv", "--model", "naive-bayes", "--folds", 1, "--out", "out", "--overwrite")
    assert [tv.load(name).spec.split(",")[0] for name in ("shipped", "out")] == ["logistic", "naive-bayes"]


def test_a_data_set_remembers_the_file_that_it_came_from(run):
    with pytest.raises(tv.InputError, match=r"would replace data\.csv"):
        tv.inspect(tv.read("data.csv"), disputed="data.csv", overwrite=True)

"""What keeps the inside easy to extend. import-linter holds the layers."""

import ast
import inspect
from pathlib import Path

import numpy as np
import pytest
import toy
import typer

import textverdict as tv
from textverdict.cli import app
from textverdict.models import catalogue
from textverdict.models.contract import Learner, ModelFiles, TrainingRecord
from textverdict.models.settings import Settings

COMMANDS = typer.main.get_command(app).commands
SOURCE = Path(tv.__file__).parent


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"models"}))
def test_every_flag_is_a_keyword_with_the_same_default(name, monkeypatch):
    function, received = getattr(tv, name), []
    keywords = inspect.signature(function).parameters
    flags = [flag for flag in COMMANDS[name].params if flag.name not in ("json", "quiet")]
    assert {flag.name for flag in flags} == set(keywords) - {"progress", "on_batch"}

    def stop(options):
        received.append(options)
        raise StopIteration

    monkeypatch.setattr(function.options_type, "__post_init__", stop)
    required = {flag.name: "x" for flag in flags if flag.required}
    for flag in flags:
        as_typed = flag.opts[0].removeprefix("--").replace("-", "_")
        with pytest.raises(StopIteration):
            function(**required | {as_typed if flag.opts[0].startswith("--") else flag.name: flag.default})
        if not flag.required:
            assert (getattr(received[-1], flag.name) or None) == (keywords[flag.name].default or None)


def test_reading_flags_work_as_keywords(tmp_path):
    rows = [("a remark", text, label) for text, _, label in toy.sentences(toy.FRAMES)]
    path = toy.write_csv(tmp_path / "data.csv", rows, ("text", "said", "mood"))
    comparison = tv.compare(path, model="logistic", text_column="said", label_column=3, folds=1)
    assert [p.label for p in tv.predict(comparison.model, path)] == [row[2] for row in rows]


def test_no_code_outside_the_catalogue_names_a_model():
    # An encoder's architecture, a saved model's scorer and a column in a user's file may be spelt alike.
    other_meanings = {
        ("packed.py", "bert"),
        ("scorer_names.py", "span"),
        ("span_start.py", "span"),
        ("spans.py", "span"),
    }
    named = {
        (path.name, node.value)
        for path in SOURCE.rglob("*.py")
        if path != Path(catalogue.__file__)
        for parent in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(parent, ast.Compare | ast.Dict | ast.Tuple | ast.Set | ast.Call | ast.MatchValue)
        for node in ast.iter_child_nodes(parent)
        if isinstance(node, ast.Constant) and node.value in catalogue.CATALOGUE
    }
    assert named <= other_meanings


class Rarest(Learner[Settings]):
    settings_type = Settings

    def fit(self, problem, context, folder):
        logits = -np.log(problem.targets.mean(axis=0))
        return ModelFiles(
            "constant",
            {"logits": logits.tolist()},
            self.settings,
            TrainingRecord(None, None, 0),
            calibrated=True,
        )


def test_a_model_joins_compare_through_one_class_and_one_entry(monkeypatch):
    entry = catalogue.Entry("rarest", ("text",), "tfidf", Rarest, "Always the rarest label.", default=True)
    monkeypatch.setitem(catalogue.CATALOGUE, entry.name, entry)
    data = toy.dataset("text", toy.FRAMES)
    rare = data.take(row for row, label in enumerate(data.targets) if label != "good" or row < 30)
    result = next(r for r in tv.compare(rare, test=data, threads=1).models if r.name == "rarest")
    assert result.test.per_label["good"].recall == 1

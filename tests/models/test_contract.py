"""The contract, held against every catalogue entry on every task that it takes."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import toy

import textverdict as tv
from textverdict.data.dataset import Aspect, Item
from textverdict.models.catalogue import CATALOGUE
from textverdict.runtime.model import manifest_of, probabilities

CASES = [(entry.name, task) for entry in CATALOGUE.values() for task in entry.tasks]
every_model = pytest.mark.parametrize(("name", "task"), CASES)
AWKWARD = [
    "screen",
    "the screen " + "is lovely and " * 400,
    "😀 screen 这个很好 e\u0301 [SEP] <pad> \x00 \ud83d",
    "the\tscreen\r\n\r\nis   awful",
    "x" * 3000 + " screen",
]


@pytest.fixture(scope="module")
def encoder(tiny_encoder, tmp_path_factory):
    return shutil.copytree(tiny_encoder, tmp_path_factory.mktemp("contract") / "encoder")


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    @cache
    def train(name, task):
        data, out = toy.dataset(task), tmp_path_factory.mktemp(f"{name}-{task}")
        return tv.train(
            data, toy.quick_spec(name, encoder), test=data, validation=data, threads=1, out=out
        ), out

    return train


def asked(task, texts):
    def span(text):
        start = next(text.index(thing) for thing in toy.THINGS if thing in text)
        return (Aspect(start, start + 3),)

    return [Item(text, span(text) if task == "aspect" else None) for text in texts]


@every_model
def test_it_learns_two_dozen_examples(trained, name, task):
    result, _ = trained(name, task)
    if name == "majority":
        assert result.test.accuracy == pytest.approx(1 / 4 if task == "multilabel" else 1 / 3)
    else:
        assert result.test.accuracy >= 0.85


@every_model
def test_its_figures_describe_the_saved_model(trained, name, task):
    result, out = trained(name, task)
    assert tv.evaluate(out, toy.dataset(task)).confusion == result.test.confusion


@every_model
def test_other_test_labels_change_no_choice_and_no_saved_weight(trained, name, task):
    result, _ = trained(name, task)
    data = toy.dataset(task)
    again = tv.train(data, result.name, test=toy.with_other_labels(data), validation=data, threads=1)
    assert manifest_of(again.model) == manifest_of(result.model)
    assert name == "majority" or again.test.accuracy < 0.3


@pytest.mark.parametrize("name", ["linear-svc", "embedding", "bert", "stack", "cascade", "span"])
def test_the_replay_gives_the_same_files(trained, name):
    task = CATALOGUE[name].tasks[0]
    result, data = trained(name, task)[0], toy.dataset(task)
    again = tv.train(data, result.replay, test=data, validation=data, threads=1)
    assert result.replay != result.name
    assert (again.replay, manifest_of(again.model).files) == (result.replay, manifest_of(result.model).files)


@every_model
def test_a_text_gets_the_same_answer_alone_and_in_any_company(trained, name, task):
    model = trained(name, task)[0].model
    items = asked(task, [*toy.dataset(task, toy.FRAMES[1:]).texts[::9], *AWKWARD])
    together = probabilities(model, items)
    alone = np.concatenate([probabilities(model, [item]) for item in items])
    assert np.isfinite(together).all()
    np.testing.assert_allclose(alone, together, atol=1e-4)
    np.testing.assert_allclose(probabilities(model, items[::-1])[::-1], together, atol=1e-4)
    if task != "multilabel":
        np.testing.assert_allclose(together.sum(axis=1), 1)


@every_model
def test_every_input_keeps_its_place(trained, name, task):
    model = trained(name, task)[0].model
    (item,) = asked(task, ["the soup is awful"])
    empty, answered, blank = model.predict(["", item, " \n"])
    assert empty == blank == tv.Prediction()
    assert answered == model.predict([item])[0] != empty
    assert model.predict([]) == []


@pytest.mark.parametrize("name", [name for name, task in CASES if task == "aspect"])
def test_every_aspect_model_finds_aspects_in_raw_text(trained, name):
    result, out = trained(name, "aspect")
    raw, none = result.model.predict(["the soup is awful", {"text": "the soup is awful", "aspects": []}])
    assert [(a.term, a.start, a.end) for a in raw.aspects] == [("soup", 4, 8)]
    assert none.aspects == ()
    scores = tv.evaluate(out, toy.dataset("aspect"))
    assert scores.extraction_f1 == result.test.extraction_f1 == 1
    assert scores.end_to_end_f1 == result.test.end_to_end_f1 == pytest.approx(scores.accuracy)


_PREDICT_ELSEWHERE = """
import json, sys, textverdict as tv
asked = json.load(sys.stdin)
models = {folder: tv.load(folder, threads=1) for folder in asked}
print(json.dumps([[p.as_json(m.task) for p in m.predict(asked[folder])] for folder, m in models.items()]))
"""


def test_every_saved_model_answers_alike_in_a_new_offline_process(trained, encoder, tmp_path):
    asked_of, expected = {}, []
    for name, task in CASES:
        model, folder = trained(name, task)[0].model, tmp_path / f"{name}-{task}"
        model.save(folder)
        inputs = [{"text": "our soup was lovely but the room is awful", "aspects": ["soup", "room"]}]
        asked_of[str(folder)] = inputs
        expected.append([prediction.as_json(task) for prediction in model.predict(inputs)])
    away = encoder.rename(encoder.with_name("moved"))
    try:
        run = subprocess.run(
            [sys.executable, "-c", _PREDICT_ELSEWHERE],
            input=json.dumps(asked_of),
            capture_output=True,
            text=True,
            env=os.environ | {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"},
        )
    finally:
        away.rename(encoder)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == expected
    assert "probabilities up to" not in run.stderr

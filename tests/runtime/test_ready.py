"""The ready models, as they ship."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

import textverdict as tv
from textverdict.errors import InputError, UnavailableError
from textverdict.models.neural.aspects.ready_files import DOWN, UP, write_changes
from textverdict.models.neural.aspects.span_start import StartingModel
from textverdict.runtime import ready
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import EncoderFiles
from textverdict.runtime.tokens import Tokens
from textverdict.storage.manifest import CARD, read_manifest, verify_files, write_manifest


@pytest.fixture(scope="module")
def model():
    return tv.load(ready.ENGLISH, threads=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the battery is awful", [("battery", "awful", "negative")]),
        ("broke after two days", [(None, "broke after two days", "negative")]),
        (
            "The soup was delicious but our waiter was rude.",
            [("soup", "delicious", "positive"), ("waiter", "rude", "negative")],
        ),
        ("The pillows were not comfortable.", [("pillows", "not comfortable", "negative")]),
        ("I bought it on Tuesday.", []),
    ],
)
def test_plain_sentences_come_out_right(model, text, expected):
    (prediction,) = model.predict([text])
    terms = {None: None} | {index: aspect.term for index, aspect in enumerate(prediction.aspects)}
    assert [(terms[o.aspect], o.term, o.label) for o in prediction.opinions] == expected
    assert [(a.term, a.label) for a in prediction.aspects] == [(t, label) for t, _, label in expected if t]


def test_the_name_goes_where_a_folder_does(run):
    status, out, _ = run("predict", ready.ENGLISH, "--input", "The delivery was slow.", "--json")
    assert (status, json.loads(out)["aspects"][0]["label"]) == (0, "negative")
    with pytest.raises(InputError, match="The ready models are ready:reviews and"):
        tv.load("ready:review")


def test_the_shipped_files_are_whole_and_under_40_mb():
    for folder in map(ready.shipped_folder, (ready.ENGLISH, ready.MULTILINGUAL)):
        assert verify_files(folder, read_manifest(folder))
        assert "model-labelled" in (folder / CARD).read_text("utf-8")
    assert sum(path.stat().st_size for path in ready.WEIGHTS.rglob("*")) < 40e6


def test_the_multilingual_model_says_when_its_encoder_cannot_be_had():
    with pytest.raises(UnavailableError, match="paraphrase-multilingual-MiniLM"):
        tv.load(ready.MULTILINGUAL)


def test_changes_are_merged_once_and_can_be_trained_on(opinion_model, tiny_encoder, tmp_path, monkeypatch):
    """The changes here undo a shift that is put into one weight of a trained encoder."""
    base, shipped = tmp_path / "base", tmp_path / "reviews-multilingual"
    shutil.copytree(opinion_model / "encoder", base)
    shutil.copy(opinion_model / "tokenizer.json", base)
    shutil.copy(tiny_encoder / "tokenizer_config.json", base)
    name, weights = "encoder.layer.1.output.dense.weight", load_file(base / "model.safetensors")
    up, down, trained = torch.arange(32.0)[:, None] / 8, torch.ones(1, 64), weights[name]
    save_file(weights | {name: trained - up @ down}, base / "model.safetensors", {"format": "pt"})

    shipped.mkdir()
    for file in ("head.safetensors", "opinion-heads.safetensors", "training-hashes.safetensors"):
        shutil.copy(opinion_model / file, shipped)
    write_changes(shipped, {name + UP: up, name + DOWN: down}, [Tokens(list(range(2, 30)))])
    write_manifest(shipped, read_manifest(opinion_model))
    shutil.copy(opinion_model / CARD, shipped)
    fetched = iter([EncoderFiles("base", base)])
    monkeypatch.setattr(
        "textverdict.models.neural.aspects.ready_files.fetch_encoder", lambda _: next(fetched)
    )
    monkeypatch.setattr(ready, "WEIGHTS", tmp_path)

    (prediction,) = tv.load(ready.MULTILINGUAL).predict(["the battery is awful"])
    assert [(aspect.term, aspect.label) for aspect in prediction.aspects] == [("battery", "negative")]
    merged = StartingModel(ready.MULTILINGUAL, Hardware.choose(1)).encoder().model.get_parameter(name)
    torch.testing.assert_close(merged, trained, atol=0.02, rtol=0)

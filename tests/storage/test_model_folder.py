import json
import pickle
import shutil
import subprocess
import sys

import pytest
import toy

import textverdict as tv
from textverdict.storage import output

TEXTS = ["the soup is awful", "our bed was great"]


def trained(spec):
    data = toy.dataset("text")
    return tv.train(data, spec, test=data, validation=data, threads=1).model


@pytest.fixture(scope="module")
def model():
    return trained("logistic")


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda folder: (folder / "head.safetensors").write_bytes(b"other"),
            r"head\.safetensors has changed",
        ),
        (lambda folder: (folder / "head.safetensors").unlink(), r"head\.safetensors is missing"),
        (lambda folder: (folder / "manifest.json").write_text("{"), r"manifest\.json is damaged"),
        (lambda folder: edit_manifest(folder, files={"../elsewhere": ""}), r"manifest\.json is damaged"),
        (lambda folder: edit_manifest(folder, format_version=2), "model format 2.*Upgrade"),
        (lambda folder: edit_manifest(folder, scorer="os:system"), "newer textverdict"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_by_name(folder, damage, message):
    damage(folder)
    with pytest.raises(tv.InputError, match=message):
        tv.load(folder)


def test_drifting_sample_predictions_are_a_warning(folder, caplog):
    edit_manifest(folder, samples=[[1, 0, 0], [0, 0, 1]])
    assert tv.load(folder).predict(TEXTS)[0].label == "bad"
    assert "computes differently" in caplog.text


def test_no_training_text_is_saved(folder):
    assert not any(b"superb" in path.read_bytes() for path in folder.iterdir())


def test_saving_replaces_only_what_textverdict_wrote_and_only_when_told(model, folder):
    (folder / "notes.txt").write_text("mine")
    model.save(folder)
    other = trained("majority")
    with pytest.raises(tv.InputError, match="overwrite=True"):
        other.save(folder)
    other.save(folder, overwrite=True)
    assert tv.load(folder).spec == "majority"
    assert sorted(path.name for path in folder.iterdir()) == [
        "manifest.json",
        "notes.txt",
        "training-hashes.safetensors",
    ]


def test_a_model_can_be_saved_over_its_own_folder(folder):
    tv.load(folder).save(folder, overwrite=True)
    assert tv.load(folder).predict(TEXTS)[1].label == "good"


def test_a_save_that_dies_while_moving_files_is_completed_by_the_next_claim(folder, monkeypatch):
    other = trained("majority")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(output.Path, "replace", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        other.save(folder, overwrite=True)
    with output.claim(folder):
        assert tv.load(folder).spec == "majority"


def test_two_writers_cannot_hold_one_folder(model, folder):
    with output.claim(folder), pytest.raises(tv.InputError, match="Another run is writing"):
        model.save(folder, overwrite=True)


def test_a_pickled_model_outlives_its_folder(folder):
    loaded = tv.load(folder)
    expected, pickled = loaded.predict(TEXTS), pickle.dumps(loaded)
    shutil.rmtree(folder)
    assert pickle.loads(pickled).predict(TEXTS) == expected


def test_a_bert_model_predicts_without_torch_or_its_float_weights(tiny_encoder, tmp_path):
    trained(toy.quick_spec("bert", tiny_encoder)).save(tmp_path)
    shutil.rmtree(tmp_path / "encoder")
    script = (
        f"import sys, textverdict; print(textverdict.load({str(tmp_path)!r}).predict({TEXTS})[0].label,"
        "{'torch', 'transformers', 'sklearn', 'spacy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "bad set()"

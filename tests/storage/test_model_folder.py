import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import toy

import textverdict as tv
from textverdict.storage import output
from textverdict.storage.manifest import read_manifest, store_manifest

TEXTS = ["the soup is awful", "our bed was great"]


def trained(spec, task="text"):
    data = toy.dataset(task)
    return tv.train(data, spec, test=data, validation=data, threads=1).model


@pytest.fixture(scope="module")
def model():
    return trained("logistic")


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def saved_otherwise(folder, **changes):
    store_manifest(folder, replace(read_manifest(folder), **changes))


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
        (lambda folder: saved_otherwise(folder, scorer="os:system"), "newer textverdict"),
        (
            lambda folder: edit_manifest(folder, labels=["good", "bad", "so-so"]),
            r"manifest\.json has changed",
        ),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_by_name(folder, damage, message):
    damage(folder)
    with pytest.raises(tv.InputError, match=message):
        tv.load(folder)


def test_drifting_sample_predictions_are_a_warning(folder, caplog):
    saved_otherwise(folder, samples=[[1, 0, 0], [0, 0, 1]])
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
        "MODEL_CARD.md",
        "manifest.json",
        "notes.txt",
        "training-hashes.safetensors",
    ]


def test_a_model_can_be_saved_over_its_own_folder(folder):
    tv.load(folder).save(folder, overwrite=True)
    assert tv.load(folder).predict(TEXTS)[1].label == "good"


@pytest.mark.parametrize("moves", range(8))
def test_a_save_that_dies_at_any_move_is_completed_by_the_next_reader(folder, monkeypatch, moves):
    other, move, left = trained("majority"), output.Path.replace, [None] * moves

    def dying(*paths):
        left.pop()
        return move(*paths)

    with monkeypatch.context() as patched, pytest.raises(IndexError):
        patched.setattr(output.Path, "replace", dying)
        other.save(folder, overwrite=True)
    assert tv.load(folder).spec == "majority"


def test_a_manifest_survives_other_line_ends(folder):
    path = folder / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert tv.load(folder).predict(TEXTS)[0].label == "bad"


def test_the_card_travels_with_the_model_and_keeps_labels_as_text(tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    (encoder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    data = toy.dataset("text")
    data = replace(data, targets=[label.replace("good", "<b>a|b") for label in data.targets])
    result = tv.train(data, f"stack,encoder={encoder}", test=data, validation=data, threads=1)
    result.model.save(tmp_path / "model")
    card = (tmp_path / "model" / "MODEL_CARD.md").read_text()
    for fact in (
        "24 examples",
        f"accuracy {result.test.accuracy:.1%}",
        "licence apache-2.0",
        "vocabulary holds words",
        r"| \<b\>a\|b |",
    ):
        assert fact in card


def test_a_lock_dies_with_its_process(model, folder):
    script = (
        "import sys, pathlib; from textverdict.storage.output import claim\n"
        "with claim(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(tv.InputError, match="Another run is writing"):
            model.save(folder, overwrite=True)
        holder.kill()
    model.save(folder, overwrite=True)


def test_a_pickled_model_outlives_its_folder(folder):
    loaded = tv.load(folder)
    expected, pickled = loaded.predict(TEXTS), pickle.dumps(loaded)
    shutil.rmtree(folder)
    assert pickle.loads(pickled).predict(TEXTS) == expected


@pytest.mark.parametrize(
    ("name", "task", "answer"), [("bert", "text", "label"), ("span", "aspect", "aspects[0].label")]
)
def test_an_encoder_model_predicts_without_torch_or_its_float_weights(
    tiny_encoder, tmp_path, name, task, answer
):
    trained(toy.quick_spec(name, tiny_encoder), task).save(tmp_path)
    shutil.rmtree(tmp_path / "encoder")
    script = (
        f"import sys, textverdict; print(textverdict.load({str(tmp_path)!r}).predict({TEXTS})[0].{answer},"
        "{'torch', 'transformers', 'sklearn', 'spacy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "bad set()"

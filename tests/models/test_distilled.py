"""A student learns what its teacher knows, and ships without it."""

from dataclasses import replace
from itertools import islice

import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

import textverdict as tv
from textverdict.experiment import trial
from textverdict.models import catalogue
from textverdict.models.distilled.copies import altered_copies
from textverdict.runtime.model import manifest_of

DATA = toy.dataset("text", toy.FRAMES[:2])
TEACHER = "logistic,characters=none"


def train(spec, data=DATA, **more):
    return tv.train(data, spec, **({"validation": data, "test": data} | more), threads=1)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4), st.integers(0, 9))
def test_copies_follow_the_seed_and_are_never_empty(texts, seed):
    first, second = (list(islice(altered_copies(texts, seed), 10)) for _ in range(2))
    assert first == second
    assert all(first)


def test_copies_are_altered_passages_in_the_datas_own_words():
    text = " ".join(f"w{number}" for number in range(300))
    copies = list(islice(altered_copies([text], 0), 20))
    assert len(set(copies)) == 20
    assert all(16 <= len(copy.split()) <= 64 and set(copy.split()) <= set(text.split()) for copy in copies)


def test_unlabelled_texts_teach_words_that_no_labelled_row_has(tiny_encoder, tmp_path):
    pairs = {"splendid": "good", "dreadful": "bad"}
    rows = [
        (f"{new} {old} {thing}",)
        for new, label in pairs.items()
        for old in toy.OPINIONS[label]
        for thing in toy.THINGS
    ]
    unlabelled = toy.write_csv(tmp_path / "unlabelled.csv", rows, ["text"])
    spec = f"distilled,teacher=[{TEACHER}],encoder={tiny_encoder}"
    alone, taught = (
        train(spec, **more).model.predict(list(pairs)) for more in ({}, {"unlabelled": unlabelled})
    )
    assert [answer.label for answer in taught] == list(pairs.values())
    assert all(
        after.probabilities[after.label] > before.probabilities[after.label]
        for before, after in zip(alone, taught, strict=True)
    )


@pytest.mark.parametrize("student", ["static", "bert"])
def test_the_student_alone_is_saved_and_its_replay_gives_the_same_files(tiny_encoder, student):
    named = toy.quick_spec(student, tiny_encoder, epochs=6, layers=1, int8=False)
    result = train(f"distilled,teacher=[{TEACHER}],student=[{named}],copies=2")
    files = manifest_of(result.model).files
    assert result.test.accuracy >= 0.9
    assert not [name for name in files if name.startswith("members")]
    assert result.training.notes[0].endswith(f"answered {3 * len(DATA)} texts for it.")
    assert manifest_of(train(result.replay).model).files == files


def test_small_data_is_distilled_fold_by_fold_and_refitted(tiny_encoder):
    data = toy.dataset("text", toy.FRAMES)
    result = tv.train(data, f"distilled,teacher=[{TEACHER}],encoder={tiny_encoder},copies=1", threads=1)
    assert result.test.accuracy >= 0.9
    assert [answer.label for answer in result.model.predict(data.texts)] == list(data.targets)


@pytest.mark.parametrize(
    ("settings", "message"),
    [("student=logistic", "cannot learn from a teacher"), ("teacher=distilled", "cannot teach another")],
)
def test_an_unfit_student_or_teacher_is_refused(settings, message):
    with pytest.raises(tv.InputError, match=message):
        train(f"distilled,{settings}")


@pytest.mark.parametrize("slow_model_leads", [True, False])
def test_compare_tries_a_student_only_where_a_slow_model_leads(tiny_encoder, monkeypatch, slow_model_leads):
    # Without features that occur often enough, TF-IDF cannot learn.
    settings = {
        "logistic": {"characters": "none", "min_texts": 999 if slow_model_leads else 1},
        "bert": catalogue.parse_spec(toy.quick_spec("bert", tiny_encoder, epochs=12, int8=False)).settings,
    }
    for name, entry in catalogue.CATALOGUE.items():
        changed = replace(
            entry, default=name in settings, default_settings=settings.get(name, {}), needs_many_labels=False
        )
        monkeypatch.setitem(catalogue.CATALOGUE, name, changed)
    monkeypatch.setattr(
        "textverdict.experiment.students.STUDENTS", [catalogue.parse_spec(f"static,encoder={tiny_encoder}")]
    )
    monkeypatch.setattr("textverdict.experiment.design.FEW_OF_EACH", 1)
    monkeypatch.setattr(
        trial, "_texts_per_second", lambda model, _: 1e3 if manifest_of(model).scorer == "onnx" else 1e5
    )
    comparison = tv.compare(DATA, validation=DATA, test=DATA, tolerance=0.1, threads=1)
    assert comparison.recommended.startswith("distilled" if slow_model_leads else "logistic")
    assert comparison.models[-1].name.startswith("distilled") == slow_model_leads
